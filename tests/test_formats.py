"""Stored models and records. `stored/` holds files of each released format: never rewrite them."""

import math
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import pcbench
from pcbench.errors import StoredFileError
from pcbench.model_file import save_model
from pcbench.record import Record
from tests.circuits import random_rat

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("folder", sorted(STORED.glob("format-*/*")), ids=lambda path: path.name)
def test_released_files_still_give_their_results(folder):
    record = Record.read(folder / "result.json")
    model = pcbench.load(folder / record.model_path)
    samples = np.load(folder / record.samples_path)
    assert model.count_parameters() == record.metrics["model/parameters"]
    assert_close(model(samples["x_adv"]).numpy(), samples["logits"], rtol=1e-4, atol=1e-4)
    assert_close(model.preprocessing.transform(samples["raw"]), samples["x"])
    assert list(model.class_names) == samples["class_names"].tolist()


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
        ({"architecture": "pcbench.record.Record"}, "no model class"),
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


def test_a_record_is_strict_json_and_keeps_infinite_distances(tmp_path):
    record = Record("ok", {}, {}, {}, metrics={"distance/median": math.inf})
    record.write(tmp_path)
    assert '"distance/median": null' in (tmp_path / "result.json").read_text()
    assert Record.read(tmp_path / "result.json") == record
