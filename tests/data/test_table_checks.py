"""One cell, one column or repeated rows of a user's table must not decide a result."""

import numpy as np
import pandas as pd
import pytest

from pcbench.errors import DataError
from tests.support import tables
from tests.support.commands import command_for, run_cell

ROWS = 300
SPLITS = ("train", "valid", "test")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def frame(random):
    y = np.arange(ROWS) % 3
    x = random.normal(size=(ROWS, 3)) + y[:, None]
    return pd.DataFrame(x.round(3), columns=list("abc")).assign(y=y)


@pytest.fixture
def bits(random):
    return pd.DataFrame(random.integers(2, size=(ROWS, 5)), columns=list("abcdy")).astype(float)


def saved(table):
    table.to_csv("table.csv", index=False)
    return "table.csv"


def load(table, *settings):
    return tables.load(saved(table), "dataset.label=y", *settings)


def refusal(table, *settings):
    return tables.refusal(saved(table), "dataset.label=y", *settings)


def raw(data, split):
    return getattr(data, split).x * data.preprocessing.scale + data.preprocessing.shift


def row_in(split, frame):
    return int(np.abs(frame.a - raw(load(frame), split)[0, 0]).idxmin())


def with_cell(table, row, column, value):
    table = table.copy()
    table.loc[row, column] = value
    return table


@pytest.mark.parametrize("value", [-999, 99, 1e9])
@pytest.mark.parametrize("split", SPLITS)
def test_a_wild_cell_is_named_and_can_be_blanked_or_kept(frame, split, value):
    row = row_in(split, frame)
    wild = with_cell(frame, row, "b", value)
    message, (blank, keep) = refusal(wild)
    assert f"row {row + 2}, column 'b': {value:.0f} " in message
    assert load(wild, blank).checksum == load(with_cell(frame, row, "b", np.nan)).checksum
    assert np.abs(raw(load(wild, keep), split)).max() == pytest.approx(abs(value), rel=1e-4)


WILD_COLUMNS = {
    "a frequent mark": lambda r: np.where(r.random(ROWS) < 0.3, -999, r.normal(size=ROWS)),
    "marks that hide each other": lambda r: np.r_[[1e9, 1e6, 9999, -9999] * 3, r.normal(size=288)],
    "a mark among ratings": lambda r: np.r_[99, 99, r.integers(1, 6, ROWS - 2)],
    "a mark among bits": lambda r: np.r_[-999, r.integers(2, size=ROWS - 1)],
    "a mark below a long tail": lambda r: np.r_[-999, r.lognormal(3, 1, ROWS - 1)],
    "a mark above a long tail": lambda r: np.r_[9999, r.lognormal(2, 1.2, ROWS - 1)],
    "a frequent mark among ratings": lambda r: np.r_[[99] * 40, r.integers(1, 6, ROWS - 40)],
    "a mark in most rows": lambda r: np.where(r.random(ROWS) < 0.7, -999, r.normal(size=ROWS)),
    "marks in a constant column": lambda r: np.r_[[9999] * 6, np.zeros(ROWS - 6)],
    "a code among flags": lambda r: np.r_[9, r.integers(2, size=ROWS - 1)],
    "a slip above a long tail": lambda r: np.r_[1e9, r.lognormal(3, 2, ROWS - 1)],
}


@pytest.mark.parametrize("kind", WILD_COLUMNS)
def test_wild_values_of_any_kind_are_found(frame, random, kind):
    table = frame.assign(d=WILD_COLUMNS[kind](random))
    marks = table.d.isin([-999, -9999, 9, 99, 9999, 1e6, 1e9])
    assert f"Such cells: {marks.sum()}." in refusal(table)[0]
    blanked = load(table.assign(d=table.d.mask(marks)))
    assert load(table, "dataset.wild=missing").checksum == blanked.checksum


