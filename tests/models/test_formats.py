"""Stored models and records. `stored/` holds files of each released format: never rewrite them."""

from pathlib import Path

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import pcbench
from pcbench.errors import StoredFileError
from pcbench.models.base import Model
from pcbench.models.migrations import RENAMED
from pcbench.models.stored import save_model, stored_class
from pcbench.results.record import Record
from pcbench.runtime.plugins import using_folder
from tests.support.circuits import random_rat

STORED = Path(__file__).parents[1] / "stored"


@pytest.mark.parametrize(
    "folder", sorted(STORED.glob("format-*/*")), ids=lambda path: f"{path.parent.name}-{path.name}"
)
def test_released_files_still_give_their_results(folder):
    record = Record.read(folder / "result.json")
    with using_folder(STORED / "own"):
        model = pcbench.load(folder / record.model_path)
    samples = np.load(folder / record.samples_path)
    assert model.count_parameters() == record.metrics["model/parameters"]
    assert_close(model(samples["x_adv"]).numpy(), samples["logits"], rtol=1e-4, atol=1e-4)
    assert_close(model.preprocessing.transform(samples["raw"]), samples["x"])
    assert list(model.class_names) == samples["class_names"].tolist()


def test_every_rename_has_a_stored_sample_and_leads_to_a_class():
    stored = {torch.load(path)["architecture"] for path in STORED.rglob("model.pt")}
    assert RENAMED.keys() <= stored
    assert all(issubclass(stored_class(name, Model), Model) for name in RENAMED.values())


def test_a_failed_save_keeps_the_old_file(path, monkeypatch):
    before = path.read_bytes()
    monkeypatch.setattr(torch, "save", lambda content, file: file.write(b"half") / 0)
    with pytest.raises(ZeroDivisionError):
        pcbench.save(random_rat(1), path)
    assert [own.read_bytes() for own in path.parent.iterdir()] == [before]


def test_only_a_file_is_replaced_and_a_link_is_followed(path, tmp_path):
    for target in (tmp_path, tmp_path / "absent/model.pt"):
        with pytest.raises(StoredFileError, match="must name a file"):
            pcbench.save(random_rat(1), target)
    (tmp_path / "link").symlink_to(path)
    pcbench.save(random_rat(1, variables=11), tmp_path / "link")
    assert pcbench.load(path).variables == 11


@pytest.fixture
def path(tmp_path):
    save_model(random_rat(0, gaussian=True), tmp_path / "model.pt")
    return tmp_path / "model.pt"


def test_a_model_comes_back_the_same_and_leaves_the_random_stream_alone(path):
    original = random_rat(0, gaussian=True)
    x = original.sample(5)
    state = torch.get_rng_state()
    model = pcbench.load(str(path))
    assert torch.equal(torch.get_rng_state(), state)
    assert not model.training
    assert torch.equal(model(x), original(x))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 99}, "format 99"),
        ({"architecture": "pathlib.Path"}, "no model class"),
        ({"architecture": "pcbench.results.record.Record"}, "no model class"),
        ({"structure": Path("an object")}, "not a pcbench model"),
    ],
)
def test_foreign_content_is_refused(path, change, message):
    torch.save(torch.load(path, weights_only=True) | change, path)
    with pytest.raises(StoredFileError, match=message):
        pcbench.load(path)


@pytest.mark.parametrize("keep", [0, 3, 1000, -10])
def test_a_truncated_model_is_refused(path, keep):
    path.write_bytes(path.read_bytes()[:keep])
    with pytest.raises(StoredFileError, match="damaged"):
        pcbench.load(path)
