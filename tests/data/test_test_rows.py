"""Test rows decide nothing: alter them at random, and the same weights come out."""

import numpy as np
import pandas as pd
import pytest
import torch

import pcbench
from tests.support.commands import TINY, command_for, run_cell

CELLS = [
    ("reals", "mode=generative", TINY),
    ("reals", "mode=adversarial eps=3", TINY),  # its PGD runs into the bounds
    ("reals", "model=class_selective mode=robust eps=3", "trainer.max_epochs=1"),
    ("bits", "model=einet mode=regularized", TINY),
    ("bits", "model=cnet mode=robust", "trainer.max_epochs=2"),
    ("bits", "model=cnet mode=robust mode.adversary=exact", "trainer.max_epochs=2"),
    ("bits", "model=hclt", "trainer.max_epochs=2"),
]


def drawn(random, kind, rows):
    y = random.integers(3, size=rows)
    x = random.normal(size=(rows, 6)) + y[:, None] / 2
    return pd.DataFrame(x if kind == "reals" else 1.0 * (x > 0.5)).add_prefix("f").assign(y=y)


def altered(random, kind, rows):
    """Other values, beyond the range of the training rows, with gaps and a wild one."""
    x = drawn(random, kind, len(rows)).drop(columns="y") * (2.5 if kind == "reals" else 1)
    x = x.mask(random.random(x.shape) < 0.2).set_axis(rows.index)
    x.iloc[random.integers(len(x)), random.integers(6)] = random.choice([2, -999, 1e9])
    return x.assign(y=rows.y)


@pytest.mark.parametrize("own_file", [True, False])
@pytest.mark.parametrize("case", range(len(CELLS)))
def test_altered_test_rows_give_the_same_model(tmp_path, monkeypatch, case, own_file):
    monkeypatch.chdir(tmp_path)
    (kind, cell, sizes), random = CELLS[case], np.random.default_rng(case)
    cell += " dataset=table dataset.path=all.csv dataset.label=y dataset.wild=missing"
    table = drawn(random, kind, 150)
    if own_file:
        cell += " dataset.test_path=test.csv"
        others = altered(random, kind, drawn(random, kind, 70)[:25])  # also fewer, in other classes
        versions = [(table, drawn(random, kind, 40)), (table, pd.concat([others, table[:3]]))]
    else:
        table.assign(f0=table.index + 0.5).to_csv("all.csv", index=False)
        data = command_for(cell).cell.dataset.load(None)
        rows = (data.test.x[:, 0] * data.preprocessing.scale[0] + data.preprocessing.shift[0]) // 1
        changed = table.copy()
        changed.loc[rows] = altered(random, kind, table.loc[rows])
        versions = [(table, table), (changed, table)]

    records, weights = [], []
    for number, (rest, test) in enumerate(versions):
        rest.to_csv("all.csv", index=False)
        test.to_csv("test.csv", index=False)
        records.append(run_cell(tmp_path / str(number), cell, sizes))
        weights.append(pcbench.load(tmp_path / str(number) / records[-1].model_path).state_dict())
    first, second = records
    torch.testing.assert_close(*weights, rtol=0, atol=0)
    assert (first.model_path, first.config) == (second.model_path, second.config)
    assert first.metrics["clean/ll"] != second.metrics["clean/ll"]
