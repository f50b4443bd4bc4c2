"""A user's own files, as people really save them."""

import re
import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pcbench
from pcbench.data.own import options as limits
from pcbench.errors import DataError, InvalidCellError
from tests.support.commands import command_for, records_in, run, run_cell

ROWS = 40
NAMES = ["café, noir", "thé"]


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    y = np.arange(ROWS) % 2
    columns = {
        "size": (random.normal(2000, 300, ROWS) + 900 * y).round(2),
        "ripe": y ^ (np.arange(ROWS) % 5 == 0),
    }
    table = pd.DataFrame(columns | {"weight": random.normal(size=ROWS).round(3)})
    table.loc[[3, 8], "weight"] = np.nan
    return table.assign(kind=np.array(NAMES)[y])


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load(path, *settings):
    label = [] if any(s.startswith("dataset.label") for s in settings) else ["dataset.label=kind"]
    job = command_for(["dataset=table", f"dataset.path={path}", *label, *settings])
    return job.cell.dataset.load(job.folders)


def assert_same(data, other):
    """But for the columns' names and words, which belong to the stored model."""
    bare = [replace(own.preprocessing, names=(), words=(), gap_marks=()) for own in (data, other)]
    assert (
        replace(data, preprocessing=bare[0]).checksum
        == replace(other, preprocessing=bare[1]).checksum
    )


def saved(content, name="table.csv", encoding="utf-8"):
    with open(name, "wb") as file:  # noqa: PTH123
        file.write(content.encode(encoding))
    return name


def csv(frame, **arguments):
    return frame.to_csv(index=False, **arguments)


@pytest.fixture
def clean(frame):
    return load(saved(csv(frame), "clean.csv"))


def test_a_clean_file_arrives_whole_and_is_scaled_by_its_training_rows(frame, clean):
    splits = (clean.train, clean.valid, clean.test)
    assert [np.bincount(split.y).tolist() for split in splits] == [[14, 14], [3, 3], [3, 3]]
    assert (clean.class_names, clean.binary, clean.complete) == (tuple(NAMES), False, False)
    raw = (
        np.concatenate([s.x for s in splits]) * clean.preprocessing.scale
        + clean.preprocessing.shift
    )
    order, expected = raw[:, 0].argsort(), frame.sort_values("size")
    assert_allclose(raw[order], expected[["size", "ripe", "weight"]], atol=1e-3)
    assert_array_equal(np.array(NAMES)[np.concatenate([s.y for s in splits])][order], expected.kind)
    reals = clean.train.x[:, [0, 2]]
    assert_allclose([np.nanmean(reals, 0), np.nanstd(reals, 0) - 1], 0, atol=1e-5)
    assert clean.kinds == ("real", "bit", "real")


SAME = {
    "semicolons": lambda f: csv(f, sep=";"),
    "tabs": lambda f: csv(f, sep="\t"),
    "a byte-order mark and CRLF": lambda f: "\ufeff" + csv(f, lineterminator="\r\n"),
    "CR": lambda f: csv(f, lineterminator="\r"),
    "blank rows": lambda f: "\n,,,\n" + csv(f).replace("\n", "\n\n,,,\n  \n", 3) + "\n,,,,,\n",
    "CR and a blank first line": lambda f: "\r" + csv(f, lineterminator="\r"),
    "a no-break space in a label": lambda f: csv(f).replace(" noir", "\xa0noir", 5),
    "quotes": lambda f: csv(f, quoting=1),
    "TRUE and FALSE": lambda f: csv(f.assign(ripe=f.ripe.map({1: "TRUE", 0: "false"}))),
    "spaces": lambda f: csv(f, sep=";").replace(";", " ; "),
    "spaces before quotes": lambda f: csv(f, quoting=1).replace('","', '", "'),
    "trailing delimiters": lambda f: csv(f).replace("\n", ",\n"),
    "NA": lambda f: csv(f, na_rep="NA"),
    "decomposed accents": lambda f: csv(f).replace("é", "e\u0301", 7),
    "true minus signs": lambda f: csv(f).replace("-", "−"),
    "capitals in the header": lambda f: csv(f.rename(columns=str.upper)),
    "a title": lambda f: "Fruit of 2026\n\n" + csv(f),
    "a title of two rows": lambda f: "Fruit;;;\nweighed in June;;;\n" + csv(f, sep=";"),
    "a title with a comma": lambda f: "Fruit data, 2026\n" + csv(f),
    "a title nearly as wide as the header": lambda f: "Fruit, June, by Zoë\n" + csv(f),
    "decimal commas": lambda f: csv(f, sep=";", decimal=","),
    "sep=": lambda f: "sep=;\r\n" + csv(f, sep=";", decimal=","),
    "sep= and a rare delimiter": lambda f: "\ufeffsep=^\nFruit\n" + csv(f, sep="^"),
    "row numbers": lambda f: f.to_csv(),
    "shuffled row numbers": lambda f: f.set_axis(f.index * 7 % 41).to_csv(),
    "row names under a title": lambda f: "Fruit\n" + f.rename(index="fruit {}".format).to_csv(),
    "question marks": lambda f: csv(f, na_rep="?"),
    "yes and no": lambda f: csv(f.assign(ripe=f.ripe.map({1: "Yes", 0: "no"}))),
    "y and n": lambda f: csv(f.assign(ripe=f.ripe.map({1: "y", 0: "n"}))),
    "the label first": lambda f: csv(f[["kind", "size", "ripe", "weight"]]),
}


