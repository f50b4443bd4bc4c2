"""Noise and MNIST-C against their definitions, and the image files that they need."""

import gzip
import hashlib

import numpy as np
import pytest
from scipy import ndimage, stats

import pcbench
from pcbench.attacks.corruptions import CORRUPTIONS, corrupt
from pcbench.errors import DataError
from tests.attacks.test_classifier_attacks import attack, linear
from tests.support.commands import command_for, load_data, run_cell

GREY = np.full((40, 28, 28), 102, np.uint8)
DOT = np.zeros((1, 28, 28), np.uint8)
DOT[0, 13:15, 20:22] = 255  # 7 pixels right of the centre


def test_accuracy_under_noise_follows_the_normal_distribution():
    x = np.tile([0.6, -0.8], (20_000, 1))  # at distance 1 from the boundary
    metrics, _ = attack(linear(), x, np.arange(20_000) % 5 > 0, "attack=noise")
    for sigma in (0.25, 0.5, 1, 2, 4):
        stays = stats.norm.cdf(1 / sigma)
        expected = 0.8 * stays + 0.2 * (1 - stays)
        assert metrics[f"corrupted/accuracy_{sigma}"] == pytest.approx(expected, abs=0.01)
        relative = metrics[f"corrupted/relative_accuracy_{sigma}"]
        assert relative == pytest.approx(expected / 0.8, abs=0.013)


@pytest.mark.parametrize("name", CORRUPTIONS)
def test_a_corruption_changes_images_and_repeats(name):
    images = np.maximum(DOT, ndimage.shift(DOT, (0, -3, -9)))[[0] * 8]
    corrupted = corrupt(name, images, seed=0)
    assert (corrupted != images).any()
    assert (corrupted == corrupt(name, images, seed=0)).all()


def test_corruptions_of_brightness_have_their_published_strength():
    assert (corrupt("brightness", GREY, 0) == 230).all()
    assert corrupt("stripe", GREY, 0)[0, 0].tolist() == [153] * 7 + [102] * 14 + [153] * 7
    assert (corrupt("impulse_noise", GREY, 0) != 102).mean() == pytest.approx(0.17, abs=0.01)
    assert (corrupt("shot_noise", GREY, 0) == 0).mean() == pytest.approx(np.exp(-1.2), abs=0.01)
    assert corrupt("fog", GREY, 0).max() <= 102
    assert not corrupt("dotted_line", 0 * GREY, 0)[..., np.arange(28) % 4 < 2].any()
    assert not corrupt("zigzag", 0 * GREY, 0)[..., [0, 1, 26, 27]].any()


@pytest.mark.parametrize(
    ("name", "rows", "columns"),
    [("translate", 3, (4, 10)), ("scale", 0, (4.9,)), ("rotate", 2.73, (6.45,))],
)
def test_geometric_corruptions_move_a_dot_as_far_as_published(name, rows, columns):
    down, right = np.array(ndimage.center_of_mass(corrupt(name, DOT, 0)[0] / 1)) - 13.5
    assert abs(down) == pytest.approx(rows, abs=0.2)
    assert min(abs(right - column) for column in columns) < 0.2


@pytest.fixture
def small_mnist(site, tmp_path):
    """Made-up IDX files on a loopback server: the overrides that name them, and the test split."""
    folder, url = site
    random = np.random.default_rng(0)
    overrides = (
        f"dataset=mnist dataset.url={url} paths.data={tmp_path} paths.cache={tmp_path}/cache"
    )
    for prefix, rows in (("train", 100), ("t10k", 20)):
        images, labels = random.integers(256, size=(rows, 28, 28)), np.arange(rows) % 10
        for name, array in (("images-idx3", images), ("labels-idx1", labels)):
            header = np.array([0x800 + array.ndim, *array.shape], ">i4")
            content = header.tobytes() + array.astype(np.uint8).tobytes()
            file = f"{prefix}-{name}-ubyte"
            (folder / f"{file}.gz").write_bytes(gzip.compress(content))
            overrides += f" dataset.sha256.{file}='{hashlib.sha256(content).hexdigest()}'"
    return overrides, images, labels


def test_mnist_is_downloaded_once_or_read_from_a_folder(site, small_mnist):
    overrides, images, labels = small_mnist
    data = load_data(overrides)
    assert (len(data.train.x), len(data.valid.x)) == (90, 10)
    np.testing.assert_allclose(data.test.x, data.preprocessing.transform(images.reshape(20, -1)))
    assert (data.test.y == labels).all()
    for place in ("", f"paths.cache=empty dataset.folder={site[0]}"):
        again = load_data(f"{overrides} dataset.url=http://127.0.0.1:9 {place}")
        assert again.checksum == data.checksum
    fewer = load_data(f"{overrides} dataset.train_rows=30")
    assert (fewer.train.y == data.train.y[:30]).all()


def test_a_wrong_mnist_download_is_not_kept(site, small_mnist, tmp_path):
    (site[0] / "t10k-labels-idx1-ubyte.gz").write_bytes(gzip.compress(b"other"))
    with pytest.raises(DataError, match="wrong checksum"):
        load_data(small_mnist[0])
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_the_official_archive_is_downloaded_and_scored(site, small_mnist, tmp_path):
    (folder, url), (overrides, images, labels) = site, small_mnist
    arrays = {}
    for shift, name in enumerate(CORRUPTIONS):
        arrays[f"mnist_c/{name}/test_images"] = np.uint8(np.roll(images, shift, 1))[..., None]
        arrays[f"mnist_c/{name}/test_labels"] = labels
    with (folder / "mnist_c.zip").open("wb") as file:
        np.savez(file, **arrays)
    sha256 = hashlib.sha256((folder / "mnist_c.zip").read_bytes()).hexdigest()
    cell = f"{overrides} attack=mnist_c attack.url={url} attack.sha256='{sha256}'"
    record = run_cell(tmp_path, cell)
    model = pcbench.load(tmp_path / record.model_path)
    assert record.config["attack"]["source"] == "official"
    for name in CORRUPTIONS:
        x = model.preprocessing.transform(arrays[f"mnist_c/{name}/test_images"].reshape(20, -1))
        accuracy = (model(x).argmax(1).numpy() == labels).mean()
        assert record.metrics[f"corrupted/accuracy_{name}"] == accuracy


def test_an_absent_archive_is_never_replaced_silently(site, tmp_path):
    job = command_for(f"attack=mnist_c attack.url={site[1]} paths.data=none paths.cache={tmp_path}")
    with pytest.raises(DataError, match=r"attack\.source=generated"):
        job.cell.attack.fetch(job.folders)
