import os
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer

from tests.support.commands import load_data, run_cell

pytestmark = pytest.mark.real_data

# variables, test rows
TWENTY = {
    "nltcs": (16, 3236), "msnbc": (17, 58265), "kdd": (64, 34955), "plants": (69, 3482),
    "baudio": (100, 3000), "jester": (100, 4116), "bnetflix": (100, 3000), "accidents": (111, 2551),
    "tretail": (135, 4408), "pumsb_star": (163, 2452), "dna": (180, 1186), "kosarek": (190, 6675),
    "msweb": (294, 5000), "book": (500, 1739), "tmovie": (500, 591), "cwebkb": (839, 838),
    "cr52": (889, 1540), "c20ng": (910, 3764), "bbc": (1058, 330), "ad": (1556, 491),
}  # fmt: skip
# features, classes, validation rows: the thesis's Table 4.1, which is one row off on texture
TABULAR = {
    "authent": (4, 2, 206), "diabetes": (8, 2, 115), "gesture": (32, 5, 1481),
    "jungle": (6, 3, 6723), "robot": (24, 4, 818), "segment": (18, 7, 346),
    "texture": (40, 11, 825), "vehicle": (18, 4, 127), "wdbc": (30, 2, 85),
}  # fmt: skip


@pytest.mark.parametrize("name", TWENTY)
def test_twenty_datasets(name):
    data = load_data(f"dataset={name}")
    assert (data.variables, len(data.test.x)) == TWENTY[name]
    assert set(np.unique(data.test.x)) == {0, 1}


@pytest.mark.parametrize("name", TABULAR)
def test_tabular_datasets(name):
    data = load_data(f"dataset={name}")
    assert (data.variables, data.classes, len(data.valid.x)) == TABULAR[name]


# training, validation and test rows; reals, whole numbers, bits and categories; gaps
MIXED = {
    "adult": ([27677, 4884, 16281], [0, 6, 0, 8], 6465),
    "credit_g": ([700, 150, 150], [0, 7, 1, 12], 0),
    "credit-g.arff dataset.label=class": ([700, 150, 150], [0, 7, 1, 12], 0),
    "penguins.csv dataset.label=species": ([240, 52, 52], [2, 2, 0, 2], 19),
    "mushrooms.csv.gz dataset.label=type": ([5686, 1219, 1219], [0, 0, 0, 22], 2480),
    "vote.arff dataset.label=Class": ([305, 65, 65], [0, 0, 16, 0], 392),
    "adult-train.csv.gz dataset.label=column_15 dataset.header=false": (
        [22792, 4885, 4884], [0, 6, 0, 8], 4262
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", MIXED)
def test_mixed_tables(name):
    path = Path(os.environ["PCBENCH_DATA"], "mixed", name.split()[0])
    if " " in name and not path.exists():
        pytest.skip(f"the data folder has no {path.name}")
    own = ["dataset=table", f"dataset.path={path}", *name.split()[1:]]
    data = load_data(own if " " in name else f"dataset={name}")
    splits = (data.train.x, data.valid.x, data.test.x)
    kinds = [data.kinds.count(kind) for kind in ("real", "whole", "bit", "category")]
    assert (list(map(len, splits)), kinds, np.isnan(np.concatenate(splits)).sum()) == MIXED[name]


def test_adults_first_test_row_comes_back_in_its_own_words():
    data = load_data("dataset=adult")
    row = data.preprocessing.inverse_transform(data.test.x[:1]).iloc[0]
    assert (row.age, row.fnlwgt, row.education, row.native_country) == (
        25,
        226802,
        "11th",
        "United-States",
    )
    assert (data.class_names, data.test.y[:3].tolist()) == (("<=50K", ">50K"), [0, 0, 1])


def test_scikit_learns_wdbc_is_the_published_table():
    files = list(Path(os.environ["PCBENCH_DATA"]).glob("tabular/wdbc.csv*"))
    if not files:
        pytest.skip("the data folder has no copy of wdbc")
    table, bundled = np.loadtxt(files[0], delimiter=",", skiprows=1), load_breast_cancer()
    # The table rounds to six decimals.
    np.testing.assert_allclose(table[:, :-1], bundled.data, rtol=0, atol=5.1e-7)
    assert (table[:, -1] == 2 - bundled.target).all()


def test_binary_mnist():
    data = load_data("dataset=binary_mnist")
    assert [len(split.x) for split in (data.train, data.valid, data.test)] == [54000, 6000, 10000]
    assert data.test.y[:5].tolist() == [7, 2, 1, 0, 4]
    assert data.test.x.mean() == pytest.approx(0.134, abs=0.001)


def test_a_cutset_network_reproduces_the_robust_papers_table_2_on_dna(tmp_path):
    metrics = run_cell(tmp_path, "dataset=dna model=cnet attack=greedy h=3", sizes="").metrics
    assert metrics["clean/ll"] == pytest.approx(-87.60, rel=0.01)
    assert metrics["attacked/ll"] == pytest.approx(-109.12, rel=0.01)


def test_a_robust_circuit_beats_the_uniform_distribution_on_nltcs(tmp_path):
    cell = "dataset=nltcs model=rat_small mode=robust attack=worst_case h=3 attack.samples=300"
    metrics = run_cell(tmp_path, cell, sizes="trainer.max_epochs=2 attack.transfers=false").metrics
    assert metrics["certified/ll"] >= -10.9


def test_default_settings_reach_the_published_likelihood_on_nltcs(tmp_path):
    assert run_cell(tmp_path, "dataset=nltcs", sizes="").metrics["clean/ll"] >= -6.05


@pytest.mark.parametrize(("name", "labels"), [("mnist", [7, 2, 1]), ("fashion_mnist", [9, 2, 1])])
def test_grey_images(name, labels):
    data = load_data(f"dataset={name}")
    assert [len(split.x) for split in (data.train, data.valid, data.test)] == [54000, 6000, 10000]
    assert data.test.y[:3].tolist() == labels
    moments = data.train.x.mean(dtype=np.float64), data.train.x.std(dtype=np.float64)
    assert moments == pytest.approx((0, 1), abs=1e-4)
    assert (data.test.x.min(), data.test.x.max()) == tuple(data.bounds[:, 0])
