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
    ("mixed", "mode=generative", TINY),
    ("mixed", "mode=adversarial eps=3 h=1", TINY),
]


def drawn(random, kind, rows):
    y = random.integers(3, size=rows)
    x = random.normal(size=(rows, 6)) + y[:, None] / 2
    table = pd.DataFrame(1.0 * (x > 0.5) if kind == "bits" else x).add_prefix("f").assign(y=y)
    if kind == "mixed":
        table["f1"], table["f2"] = (3 * table.f1).round(), 1.0 * (table.f2 > 0.5)
        table["f3"] = np.where(table.f3 > 0.5, "yes", "no")
        table["f4"] = np.array(["blue", "green", "red"])[np.digitize(table.f4, [0, 1])]
    return table


def altered(random, kind, rows):
    """Other values, beyond the range of the training rows, with gaps and a wild one."""
    x = drawn(random, kind, len(rows)).drop(columns="y")
    if kind == "mixed":  # each of these would change a column's kind or its words
        x = x.assign(f0=x.f0 * 2.5, f1=x.f1 * 1.5, f2=x.f2 * 2)
        x["f3"] = random.choice(["YES", "No", "maybe"], len(x))
        x["f4"] = random.choice(["amber", "RED", "7", "blue"], len(x))
    x = x * 2.5 if kind == "reals" else x
    x = x.mask(random.random(x.shape) < 0.2).set_axis(rows.index)
    x.iloc[random.integers(len(x)), 0 if kind == "mixed" else random.integers(6)] = random.choice(
        [2, -999, 1e9]
    )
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

    records, models = [], []
    for number, (rest, test) in enumerate(versions):
        rest.to_csv("all.csv", index=False)
        test.to_csv("test.csv", index=False)
        records.append(run_cell(tmp_path / str(number), cell, sizes))
        models.append(pcbench.load(tmp_path / str(number) / records[-1].model_path))
    first, second = records
    torch.testing.assert_close(*(model.state_dict() for model in models), rtol=0, atol=0)
    assert models[0].preprocessing == models[1].preprocessing
    assert (first.model_path, first.config) == (second.model_path, second.config)
    assert first.metrics["clean/ll"] != second.metrics["clean/ll"]
