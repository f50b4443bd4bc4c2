"""ARFF, LIBSVM and gzipped files, files without a header, and faults across files."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from pcbench.data.own import files, options
from tests.support.commands import run
from tests.support.tables import load, refusal

ROWS = 40
LABEL = "dataset.label=kind"
ARFF = """% trees
@RELATION my trees
@ATTRIBUTE 'trunk size'\tINTEGER
@attribute soil{'wet, dark',sand,chalk}
@attribute grade {1,2,3}
@attribute\ttall {n,y}
@attribute seen date "yyyy-MM-dd"
@attribute kind {oak,elm}
@data
"""


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    columns = {
        "trunk size": random.normal(size=ROWS).round(2),
        "soil": random.choice(["wet, dark", "sand"], ROWS),
        "grade": random.integers(1, 4, ROWS),
        "tall": random.choice(["n", "y", None], ROWS),
        "seen": "2026-01-03",
    }
    return pd.DataFrame(columns).assign(kind=["oak", "elm"] * (ROWS // 2))


def saved(name, text):
    Path(name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    return name


@pytest.mark.parametrize("name", ["trees.arff", "trees.ARFF.gz", "trees.csv.gz"])
def test_arff_and_gzip_give_what_a_csv_file_gives(frame, name):
    settings = LABEL, "dataset.ignore=seen"
    plain = load(saved("a.csv", frame.to_csv(index=False)), *settings, "dataset.categorical=grade")
    if "csv" in name:
        data = load(saved(name, frame.to_csv(index=False)), *settings, "dataset.categorical=grade")
    else:
        rows = frame.to_csv(index=False, header=False, na_rep="?", quotechar="'")
        data = load(saved(name, (ARFF + rows).replace("\n", "\r\n")), *settings)
        assert "a date" in refusal(name, LABEL)[0]
    assert (data.checksum, data.kinds) == (plain.checksum, ("real", "category", "category", "bit"))


@pytest.mark.parametrize(
    "row", ["1,clay,1,y,?,oak", "1,sand,1,oak", "5%,sand,1,y,?,oak", "1,5%s,1,y,?,oak"]
)
def test_a_faulty_arff_row_is_refused(row):
    assert "cannot be read as an ARFF file" in refusal(saved("a.arff", f"{ARFF}{row}\n"), LABEL)[0]


def test_a_damaged_or_huge_gzip_file_is_refused(frame, monkeypatch):
    Path("cut.csv.gz").write_bytes(gzip.compress(frame.to_csv().encode())[:-20])
    assert "cannot be read" in refusal("cut.csv.gz")[0]
    for module in (files, options):
        monkeypatch.setattr(module, "MAX_BYTES", 50_000)
    assert "the limit is" in refusal(saved("big.csv.gz", "0,1\n" * 20_000))[0]


@pytest.mark.parametrize("name", ["rows.txt", "a9a", "rows.libsvm.gz"])
@pytest.mark.parametrize("first", [0, 1])
def test_libsvm_rows_have_zeros_where_they_name_no_value(name, first):
    def text(x):
        cells = (" ".join(f"{n + first}:{v}" for n, v in enumerate(row) if v) for row in x)
        return "".join(f"{'+-'[n % 2]}1 {own} # row {n}\n" for n, own in enumerate(cells))

    random = np.random.default_rng(0)
    x = random.normal(size=(ROWS, 4)).round(2) * (random.random((ROWS, 4)) < 0.8)
    for width in (2, 5):
        later = random.normal(size=(4, width)).round(2)
        data = load(saved(name, text(x)), f"dataset.test_path={saved('test.svm', text(later))}")
        padded = np.pad(later, [(0, 0), (0, 2)])[:, :4]
        assert_array_equal(data.test.x, data.preprocessing.transform(padded))
        assert (data.class_names, data.test.y.tolist()) == (("-1", "1"), [1, 0, 1, 0])
        assert data.preprocessing.names[0] == f"column_{first}"


@pytest.mark.parametrize("label", ["oak", "column_4", "null"])
@pytest.mark.parametrize(
    "columns", [["name", "trunk size", "grade", "kind"], ["name", "soil", "tall", "kind"]]
)
def test_a_first_row_of_values_is_never_taken_for_a_header(frame, columns, label):
    table = frame.assign(name=frame.index.map("TREE_{}".format))[columns]
    path = saved("trees.data", table.to_csv(index=False, header=False))
    message, offers = refusal(path, f"dataset.label={label}")
    assert "starts with values" in message
    sizes = load(path, *offers[-2:], "dataset.label=column_4").sizes()
    assert sum(sizes["class_rows"]) == ROWS


def test_a_table_of_words_keeps_its_header_and_a_repeated_one_is_found(frame):
    text = frame[["soil", "tall", "kind"]].to_csv(index=False)
    assert load(saved("a.csv", f"Trees\n{text}")).preprocessing.names == ("soil", "tall", "kind")
    assert "header is repeated" in refusal(saved("a.csv", text * 2), "dataset.header=true")[0]


def test_a_comma_that_may_group_digits_is_not_guessed(frame):
    table = frame[["grade", "kind"]].assign(mass=[f"{n % 9 + 1},{n + 100}" for n in range(ROWS)])
    path = saved("a.csv", table.to_csv(index=False, sep=";"))
    _, offers = refusal(path, LABEL)
    decimal, grouped = (load(path, LABEL, offer).preprocessing.shift[1] for offer in offers)
    assert grouped == pytest.approx(1000 * decimal)


def test_a_test_file_that_shows_no_decimal_mark_has_that_of_the_training_file(frame):
    table = frame[["trunk size", "soil", "kind"]]
    train = saved("a.csv", table.to_csv(index=False, sep=";", decimal=","))
    saved("b.csv", "trunk size;soil;kind\n1,125;sand;oak\n")
    data = load(train, LABEL, "dataset.test_path=b.csv", "dataset.thousands=true")
    assert data.preprocessing.inverse_transform(data.test.x).iloc[0, 0] == 1.125


def test_labels_that_a_test_file_spells_differently(frame):
    def written(name, table, top=""):
        return saved(name, top + table.drop(columns="seen").to_csv(index=False, header=False))

    train, later = written("train.data", frame[:30]), frame[30:]
    settings = ["dataset.header=false", "dataset.label=column_5", "dataset.test_path=a.test"]
    written("a.test", later)
    expected = load(train, *settings).checksum
    written("a.test", later.assign(kind=later.kind + "."), top="|1x3 Cross validator\n")
    message, (suffix,) = refusal(train, *settings)
    assert "spells its labels differently" in message
    assert load(train, *settings, suffix).checksum == expected
    written("a.test", later.assign(kind=later.kind.str[0]))
    assert "Spell them alike" in refusal(train, *settings)[0]


def test_one_message_names_every_unusable_file(tmp_path):
    for name in ("a.csv", "b.csv"):
        saved(name, "")
    message = refusal("a.csv", "dataset.test_path=b.csv")[0]
    sweep = run(tmp_path, "-m dataset=table dataset.path=a.csv,b.csv seed=0,1").stderr
    for text in (message, sweep):
        assert (text.count("a.csv has no rows"), text.count("b.csv has no rows")) == (1, 1)
