import pytest

from pcbench.record import Record
from pcbench.report.cli import main
from pcbench.report.comparison import panels
from pcbench.report.table import panel_table
from tests.commands import job_for


def record(arguments, status="ok", **fields):
    cell = job_for(f"attack=greedy {arguments}").cell
    metrics = {"clean/ll": -1.0, "attacked/ll": -2.0}
    return Record(status, cell.axes(), cell.settings(), {}, metrics=metrics, **fields)


def test_rows_name_every_setting_in_which_they_differ():
    grid = ["model.sums=3", "mode=robust mode.h=2 model.sums=3", "model.sums=4 seed=1"]
    (panel,) = panels([record(arguments) for arguments in grid])
    assert [(row.mode, row.setting) for row in panel.rows] == [
        ("generative", "h=1 model.sums=3 seed=0"),
        ("generative", "h=1 model.sums=4 seed=1"),
        ("robust", "h=1 mode.h=2 model.sums=3 seed=0"),
    ]


def test_an_attacked_sample_stands_beside_its_own_clean_score():
    def headings(sample_clean):
        item = record("")
        item.metrics["attack/clean_ll"] = sample_clean
        return [column.header for column in panel_table(panels([item])[0]).columns]

    assert "sample\nclean ll" in headings(-0.5)
    assert "sample\nclean ll" not in headings(-1.0)


def test_failures_and_warnings_are_shown(tmp_path, capsys):
    for name, item in {
        "a": record("", warnings=["too [bold]short"]),
        "b": record("mode=robust", "failed", error="loss became nan"),
    }.items():
        (tmp_path / name).mkdir()
        item.write(tmp_path / name)
    main([str(tmp_path)])
    shown = capsys.readouterr().out
    assert "Warning: a: too [bold]short" in shown
    assert "Failed: b: loss became nan" in shown
    assert "robust" not in shown


def test_an_empty_folder_and_a_damaged_record_are_errors(tmp_path):
    with pytest.raises(SystemExit, match="There is no result"):
        main([str(tmp_path)])
    (tmp_path / "result.json").write_text('{"format": 1, "sta')
    with pytest.raises(SystemExit, match="damaged"):
        main([str(tmp_path)])