@pytest.mark.parametrize("rows", [300, 5000])
def test_ordinary_skewed_columns_are_not_refused(random, rows):
    gain = random.lognormal(8.5, 0.8, rows).round() * (random.random(rows) < 0.08)
    columns = {
        "gain": np.where(random.random(rows) < 0.005, 99999, gain),
        "income": random.lognormal(10, 2, rows).round(),
        "wealth": random.pareto(1.2, rows),
        "returns": random.standard_t(2, rows),
        "claims": random.negative_binomial(0.2, 0.1, rows),
        "rare": random.random(rows) < 0.004,
        "dose": random.choice([0, 1, 10, 1000], rows),
        "port": random.choice([22, 80, 443, 8080], rows, p=[0.3, 0.4, 0.2, 0.1]),
        "price": random.choice([499, 999, 1499], rows, p=[0.2, 0.6, 0.2]),
        "constant": 7,
        "y": random.integers(2, size=rows),
    }
    assert load(pd.DataFrame(columns)).complete


def test_keeping_one_column_leaves_the_others_checked(frame):
    wild = with_cell(with_cell(frame, 3, "a", 1e6), 8, "b", -999)
    assert "row 10, column 'b'" in refusal(wild, "dataset.keep=[a]")[0]


def test_a_far_validation_value_that_is_kept_does_not_choose_the_epoch(tmp_path, frame):
    frame["b"] = np.sin(3 * frame.a) + frame.b / 20  # so that training beats naive Bayes
    cell = "dataset=table dataset.path=table.csv dataset.label=y dataset.wild=keep"
    row, scores = row_in("valid", frame), []
    for table in (frame, with_cell(frame, row, "c", 500)):
        table.to_csv("table.csv", index=False)
        scores.append(run_cell(tmp_path, cell, "model.repetitions=9").metrics["clean/ll"])
    assert scores[1] == pytest.approx(scores[0], abs=0.15)


def test_a_wild_pixel_is_found_among_all_pixels(random):
    images = random.random((40, 4, 4)) * (random.random((4, 4)) < 0.5)
    images[:, 0, 0], images[5, 0, 0] = 0, 1
    job = command_for("dataset=table dataset.path=images.npz")
    np.savez("images.npz", x=images)
    assert job.cell.dataset.load(None).complete
    images[7, 1, 1] = 1e6
    np.savez("images.npz", x=images)
    with pytest.raises(DataError, match="row 8, column 'column_6'"):
        job.cell.dataset.load(None)


@pytest.mark.parametrize("row", range(12))
def test_one_cell_does_not_turn_a_table_of_bits_into_reals(bits, row):
    stray = with_cell(bits, row, "c", 2)
    message, (blank, real, keep) = refusal(stray)
    assert f"row {row + 2}, column 'c': 2 is neither 0 nor 1" in message
    assert load(stray, blank).checksum == load(with_cell(bits, row, "c", np.nan)).checksum
    assert (load(stray, blank).binary, load(stray, keep).binary) == (True, False)
    assert load(stray, real).kinds == ("bit", "bit", "real", "bit")


def test_bits_with_many_marks_are_bits_once_those_are_missing(bits):
    assert load(
        bits.assign(c=bits.c.mask(bits.index % 9 == 0, -999)), "dataset.wild=missing"
    ).binary


