"""One threat for every attack, proof and training adversary."""

from dataclasses import replace
from functools import cache
from itertools import combinations, product

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import pcbench
from pcbench.baselines.network import Network
from pcbench.data.dataset import Split
from pcbench.errors import InvalidCellError
from pcbench.evaluation.bench import Bench
from pcbench.sweep.train import lay_out, train_model
from pcbench.training.modes import Schedule
from tests.support.circuits import FAMILIES, all_states
from tests.support.commands import command_for
from tests.support.mixed import mixed_table

TABLE = "dataset=table dataset.path=made.csv"
SMALL = "model.repetitions=3 model.leaves=3 model.sums=3 trainer.max_epochs=3"
KINDS = {
    "mixed": ("real", "whole", "bit", "category", "whole", "real", "category"),
    "numbers": ("real", "whole", "real", "whole"),
    "whole": ("whole", "whole", "whole"),
    "words": ("category", "bit", "category", "bit", "category"),
    "bits": ("bit",) * 7,
}


def resolved(arguments, data):
    cell = command_for(f"{TABLE} {arguments}").cell
    cell.check(data)
    return cell.resolve(data)


@cache
def trained(kind, mode="generative", seed=0):
    data = mixed_table(seed, KINDS[kind])
    cell = resolved(f"{SMALL} mode={mode}", data)
    model, _ = train_model(cell, data, lay_out(cell, data), lambda epoch: None)
    return model.requires_grad_(False), data


def attacked(model, data, arguments):
    cell = resolved(arguments, data)
    with torch.enable_grad():
        return cell.attack.run(model, cell.threat.applied(data), Bench(0))


def random_threat(random, data):
    """Its arguments, its fixed columns, and each column's unit in the table's own amounts."""
    columns, raw = data.preprocessing, data.preprocessing.unscaled(data.train.x)
    numbers = [place for place, own in enumerate(data.levels) if not own]
    fixed = [int(random.choice(own)) for own in (numbers, np.flatnonzero(data.levels)) if len(own)]
    units, words = np.array(columns.scale), random.choice(["std", "range", "own"])
    if words == "range":
        units = np.ptp(raw, axis=0)
    elif words == "own" and numbers:
        units[numbers[0]], words = 2.5, f"{{c{numbers[0]}:2.5}}"
    names = ",".join(f"c{place}" for place in fixed)
    return f"threat.fixed=[{names}] threat.units={words.replace('own', 'std')}", fixed, units


def check_possible(data, x, x_adv, fixed, units, h, norm):
    """Returns each row's distance, worked out in the table's own amounts."""
    columns, kinds = data.preprocessing, np.array(data.kinds)
    np.testing.assert_array_equal(np.isnan(x_adv), np.isnan(x))
    np.testing.assert_array_equal(x_adv[:, fixed], x[:, fixed])
    before, after = (np.nan_to_num(columns.unscaled(own)) for own in (x, x_adv))
    np.testing.assert_allclose(
        after[:, kinds != "real"], after[:, kinds != "real"].round(), atol=2e-3
    )
    assert ((after[:, kinds == "bit"] == 0) | (after[:, kinds == "bit"] == 1)).all()
    assert np.isin(after[:, kinds == "category"], range(4)).all()
    discrete = np.array(data.levels) != 0
    assert ((after != before)[:, discrete].sum(1) <= h).all()
    return (
        np.linalg.norm(((after - before) / units)[:, ~discrete], norm, axis=1)
        if not discrete.all()
        else 0
    )


def with_gaps(data, random):
    x = data.test.x.copy()
    x[:12][random.random(x[:12].shape) < 0.15] = np.nan
    return replace(data, test=Split(x[:24], data.test.y[:24]))


