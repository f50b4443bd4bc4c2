"""Reals, whole numbers, bits and categories: what is which, and the way there and back."""

import logging

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pcbench.data.preprocessing import UNSEEN, Preprocessing
from tests.support import tables

ROWS = 200


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def drawn(*words):
    return np.random.default_rng(len(words)).choice(np.array(words, object), ROWS)


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    columns = {
        "size": random.normal(50, 9, ROWS).round(2),
        "seeds": random.integers(9, size=ROWS),
        "ripe": random.integers(2, size=ROWS),
        "sweet": random.choice(["No", "Yes"], ROWS),
        "colour": random.choice(["red", "green", "blue"], ROWS),
        "side": random.choice(["left", "right"], ROWS),
    }
    table = pd.DataFrame(columns)
    return table.mask(random.random(table.shape) < 0.05).assign(y=np.arange(ROWS) % 2)


def saved(table, name="table.csv"):
    table.to_csv(name, index=False)
    return name


def load(table, *settings):
    return tables.load(saved(table), "dataset.label=y", *settings)


def refusal(table, *settings):
    return tables.refusal(saved(table), "dataset.label=y", *settings)


def rows_of(data):
    return np.concatenate([data.train.x, data.valid.x, data.test.x])


def with_cell(table, row, column, value):
    table = table.astype({column: object})
    table.loc[row, column] = value
    return table


def test_each_column_gets_its_kind_and_comes_back_as_it_was(frame, caplog):
    caplog.set_level(logging.INFO, "pcbench")
    data = load(frame)
    about, x = data.preprocessing, rows_of(data)
    assert about.kinds == ("real", "whole", "bit", "bit", "category", "category")
    assert about.words[2:] == ((), ("No", "Yes"), ("blue", "green", "red"), ("left", "right"))
    assert (about.shift[2:], about.scale[2:], data.binary) == ((0,) * 4, (1,) * 4, False)
    assert_allclose(np.nanstd(data.train.x[:, :2], 0), 1, rtol=1e-5)
    for bounds in (data.bounds, data.training_bounds()):
        assert bounds[:, 2:].tolist() == [[0, 0, 0, 0], [1, 1, 3, 2]]
    assert not ((x < data.bounds[0]) | (x > data.bounds[1])).any()
    assert "Bits: ripe, sweet." in caplog.text
    assert "Categories: colour (3), side (2)." in caplog.text

    back = about.inverse_transform(x)
    assert_array_equal(about.transform(back), x)
    again = about.inverse_transform(about.transform(frame.iloc[:, ::-1]))
    assert again.isna().equals(frame.iloc[:, :6].isna())
    assert again.dropna().to_numpy().tolist() == frame.iloc[:, :6].dropna().to_numpy().tolist()


def test_transform_reads_cells_as_the_table_did_and_guesses_nothing(frame):
    about = load(frame, "dataset.missing=[unknown,-9]", "dataset.categorical=[seeds]").preprocessing
    row = frame.dropna()[:1].drop(columns="y")
    odd = row.assign(size=-9, seeds="3", ripe=True, sweet="YES", colour=" Red", side="unknown")
    assert_array_equal(about.transform(odd), [[np.nan, 3, 1, 1, 2, np.nan]])
    assert_array_equal(about.transform(odd.to_numpy()), about.transform(odd))
    assert_array_equal(about.transform([[-9, 3, 1, 1, 2, np.nan]]), about.transform(odd))
    unseen = about.transform(row.assign(colour="pink"))
    assert (unseen[0, 4], about.inverse_transform(unseen).colour[0]) == (3, UNSEEN)
    for wrong, cause in [
        (row.drop(columns="side").assign(other="left"), "one column called 'side'"),
        (row.assign(size="big"), "'big' is not a number"),
        (row.assign(size="yes"), "'yes' is not a number"),
        (row.assign(ripe=2), "2 is not a bit"),
        ([[1, 3, 1, 1, 9, 0]], "needs words or their indices"),
    ]:
        with pytest.raises(ValueError, match=cause):
            about.transform(wrong)