LEAKS = {
    "rising": lambda f, r: 1000 + r.integers(1, 900, ROWS).cumsum(),
    "falling": lambda f, r: -np.arange(ROWS),
    "one_twice": lambda f, r: np.r_[np.arange(ROWS - 1), 17],
    "rotated": lambda f, r: np.roll(r.integers(1, 900, ROWS).cumsum(), 100),
    "shuffled": lambda f, r: r.permutation(ROWS) + 1000 * f.y,
    "patient_id": lambda f, r: r.integers(10**6, size=ROWS // 3).repeat(3),
    "CustomerID": lambda f, r: r.integers(10**9, size=ROWS),
    "copy": lambda f, r: f.y,
    "recoded": lambda f, r: f.y.map({0: 2.5, 1: -1, 2: 0.5}),
    "dummy": lambda f, r: (f.y == 1) * 1,
    "gappy": lambda f, r: f.y.mask(r.random(ROWS) < 0.2),
    "mistyped": lambda f, r: f.y.mask(f.index == 4, 0),
}


@pytest.mark.parametrize("name", LEAKS)
def test_an_identifier_or_the_label_in_disguise_is_refused_by_name(frame, random, name):
    leaky = frame.assign(**{name: LEAKS[name](frame, random)})
    message, (drop, keep) = refusal(leaky)
    assert f"{name!r} " in message
    assert load(leaky, drop).checksum == load(frame).checksum
    assert load(leaky, keep).variables == 4


def test_a_number_for_several_rows_is_refused_where_the_rows_are_sorted_by_class(frame):
    visit = np.arange(ROWS) // 3
    assert "'visit' looks like" in refusal(frame.sort_values("y").assign(visit=visit))[0]
    assert load(frame.assign(visit=visit)).variables == 4


def test_a_clock_is_refused_where_the_rows_are_sorted_by_class(frame, random):
    seconds = random.random(ROWS).cumsum()
    assert "'seconds' looks like" in refusal(frame.sort_values("y").assign(seconds=seconds))[0]
    assert load(frame.assign(seconds=seconds)).variables == 4
    assert load(frame.sort_values(["y", "a"])).variables == 3


def test_a_rare_class_does_not_make_the_rows_look_sorted_by_class(frame, random):
    table = frame.assign(y=frame.index % 60 == 30, age=np.sort(random.integers(18, 90, ROWS)))
    assert load(table).variables == 4


def test_one_message_names_every_leak(frame):
    leaky = frame.assign(number=frame.index, twice=2 * frame.y)
    assert load(leaky, refusal(leaky)[1][0]).checksum == load(frame).checksum
    assert "Did you mean 'twice'" in refusal(leaky, "dataset.keep=[twise]")[0]


def test_good_features_are_not_taken_for_leaks(frame, random):
    table = frame.assign(
        separating=10 * frame.y + random.random(ROWS),
        telling=frame.y.where(random.random(ROWS) < 0.9, 0),
        weight=random.integers(10**6, size=ROWS),
        age=np.sort(random.integers(18, 90, ROWS)),
        grid=random.integers(5, size=ROWS),
        paid=random.integers(500, size=ROWS),
    )
    assert load(table.sort_values("a")).variables == load(table).variables == 9


def shared_rows(data):
    rows = [{row.tobytes() for row in getattr(data, split).x} for split in SPLITS]
    return len(rows[0] & rows[1]) + len((rows[0] | rows[1]) & rows[2])


def test_equal_rows_stay_on_one_side(frame, random):
    frame.loc[::7, "b"] = np.nan
    repeated = pd.concat([frame] * 4).sample(frac=1, random_state=0)
    data = load(repeated)
    assert shared_rows(data) == 0
    assert [len(getattr(data, split).x) for split in SPLITS] == [840, 180, 180]
    assert shared_rows(load(repeated, "dataset.keep_repeats=true")) > 100


def test_repeated_rows_with_random_labels_cannot_be_learnt(tmp_path, random):
    table = pd.DataFrame(random.normal(size=(150, 8))).add_prefix("f")
    load(pd.concat([table.assign(y=random.integers(2, size=150))] * 4))
    cell = "dataset=table dataset.path=table.csv dataset.label=y model=mlp mode=baseline"
    assert run_cell(tmp_path, cell, sizes="").metrics["clean/accuracy"] < 0.7


@pytest.mark.parametrize("seed", range(12))
def test_a_row_with_many_copies_is_never_held_out(frame, seed):
    data = load(pd.concat([frame, *[frame[9:10]] * 200]), f"dataset.split_seed={seed}")
    assert (len(data.valid.x), len(data.test.x)) == (45, 45)


def test_rows_of_bits_codes_and_few_counts_repeat_by_nature(bits, random):
    counts = pd.DataFrame({"visits": random.geometric(0.15, 3000), "flag": np.arange(3000) % 2})
    counts["y"] = random.random(3000) < counts.visits / 20
    for table in (bits, bits.assign(a=random.integers(1, 4, ROWS)), counts):
        assert load(table).checksum == load(table, "dataset.keep_repeats=true").checksum


def test_a_test_file_gives_up_the_rows_that_were_trained_on(frame, caplog):
    frame[190:].to_csv("test.csv", index=False)
    data = load(frame[:200], "dataset.test_path=test.csv")
    assert (len(data.test.x), shared_rows(data)) == (100, 0)
    assert "leaving out 10 of 110 test rows" in caplog.text
    assert "every test row" in refusal(frame, "dataset.test_path=test.csv")[0]


def test_a_line_of_any_length_is_read(random):
    table = pd.DataFrame(random.normal(size=(12, 30))).map(lambda value: f"{value:.5000f}")
    assert load(table.add_prefix("f").assign(y=np.arange(12) % 2)).variables == 30