@pytest.mark.parametrize(
    ("seed", "kind", "attack"),
    [
        (seed, *own)
        for seed, own in enumerate(
            [
                *product(["mixed", "numbers"], ["fgm", "pgd", "min_norm attack.steps=12"] * 2),
                *product(["mixed", "numbers"], ["cw attack.steps=2", "noise"]),
                ("numbers", "hsj attack.steps=2"),
                ("mixed", "greedy"),
                ("mixed", "missing"),
                ("words", "greedy"),
                *product(["bits"], ["greedy", "random", "worst_case", "evidence"]),
                ("numbers", "opt attack.steps=2"),
                ("numbers", "boundary attack.steps=3"),
            ]
        )
    ],
)
def test_no_attack_touches_a_fixed_column_or_returns_an_impossible_row(seed, kind, attack):
    random, (model, data) = np.random.default_rng(seed), trained(kind)
    data, (threat, fixed, units) = with_gaps(data, random), random_threat(random, data)
    h, eps, norm = random.integers(1, 3), random.choice([0.2, 0.9]), ["l2", "linf"][seed % 2]
    norm = "l2" if attack.startswith(("cw", "opt", "boundary")) else norm
    outcome = attacked(
        model, data, f"attack={attack} samples=12 {threat} h={h} eps={eps} norm={norm}"
    )
    x, x_adv = outcome.samples["x"], outcome.samples["x_adv"]
    assert not np.array_equal(x, x_adv, equal_nan=True)
    if attack == "missing":
        np.testing.assert_array_equal(x_adv[:, fixed], x[:, fixed])
        return
    rules = fixed, units, h, 2 if norm == "l2" else np.inf
    distance = check_possible(data, x, x_adv, *rules)
    check_possible(data, x, outcome.samples.get("x_misleading", x), *rules)
    if attack in ("fgm", "pgd", "greedy"):
        assert np.max(distance) <= eps * 1.001
    if "success" in outcome.samples:
        success = outcome.samples["success"]
        np.testing.assert_array_equal(
            success, model(x_adv).argmax(1).numpy() != outcome.samples["y"]
        )
        np.testing.assert_allclose(
            outcome.samples["distance"][success], distance[success], atol=1e-3
        )


@pytest.mark.parametrize("attack", ["hsj", "boundary", "opt"])
@pytest.mark.parametrize(("cap", "fixed"), [(20, "c0"), (300, "c1,c3"), (1500, "c0")])
def test_max_queries_also_covers_the_way_to_whole_numbers(attack, cap, fixed):
    arguments = f"attack={attack} attack.max_queries={cap} samples=2 threat.fixed=[{fixed}]"
    samples = attacked(*trained("numbers"), arguments).samples
    assert cap / 2 < samples["queries"].max() <= cap
    assert cap == 20 or samples["success"].all()


@pytest.mark.parametrize(
    ("seed", "case"), list(enumerate(product(KINDS, ["adversarial", "robust"])))
)
def test_nor_does_a_training_adversary(seed, case):
    (kind, name), random = case, np.random.default_rng(seed)
    model, data = trained(kind)
    threat, fixed, units = random_threat(random, data)
    cell = resolved(f"mode={name} {threat} h=2 eps=0.9", data)
    mode = cell.mode.build(model, Schedule(None, 1, 0, 1, 1))
    mode.confine(cell.threat.applied(data))
    x, y = with_gaps(data, random).test.tensors()
    x_adv = mode.adversary(model, x, mode.budget, y)
    assert np.max(check_possible(data, x.numpy(), x_adv.numpy(), fixed, units, 2, 2)) <= 0.901
    harm = (
        model.log_prob(x_adv, y)
        if name == "robust"
        else model(x_adv).log_softmax(1)[range(len(y)), y]
    )
    clean = model.log_prob(x, y) if name == "robust" else model(x).log_softmax(1)[range(len(y)), y]
    assert harm.mean() < clean.mean() - 0.1


def within(x, h, levels, free):
    """Every row within h changes of x."""
    rows = []
    for count in range(h + 1):
        for places in combinations(free, count):
            for values in product(*(range(max(2, levels[place])) for place in places)):
                rows.append(x.clone())
                rows[-1][list(places)] = torch.tensor(values, dtype=x.dtype)
    return torch.stack(rows)


@pytest.mark.parametrize(("norm", "dual"), [("l2", 2), ("linf", 1)])
@pytest.mark.parametrize("h", [0, 1, 2])
def test_the_least_distance_with_h_changes_on_a_linear_classifier(h, norm, dual):
    data = mixed_table(1, ("real", "category", "bit", "real", "category", "real", "bit"))
    model = Network(7, 2)
    model.column_levels, model.preprocessing = data.levels, data.preprocessing
    model.layers.append(layer := torch.nn.Linear(13, 2).requires_grad_(False))
    layer.weight[:, [0, 2, 3]] *= 8
    x, wide = torch.from_numpy(data.test.x[:20]), torch.from_numpy(data.train.x).clone()
    wide[:, [0, 3, 5]] *= 50
    found = pcbench.closest_adversarial(model, x, wide, norm, h, ["c3", "c6"], {"c0": 2.0})

    plane = (layer.weight[1] - layer.weight[0])[[0, 3]] * torch.tensor(
        [2 / data.preprocessing.scale[0], 1]
    )
    expected = []
    for row in x:
        leads = model(within(row, h, data.levels, [1, 2, 4])).diff()[:, 0]
        expected.append((leads * leads[0].sign()).min().clamp_min(0) / plane.norm(dual))
    assert_close(found.distance, torch.stack(expected), rtol=0.01, atol=1e-3)