@pytest.mark.parametrize("columns", [["size", "seeds"], ["size", "seeds", "ripe", "colour"]])
def test_transform_takes_pandas_own_gaps(frame, columns):
    about, nullable = load(frame[[*columns, "y"]]).preprocessing, frame[columns].convert_dtypes()
    for rows in (
        nullable,
        nullable.astype(object),
        nullable.to_numpy(),
        nullable.to_numpy().tolist(),
    ):
        assert_array_equal(about.transform(rows), about.transform(frame[columns]))


def test_a_model_without_names_takes_a_frame_by_position_and_undoes_its_own():
    raw = np.array([[1.5, 7, 10], [2.5, 7, 30]])
    about = Preprocessing.per_feature(raw)
    x = about.transform(pd.DataFrame(raw, columns=list("abc")))
    assert about.inverse_transform(x).to_dict("list") == {
        "column_1": [1.5, 2.5],
        "column_3": [10, 30],
    }
    assert_array_equal(about.transform(about.inverse_transform(x)), x)


def test_the_user_states_kinds(frame):
    stated = load(frame, "dataset.categorical=[seeds,sweet]", "dataset.continuous=[ripe]")
    assert stated.kinds[:4] == ("real", "category", "real", "category")
    assert stated.preprocessing.words[1] == tuple("012345678")
    old = load(frame, "dataset.binary=false")
    assert old.kinds == ("real",) * 4 + ("category",) * 2
    assert_allclose(np.nanstd(old.train.x[:, :4], 0), 1, rtol=1e-5)
    assert not np.isnan(old.preprocessing.transform(frame.dropna())).any()
    assert "Keep one" in refusal(frame, "dataset.categorical=ripe", "dataset.continuous=ripe")[0]
    assert "is not a number" in refusal(frame, "dataset.continuous=colour")[0]


@pytest.mark.parametrize(
    ("words", "kind"),
    [
        (("TRUE", "false"), "bit"),
        (("y", "n", "Y"), "bit"),
        (("yes", "no", "maybe"), "category"),
        (("N", "S", "E", "W"), "category"),
        (("1st", "2nd", "3rd"), "category"),
        (("10-19", "20-29", "<10"), "category"),
        (("A11", "A12", "A13"), "category"),
        (("Jan", "Feb", "May"), "category"),
        (("9th", "10th", "college", "none", "0"), "category"),
        (("one",), "category"),
        ((0, 0, 0, 1, 1, 2), "whole"),
        ((0,), "whole"),
        ((0, 1, 0.5), "real"),
    ],
)
def test_the_kind_of_a_column(frame, words, kind):
    assert load(frame.assign(new=drawn(*words))).kinds[-1] == kind


def test_a_rare_1_is_a_bit_but_among_many_counts_does_not_rule_out_a_2(frame):
    table = pd.concat([frame] * 3, ignore_index=True).assign(
        rare=0, size=np.linspace(0, 1, 600) ** 2
    )
    table.loc[:3, "rare"] = 1
    flagged = load(table)
    assert (flagged.kinds[-1], flagged.preprocessing.scale[-1]) == ("bit", 1)
    counts = pd.DataFrame(np.random.default_rng(0).poisson(2, (600, 10))).add_prefix("word")
    table = pd.concat([counts, table], axis=1)
    data = load(table, f"dataset.test_path={saved(table[:1].assign(rare=2), 'test.csv')}")
    assert data.kinds[-1] == "whole"


NOT_CATEGORIES = {
    "units": (drawn("5 kg", "7.5 kg", "12kg"), "without units"),
    "areas": (drawn("50 m2", "75 m²"), "without units"),
    "currency": (drawn("$5", "$7.50", "-$1,200"), "currency signs"),
    "euros": (drawn("5,50 €", "EUR 7", "(12)"), "currency signs"),
    "per cent": (drawn("5%", "7 %"), "without units"),
    "both marks": (drawn("1.5", "2,5", "3.25"), "decimal points and decimal commas"),
    "mostly a mark": (drawn(*["-"] * 9, "1.5", "2", "7"), "marks a missing value"),
    "an open class": (drawn("0", "1", "2", "3+"), "dataset.categorical=[new]"),
    "dates": (drawn("2026-01-03", "2026-02-04"), "a date or a time"),
    "dates in words": (drawn("3 Jan 2026", "March 4, 2026", "Feb-26"), "a date or a time"),
    "times": (drawn("9:30", "10:15"), "a date or a time"),
    "free text": (np.char.add("seen by ", np.arange(ROWS).astype(str)), "free text"),
    "two spellings": (drawn("red", "Red", "blue"), "differ only in case"),
}


