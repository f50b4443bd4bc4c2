import gzip
import hashlib

import numpy as np
import pytest
from scipy.spatial import KDTree

from pcbench.data.dataset import labelled_dataset, split_indices
from pcbench.data.files import DataFolders, read_published
from pcbench.data.preprocessing import Preprocessing
from pcbench.data.sources import load_digits, load_tabular
from pcbench.errors import DataError
from tests.support.commands import command_for, load_data

TEXT = "0,1\n1,1\n"
SHA256 = hashlib.sha256(TEXT.encode()).hexdigest()
NO_SERVER = "http://127.0.0.1:9/a.data"


@pytest.fixture
def folders(tmp_path):
    (tmp_path / "data").mkdir()
    return DataFolders(tmp_path / "data", tmp_path / "cache")


@pytest.fixture
def server(site):
    folder, url = site
    (folder / "a.data").write_bytes(TEXT.encode())
    (folder / "a.data.gz").write_bytes(gzip.compress(TEXT.encode()))
    (folder / "wrong.data").write_bytes(b"<html>Please log in</html>")
    return url


def test_a_download_shows_progress_and_goes_to_the_cache_once(folders, server, capsys):
    assert read_published("set/a.data", f"{server}/a.data", SHA256, folders) == TEXT
    assert "B/s" in capsys.readouterr().err
    assert read_published("set/a.data", NO_SERVER, SHA256, folders) == TEXT
    assert not list(folders.data.iterdir())


def test_a_compressed_download_is_checked_by_its_content(folders, server):
    for url in (f"{server}/a.data.gz", NO_SERVER):
        assert read_published("a.data", url, SHA256, folders) == TEXT


@pytest.mark.parametrize(("file", "cause"), [("wrong.data", "wrong checksum"), ("absent", "404")])
def test_a_bad_download_leaves_nothing_behind(folders, server, file, cause):
    with pytest.raises(DataError, match=cause):
        read_published("a.data", f"{server}/{file}", SHA256, folders)
    assert not list(folders.cache.iterdir())


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.data", TEXT.encode()),
        ("a.data.gz", gzip.compress(TEXT.encode(), mtime=0)),
        ("a.data", TEXT.replace("\n", "\r\n").encode("utf-8-sig")),
    ],
)
def test_local_files_are_read_without_a_download(folders, name, content):
    (folders.data / name).write_bytes(content)
    assert read_published("a.data", NO_SERVER, SHA256, folders) == TEXT


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.data", b"0,1\n1,0\n"),
        ("a.data", b""),
        ("a.data", b"\xff\xfe"),
        ("a.data.gz", gzip.compress(TEXT.encode(), mtime=0)[:-9]),
        ("a.data.gz", b"not gzip"),
    ],
)
def test_a_damaged_file_is_named_and_left_alone(folders, name, content):
    (folders.data / name).write_bytes(content)
    with pytest.raises(DataError, match=f"{name} is damaged"):
        read_published("a.data", NO_SERVER, SHA256, folders)
    assert (folders.data / name).read_bytes() == content


@pytest.mark.parametrize(
    ("rows", "sizes"), [(1372, [960, 206, 206]), (768, [537, 115, 116]), (2310, [1617, 346, 347])]
)
def test_splits_have_the_sizes_of_the_thesis_and_share_no_row(rows, sizes):
    parts = split_indices(rows, seed=0)
    assert [len(part) for part in parts] == sizes
    assert sorted(np.concatenate(parts)) == list(range(rows))


def test_scaling_is_fitted_on_training_rows_alone():
    raw = np.random.default_rng(0).normal([5, 0, 0.1], [2, 1e-6, 0], size=(200, 3))
    _, valid, test = split_indices(200, seed=0)
    raw[np.concatenate([valid, test])] += 100
    data = labelled_dataset(raw, np.arange(200) % 2, 0, Preprocessing.per_feature)
    assert data.preprocessing.columns == (0, 1)  # tiny units stay; a constant goes
    np.testing.assert_allclose(data.train.x.mean(0), 0, atol=1e-6)
    np.testing.assert_allclose(data.train.x.std(0), 1, atol=1e-6)
    assert data.test.x.min() > 40
    assert ((data.bounds[0] <= data.test.x) & (data.test.x <= data.bounds[1])).all()
    assert data.test.y.tolist() == (test % 2).tolist()