@pytest.mark.parametrize("variant", SAME)
def test_harmless_differences_give_the_same_dataset(frame, clean, variant):
    assert_same(load(saved(SAME[variant](frame))), clean)


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_other_formats_give_the_same_dataset(frame, clean, suffix):
    typed = frame.astype({"ripe": bool, "kind": "category"})
    write = typed.to_excel if suffix == "xlsx" else typed.to_parquet
    write(f"table.{suffix}", index=False)
    assert_same(load(f"table.{suffix}"), clean)


def grouped(frame):
    return frame.assign(size=frame["size"].map("{:,.2f}".format))


def with_row(frame, kind):
    return pd.concat([frame, frame[:1].assign(kind=kind)])


# The cause, and a file that has it. Following the message must give the clean dataset.
MENDABLE = {
    "decimal comma": lambda f: csv(f, sep="\t", decimal=","),
    "digits are grouped": lambda f: csv(grouped(f)),
    "For such numbers": lambda f: csv(
        f.assign(size=grouped(f)["size"].str.translate(str.maketrans(".,", ",."))),
        sep="\t",
        decimal=",",
    ),
    "free text": lambda f: csv(f.assign(**{"grower's note": f.index.map("tree no. {}".format)})),
    "a date": lambda f: csv(f.assign(picked="03/04/2026")),
    "row numbers": lambda f: f.set_axis(f.index % 30).to_csv(),
    "marks a missing value": lambda f: csv(f, na_rep="unknown"),
    "only one row": lambda f: csv(with_row(f, "maté")),
    "empty label": lambda f: csv(with_row(f, "")),
    "'NA' counts as none": lambda f: csv(with_row(f, "NA")),
    "differ only in case": lambda f: csv(f).replace("thé", "Thé", 3),
    "no training row has a value": lambda f: csv(f.assign(notes=np.nan)),
}


@pytest.mark.parametrize("cause", MENDABLE)
def test_the_message_names_the_cause_and_a_setting_that_works(frame, clean, cause):
    path = saved(MENDABLE[cause](frame))
    with pytest.raises(DataError, match=cause) as refusal:
        load(path)
    word = r"'dataset\.\w+=\S.*?\]'|dataset\.\w+=\w+"
    advice = re.search(rf"[sS]et ((?:{word})(?: (?:{word}))?)", str(refusal.value))[1]
    assert_same(load(path, *shlex.split(advice)), clean)


def test_another_encoding_a_missing_header_and_a_second_sheet(frame, clean):
    path = saved(csv(frame), encoding="cp1252")
    with pytest.raises(DataError, match=r"dataset\.encoding=cp1252"):
        load(path)
    assert_same(load(path, "dataset.encoding=cp1252"), clean)

    path = saved(csv(frame, header=False))
    with pytest.raises(DataError, match=r"dataset\.header=false"):
        load(path)
    assert_same(load(path, "dataset.header=false", "dataset.label=column_4"), clean)

    with pd.ExcelWriter("book.xlsx") as book:
        frame[:20].to_excel(book, sheet_name="draft", index=False)
        frame.to_excel(book, sheet_name="final", index=False, startrow=2, startcol=1)
    with pytest.raises(DataError, match="several sheets: draft, final"):
        load("book.xlsx")
    assert_same(load("book.xlsx", "dataset.sheet=final"), clean)


