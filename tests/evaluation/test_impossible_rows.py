"""Classifiers whose indicators rule a row out: for one class, or for all."""

import numpy as np
import pandas as pd
import pytest
import torch

import pcbench
from pcbench.attacks.hamming import greedy_on_evidence, mislead
from pcbench.errors import PcbenchError
from pcbench.graph import Bernoulli, Indicator, Product, Sum
from pcbench.proofs.credal import contamination
from tests.support.commands import run_cell

# Bit 0 is never 1, and bit 1 tells the classes apart.
LEANING = [Product([Indicator(0, 0), Bernoulli(1, p)]) for p in (0.2, 0.8)]
SURE = [Product([Indicator(0, 0), Indicator(1, value)]) for value in (0, 1)]


def test_a_neighbour_that_every_class_rules_out_hides_no_other():
    model, x, y = pcbench.convert(LEANING), torch.tensor([[0.0, 0], [0, 1]]), torch.arange(2)
    assert torch.equal(mislead(model, x, 1, y), x.flip(0))
    proof = pcbench.certify(model, x, norm="l0")
    assert proof.radius.tolist() == proof.distance.tolist() == [1, 1]


def test_impossible_evidence_does_not_stop_the_attack_on_it():
    cut = Sum([Product([Indicator(1, v), Bernoulli(2, 0.2 + 0.6 * v)]) for v in (0, 1)], [0.5] * 2)
    model, query = pcbench.convert(Product([Indicator(0, 0), cut])), torch.arange(3) == 2
    assert greedy_on_evidence(model, torch.zeros(1, 3), 1, query).tolist() == [[0, 1, 0]]


def test_an_impossible_row_bears_no_contamination():
    x, y = torch.tensor([[1.0, 0], [0, 0]]), torch.zeros(2).long()
    assert contamination(pcbench.convert(SURE), x, y).tolist() == pytest.approx([0, 1], abs=1e-3)


def test_their_scores_and_their_training(tmp_path):
    y = np.arange(100) % 2
    table = pd.DataFrame({"a": 0, "b": y ^ (np.arange(100) % 5 < 2)})
    table.assign(y=y).to_csv(tmp_path / "t.csv", index=False)
    pcbench.save(pcbench.convert(SURE), path := tmp_path / "m.pt")
    cell = f"dataset=table dataset.path={tmp_path}/t.csv dataset.label=y"
    cell += f" model=file model.path={path}"

    def metrics(more):
        return run_cell(tmp_path, f"{cell} {more}", "trainer.max_epochs=1").metrics

    assert metrics("mode=given attack=missing")["clean/loss"] == np.inf
    assert metrics("mode=given attack=certify threat.fixed=[b]")["attacked/loss"] == np.inf
    with pytest.raises(PcbenchError, match="no weights can change that"):
        metrics("mode=hybrid mode.weight=1 attack=none")

    fitted = pcbench.CircuitClassifier("file", "given", settings={"model.path": str(path)})
    rows = pd.DataFrame({"a": [0, 1], "b": 1})
    assert fitted.fit(table, y).predict_proba(rows).tolist() == [[0, 1], [0.5, 0.5]]
    assert fitted.score_samples(rows).tolist() == pytest.approx([np.log(0.5), -np.inf])