def test_digits_are_scaled_as_one_image_or_thresholded():
    grey, binary = load_digits(0, binary=False), load_digits(0, binary=True)
    assert (grey.train.x.mean(), grey.train.x.std()) == pytest.approx((0, 1), abs=1e-5)
    assert len(set(grey.preprocessing.scale)) == 1
    assert (binary.test.x == (grey.test.x > grey.bounds.mean() - 1e-3)).all()
    assert binary.class_names == tuple("0123456789")


def test_a_table_keeps_its_labels_without_their_quotes(folders):
    text = '"a","class"\n' + "".join(f"{i},'{'DS'[i % 2]}'\n" for i in range(20))
    (folders.data / "tabular").mkdir()
    (folders.data / "tabular/t.csv").write_text(text)
    data = load_tabular("t", NO_SERVER, hashlib.sha256(text.encode()).hexdigest(), folders, 0)
    assert (data.class_names, data.preprocessing.names) == (("D", "S"), ("a",))


def test_a_benchmark_has_its_columns_names_and_no_kinds():
    about = load_data("dataset=wdbc").preprocessing
    assert (about.names[0], about.kinds) == ("mean radius", ())


def test_the_mixed_tables_are_downloaded_and_checked(folders, site):
    def published(name, text):
        (site[0] / name).write_text(text)
        return hashlib.sha256(text.encode()).hexdigest()

    def load(*settings):
        return command_for(list(settings)).cell.dataset.load(folders)

    rows = [f"{20 + n % 9}, {'ab?'[n % 3]}, " * 7 + ["<=50K", ">50K"][n % 2] for n in range(50)]
    train = published("adult-train.csv", "\n".join(rows[:40]))
    test = published("adult-test.csv", ".\n".join([*rows[40:], ""]))
    checksums = f"dataset.sha256={{train:'{train}',test:'{test}'}}"
    adult = load("dataset=adult", f"dataset.url={site[1]}", checksums)
    assert (len(adult.test.x), adult.class_names) == (10, ("<=50K", ">50K"))
    assert adult.preprocessing.names[:2] == ("age", "workclass")

    head = "@relation c\n@attribute age real\n@attribute job {a,b}\n@attribute class {good,bad}\n"
    body = "".join(f"{n % 7},{'ab'[n % 3 > 0]},{['good', 'bad'][n % 2]}\n" for n in range(40))
    sha256 = published("credit.g.arff", f"{head}@data\n{body}")
    credit = ["dataset=credit_g", f"dataset.url={site[1]}/credit.g.arff"]
    assert load(*credit, f"dataset.sha256='{sha256}'").kinds == ("whole", "category")
    with pytest.raises(DataError, match="damaged or was edited"):
        load(*credit)


def test_a_smaller_synthetic_set_comes_from_the_same_distribution():
    def raw(data):
        x = np.concatenate([data.train.x, data.valid.x, data.test.x])
        return x * data.preprocessing.scale + data.preprocessing.shift

    few, more = (load_data(f"dataset=synthetic_{size}_samples") for size in ("fewer", "more"))
    assert (len(few.train.x), len(more.train.x), few.classes, few.variables) == (700, 21000, 10, 20)
    assert KDTree(raw(more)).query(raw(few))[0].max() < 1e-4


@pytest.mark.parametrize(
    ("name", "rank"),
    [("", 17), ("_more_informative", 17), ("_no_redundant", 20), ("_more_redundant", 5)],
)
def test_redundant_synthetic_features_are_linear_in_the_others(name, rank):
    x = load_data(f"dataset=synthetic{name}").train.x
    assert np.linalg.matrix_rank(x, tol=1e-2) == rank