@pytest.mark.parametrize(
    ("make", "setting", "message"),
    [
        (csv, "dataset.label=kinds", "Did you mean 'kind'"),
        (csv, "dataset.ignore=[wait]", "no column 'wait'"),
        (csv, "dataset.categorical=[wait]", "no column 'wait'"),
        (lambda f: "Fruit\n" + csv(f, header=False), "h=1", "dataset.skip_rows=1"),
        (csv, "dataset.binary=true", "'size' is not just 0 and 1"),
        (csv, "dataset.test_path=./table.csv", "different files"),
        (lambda f: csv(f) + "1,thé\n", "h=1", "row 42 has 2 cells where 4"),
        (lambda f: csv(f) + "1,5,0,2,thé\n", "h=1", "row 42 has a value .* in column_5"),
        (lambda f: csv(f) + csv(f), "h=1", "header is repeated"),
        (lambda f: csv(f).replace("ripe", "size"), "h=1", "two columns called 'size'"),
        (lambda f: csv(f.fillna(np.inf)), "h=1", "column 'weight': 'inf'"),
        (lambda f: csv(f.fillna(1e300)), "h=1", "cannot be scaled"),
        (lambda f: csv(f.assign(kind="a")), "h=1", "this one has 1"),
        (lambda f: csv(f[:6]), "h=1", "at least 10 rows"),
        (lambda f: csv(f[:0]), "h=1", "too small .n_samples=0,"),
        (csv, "dataset.drop_classes=[tea]", "the label of no row"),
        (lambda f: f.to_csv(index_label=False), "h=1", "write.table"),
        (lambda f: "", "h=1", "no rows"),
        (lambda f: csv(f, sep=":").replace(",", ""), "h=1", "dataset.delimiter"),
    ],
)
def test_unusable_files_are_refused(frame, make, setting, message):
    with pytest.raises(DataError, match=message):
        load(saved(make(frame)), setting)


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "npz", "json"])
def test_a_file_of_another_format_is_refused(frame, suffix):
    with pytest.raises(DataError, match=r"cannot be read|must end in"):
        load(saved(csv(frame), f"table.{suffix}"))


def test_the_size_limit_counts_unpacked_content(monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 50_000)
    zeros = np.zeros((5000, 10))
    np.savez_compressed("big.npz", x=zeros)
    pd.DataFrame(zeros).rename(columns=str).to_parquet("big.parquet")
    for name in ("big.npz", "big.parquet", saved("\0" * 50_001)):
        with pytest.raises(DataError, match="the limit is"):
            load(name)


def test_a_stray_quote_swallows_no_rows(frame):
    notes = ["-"] * ROWS
    notes[5], notes[15] = '"big', '5"'
    path = saved(csv(frame.assign(note=notes), sep="\t", quoting=3))
    with pytest.raises(DataError, match=r"row 7 .* dataset\.quotes=false"):
        load(path, "dataset.ignore=note")
    assert len(load(path, "dataset.ignore=note", "dataset.quotes=false").train.x) == 28


def test_points_that_may_group_digits_are_not_guessed(frame):
    whole = frame.assign(size=np.arange(ROWS) % 30 * 50 + 1, weight=np.arange(ROWS) % 7)
    path = saved(
        csv(whole.assign(size=[f"{v:,}".replace(",", ".") for v in whole["size"]]), sep=";")
    )
    with pytest.raises(DataError, match=r"'1\.001' is ambiguous"):
        load(path)
    mended = load(path, "dataset.decimal=comma", "dataset.thousands=true")
    assert mended.checksum == load(saved(csv(whole))).checksum


def test_a_number_marks_a_gap_in_any_format(frame, clean):
    marked = frame.fillna(-999)
    marked.to_parquet("table.parquet")
    np.savez("table.npz", x=marked.iloc[:, :3].to_numpy(), kind=frame.kind.to_numpy(str))
    for path in (saved(csv(marked)), "table.parquet", "table.npz"):
        assert_same(load(path, "dataset.missing=[-999]"), clean)


def test_own_splits_are_kept_and_their_columns_matched_by_name(frame):
    saved(csv(frame[:30]), "train.csv")
    saved(csv(frame[30:][::-1].iloc[:, ::-1], sep=";"), "test.csv")
    data = load("train.csv", "dataset.test_path=test.csv")
    assert_array_equal(data.test.x, data.preprocessing.transform(frame.iloc[:29:-1, :3]))
    assert (len(data.train.x), len(data.valid.x)) == (26, 4)

    saved(csv(frame[30:].drop(columns="ripe")), "test.csv")
    with pytest.raises(DataError, match=r"Only one of .* has 'ripe'"):
        load("train.csv", "dataset.test_path=test.csv")
    saved(csv(frame[30:].assign(kind="maté")), "test.csv")
    with pytest.raises(DataError, match="'maté' has no training row"):
        load("train.csv", "dataset.test_path=test.csv")


def test_bits_stay_bits_and_a_constant_column_stays(frame):
    path = saved(csv(frame.assign(size=1, weight=(frame.weight > 0).where(frame.weight.notna()))))
    bits, reals = load(path), load(path, "dataset.binary=false")
    assert (bits.binary, bits.complete, reals.binary, reals.variables) == (True, False, False, 3)
    assert (bits.train.x[:, 0] == 1).all()
    assert (reals.train.x[:, 0] == 0).all()