@pytest.mark.parametrize("name", NOT_CATEGORIES)
def test_other_text_never_becomes_a_category_unasked(frame, name):
    cells, cause = NOT_CATEGORIES[name]
    message, offers = refusal(frame.assign(new=cells))
    assert "column 'new'" in message
    assert cause in message
    for offer in offers:
        load(frame.assign(new=cells), offer)


def test_the_limit_on_categories_holds_also_where_they_are_stated(frame):
    table = pd.concat([frame] * 3).assign(size=np.linspace(0, 1, 600) ** 2, y=np.arange(600) % 2)
    towns = [f"town {n % 101}" for n in range(600)]
    assert "101 categories" in refusal(table.assign(town=towns), "dataset.categorical=town")[0]
    fewer = [town.replace("100", "0") for town in towns]
    assert load(table.assign(town=fewer)).preprocessing.categories()[-1] == 100
    assert "looks like an identifier" in refusal(table.assign(town_id=fewer))[0]


@pytest.mark.parametrize("row", range(0, 24, 3))
@pytest.mark.parametrize(
    ("column", "cell", "cause"),
    [
        ("size", "tbd", "'tbd' is not a number"),
        ("seeds", "y", "'y' is not a number"),
        ("ripe", 2, "2 is neither 0 nor 1"),
        ("sweet", "Yse", "'Yse' is neither No nor Yes"),
    ],
)
def test_one_odd_cell_changes_no_kind(frame, row, column, cell, cause):
    odd = with_cell(frame, row, column, cell)
    message, offers = refusal(odd)
    assert f"row {row + 2}, column {column!r}: {cause}" in message
    blank = load(with_cell(frame, row, column, None))
    assert_array_equal(rows_of(load(odd, offers[0])), rows_of(blank))
    load(odd, offers[1])


def test_later_rows_are_typed_by_the_training_rows(frame, caplog):
    later = frame.dropna()[:3].assign(
        size=[1.5, 2.5, 3.5], colour=["pink", "RED", "7"], code=[7, 1, 2]
    )
    table = frame.assign(code=drawn("07", "a", "b", "c", "d"))
    data = load(table, f"dataset.test_path={saved(later, 'test.csv')}")
    assert data.test.x[:, [4, 6]].tolist() == [[3, 0], [2, 5], [3, 5]]
    assert (
        data.preprocessing
        == load(table, f"dataset.test_path={saved(later[:1], 'b.csv')}").preprocessing
    )
    assert "no training row has, such as 'pink': 2" in caplog.text

    saved(later.assign(seeds=2.5), "test.csv")
    message, (real, _) = refusal(table, "dataset.test_path=test.csv")
    assert "row 2, column 'seeds': 2.5 is a fraction" in message
    assert load(table, "dataset.test_path=test.csv", real).kinds[1] == "real"


def test_a_category_may_recode_the_label_and_its_index_is_never_wild(frame):
    recoded = frame.assign(new=frame.y.map({0: "a", 1: "b"}))
    message, (_, keep) = refusal(recoded)
    assert "'new' is a recoding" in message
    assert load(recoded, keep).kinds[-1] == "category"
    rare = np.where(frame.index < 40, frame.index.map(lambda n: f"z{n // 4}"), "a")
    assert (
        load(
            frame.assign(new=rare, code=drawn(1, 2, 2, 9999)), "dataset.categorical=code"
        ).variables
        == 8
    )


def test_rows_repeat_only_if_their_words_do(frame):
    saved(pd.concat([frame[:5], frame[5:9].assign(colour="pink")]), "test.csv")
    assert len(load(frame, "dataset.test_path=test.csv").test.x) == 4


def test_one_message_names_every_fault_and_settings_that_mend_them_all(frame):
    table = with_cell(with_cell(frame, 4, "size", "tbd"), 9, "ripe", 7)
    table = table.assign(
        day="2026-01-03", number=frame.index, empty=None, y=frame.y.mask(frame.index == 2)
    )
    message, offers = refusal(table)
    assert message.startswith("The data has 6 faults.")
    together = offers[-len(message.splitlines()[-1].split("dataset.")[1:]) :]
    assert load(table, *together).kinds == load(frame).kinds