@pytest.mark.parametrize("mode", ["generative", "discriminative"])
@pytest.mark.parametrize("norm", ["l2", "linf"])
def test_on_whole_numbers_the_attacks_find_what_enumeration_finds(mode, norm):
    model, data = trained("whole", mode, seed=3)
    low, high = data.preprocessing.unscaled(data.bounds).round()
    every = np.array(list(product(*map(np.arange, low, high + 1))))
    every = torch.from_numpy(data.preprocessing.transform(every))
    classes = model(every).argmax(1)
    samples = attacked(model, data, f"attack=min_norm norm={norm}").samples
    distances = torch.cdist(torch.from_numpy(samples["x"]), every, 2 if norm == "l2" else np.inf)
    least = (
        distances.masked_fill(classes == torch.from_numpy(samples["y"])[:, None], np.inf)
        .amin(1)
        .numpy()
    )
    assert (samples["distance"] >= least - 1e-3).all()
    assert (samples["distance"] <= 1.02 * least).mean() >= 0.9
    assert (samples["distance"] <= 1.5 * least).all()
    success = attacked(model, data, f"attack=pgd norm={norm} eps=0.8").samples["success"]
    assert (success == (least <= 0.8)).mean() >= 0.95


@pytest.mark.parametrize("mode", ["generative", "baseline"])
def test_greedy_finds_the_one_change_that_misleads(mode):
    model, data = trained("words", mode)
    outcome = attacked(model, data, f"mode={mode} attack=greedy threat.fixed=c2")
    x, y = data.test.tensors()
    safe = [
        (model(within(row, 1, data.levels, [0, 1, 3, 4])).argmax(1) == own).all()
        for row, own in zip(x, y, strict=True)
    ]
    assert outcome.metrics["attacked/accuracy"] == pytest.approx(np.mean(safe))


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("seed", range(4))
def test_the_worst_case_keeps_to_the_bits_that_are_not_fixed(family, seed):
    model = family(seed, variables=6).double()
    x = all_states(6)[::7]
    least = torch.stack([model.log_prob(within(row, 3, [2] * 6, [0, 2, 3, 5])).min() for row in x])
    worst = pcbench.worst_case(model, x, 3, fixed=["column_2", "column_5"])
    assert torch.equal(worst.x[:, [1, 4]], x[:, [1, 4]])
    assert (worst.bound <= least + 1e-9).all()
    assert (worst.found >= least - 1e-9).all()
    if model.worst_case_by not in ("class", "parts"):
        assert_close(worst.bound, least, atol=1e-5, rtol=0)


def test_adversarial_training_protects_a_prediction_on_bits():
    """One bit tells the class, and fifteen others agree with it more often than not."""
    random = np.random.default_rng(0)
    y = random.integers(2, size=900)
    X = y[:, None] ^ (random.random((900, 16)) < [0.04, *[0.3] * 15])
    left = []
    for mode in ("discriminative", "adversarial"):
        settings = {"model.repetitions": 4, "model.leaves": 3, "model.sums": 3}
        model = pcbench.CircuitClassifier(mode=mode, settings=settings).fit(X[:600], y[:600]).model_
        x = torch.tensor(X[600:]).float()
        right = torch.stack(
            [model((x - flip).abs()).argmax(1) == torch.tensor(y[600:]) for flip in torch.eye(16)]
        )
        left.append(right.all(0).double().mean())
    assert left[1] > left[0] + 0.1


@pytest.mark.parametrize(
    ("kind", "arguments", "message"),
    [
        ("mixed", "attack=hsj", "Set attack.h=0"),
        ("mixed", "attack=opt", "Set attack.h=0"),
        ("numbers", "attack=opt norm=linf", "l2 alone"),
        ("numbers", "attack=boundary norm=linf", "l2 alone"),
        ("mixed", "attack=random", "needs binary features"),
        ("mixed", "attack=pgd threat.fixed=[c9]", "no feature of the data"),
        ("mixed", "attack=pgd threat.units={c3:2}", "count towards h"),
        ("mixed", "attack=pgd threat.fixed=[c0,c1,c4,c5]", "needs continuous features to move"),
        ("mixed", "attack=greedy mode=baseline", "needs a likelihood"),
        ("mixed", "model=cnet", "categories alone"),
        ("mixed", "model=made", "all bits or all numbers"),
        ("words", "model=cnet mode=robust mode.adversary=exact", "needs bits alone"),
        ("whole", "mode=robust threat.fixed=[c0,c1,c2]", "nothing to change"),
    ],
)
def test_what_cannot_honour_the_threat_is_an_invalid_cell(kind, arguments, message):
    with pytest.raises(InvalidCellError, match=message):
        resolved(arguments, mixed_table(0, KINDS[kind]))