def test_arrays_and_images(frame, clean):
    np.savez("table.npz", X=frame.iloc[:, :3].to_numpy(), y=frame.kind.to_numpy(str))
    assert_same(load("table.npz", "dataset.label=null"), clean)

    images = np.random.default_rng(0).integers(256, size=(30, 4, 6, 1), dtype=np.uint8)
    y = np.arange(30) % 3
    np.savez("images.npz", x_train=images[:20], y_train=y[:20], x_test=images[20:], y_test=y[20:])
    data = load("images.npz", "dataset.label=y")
    assert (data.image_shape, len(set(data.preprocessing.scale))) == ((4, 6), 1)
    assert_array_equal(data.test.x, data.preprocessing.transform(images[20:].reshape(10, -1)))

    np.savez("other.npz", x=images, target=y)
    with pytest.raises(DataError, match="also holds target"):
        load("other.npz", "dataset.label=null")
    assert load("other.npz", "dataset.label=target").class_names == ("0", "1", "2")


TABLE = "dataset=table dataset.path=table.csv dataset.label=kind"


def test_editing_the_file_trains_again_and_saving_it_otherwise_does_not(tmp_path, frame):
    reused = []
    for content in (csv(frame), csv(frame, sep=";"), csv(frame.fillna(0.5))):
        saved(content)
        reused.append(run_cell(tmp_path / "out", TABLE).provenance["model_reused"])
    assert reused == [False, True, False]


@pytest.mark.parametrize("attack", ["fgm", "pgd", "min_norm", "hsj attack.steps=2", "noise"])
def test_attacks_leave_gaps_alone(tmp_path, frame, attack):
    frame.loc[::2, "weight"] = frame.loc[::3, "ripe"] = frame.loc[::6, "size"] = np.nan
    saved(csv(frame))
    cell = f"{TABLE} dataset.binary=false mode=robust attack={attack} eps=1"
    record = run_cell(tmp_path, f"{cell} trainer.max_epochs=20")
    samples = np.load(tmp_path / record.samples_path)
    gaps = np.isnan(samples["x"])
    assert gaps.any()
    assert_array_equal(np.isnan(samples["x_adv"]), gaps)
    assert (samples["x_adv"] != samples["x"])[gaps.any(1)[:, None] & ~gaps].any()
    if attack != "noise":
        success, model = samples["success"], pcbench.load(tmp_path / record.model_path)
        assert_array_equal(model(samples["x_adv"]).argmax(1).numpy() != samples["y"], success)
        lengths = np.sqrt(np.nansum((samples["x_adv"] - samples["x"]) ** 2, 1))
        assert_allclose(lengths[success], samples["distance"][success], rtol=1e-4)


@pytest.mark.parametrize("model", ["mode=baseline", "model=made", "model=mlp mode=adversarial"])
def test_a_network_says_that_it_cannot_marginalise(tmp_path, frame, model):
    saved(csv(frame))
    with pytest.raises(InvalidCellError, match="needs rows without missing values"):
        run_cell(tmp_path, f"{TABLE} {model}", sizes="")


@pytest.mark.parametrize("model", ["clt", "cnet", "hclt"])
def test_trees_learn_from_rows_with_gaps(tmp_path, model):
    """Three copies of a fair bit: filling the gaps at random would leave 0.6 on these two rows."""
    random = np.random.default_rng(0)
    x = random.integers(2, size=(600, 1)).repeat(3, 1)
    np.savez("bits.npz", x=np.where(random.random(x.shape) < 0.3, np.nan, x))
    cell = f"dataset=table dataset.path=bits.npz model={model} attack=greedy"
    record = run_cell(tmp_path, cell, sizes="")
    scores = pcbench.load(tmp_path / record.model_path).log_prob([[0, 0, 0], [1, 1, 1]])
    assert scores.exp().sum() > 0.9


def test_one_command_takes_a_table_to_a_report(tmp_path, frame):
    saved(csv(frame.fillna(0), sep=";"))
    done = run(tmp_path, "experiment=compare dataset.path=table.csv dataset.label=kind scale=smoke")
    assert done.returncode == 0, done.stderr
    (page,) = tmp_path.glob("multirun/*/report.html")
    assert str(page.relative_to(tmp_path)) in done.stdout
    assert len(records_in(page.parent)) == 17
    for words in ("table.csv, rat_small, min_norm", "against the ℓ2 budget", "Transfer", "evade"):
        assert words in page.read_text()
