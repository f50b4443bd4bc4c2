"""Files and objects of other libraries. `make test-peers` compares with those libraries."""

import gzip
import math
import os
import pickle
import random
from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest
import torch

import pcbench
from pcbench.circuits.graphs import checks
from pcbench.circuits.importers import files, psdd, units
from pcbench.data.preprocessing import BIT, NUMBER
from pcbench.errors import StoredFileError
from pcbench.graph import Bernoulli, Categorical, Indicator, Product, Sum
from tests.support.circuit_files import PSDD, deeprob, sparc, text_of
from tests.support.circuits import all_states
from tests.support.graphs import Maker, probability, scope_of

SMALL = Sum(
    [
        Product([Indicator(0, 1), Bernoulli(1, 0.25)]),
        Product([Bernoulli(0, 0.5), Categorical(1, [0.125, 0.875])]),
    ],
    [0.25, 0.75],
)
# Bit 2 is the root, bit 0 its child, and bit 1 its grandchild.
TABLES = np.array([[[0.6, 0.4], [0.1, 0.9]], [[0.3, 0.7], [0.3, 0.7]], [[0.8, 0.2], [0.5, 0.5]]])
TREE_LEAF = {
    "nodes": [
        {
            "id": 0,
            "class": "BinaryCLT",
            "scope": [0, 2, 1],
            "params": {"root": 2, "tree": [1, -1, 0], "params": np.log(TABLES).tolist()},
        }
    ],
    "links": [],
}
TREE = {
    "nodes": [
        {"id": key, "scope": variable, "weight": np.log(TABLES[key]).tolist()}
        for key, variable in enumerate([0, 2, 1])
    ],
    "edges": [{"source": 1, "target": 0}, {"source": 0, "target": 2}],
}
SPARC, DEEPROB = sparc(SMALL), deeprob(SMALL, scope_of)
SAMPLES = {"psdd": PSDD, "sparc": SPARC, "deeprob": DEEPROB, "leaf": TREE_LEAF, "tree": TREE}


@pytest.fixture
def load(tmp_path):
    def load(content):
        raw = content if isinstance(content, bytes) else text_of(content).encode()
        (tmp_path / "circuit").write_bytes(raw)
        return pcbench.load(tmp_path / "circuit")

    return load


def density(model):
    return model.log_prob(all_states(model.variables)).exp().numpy()


def changed(content, *path, to):
    """Without the field, if `to` is Ellipsis."""
    part = content = deepcopy(content)
    for step in path[:-1]:
        part = part[step]
    if to is ...:
        del part[path[-1]]
    else:
        part[path[-1]] = to
    return content


def test_a_psdd(load):
    a, b, c = all_states(3).numpy().T
    on, off = a * np.where(b, 0.8, 0.2), np.where(a, 0.3, 0.7) * np.where(b, 0.1, 0.9)
    np.testing.assert_allclose(density(load(PSDD)), np.where(c, on, 1e-9 * off), rtol=1e-4)


@pytest.mark.parametrize("write", [sparc, lambda root: deeprob(root, scope_of, "links")])
@pytest.mark.parametrize("levels", [[BIT] * 5, [3, 4, BIT], [NUMBER] * 3, [NUMBER, 3, BIT]])
def test_json_of_any_kind(write, levels, load):
    logical = {"cuts": 0.3, "holes": 0.1, "rough": 0.2} if set(levels) == {BIT} else {}
    (root,) = Maker(1, levels, **logical).roots(1)
    draw = np.random.default_rng(0)
    columns = [
        draw.integers(max(2, own), size=50) if own else draw.normal(size=50) for own in levels
    ]
    x = np.stack(columns, 1)
    np.testing.assert_allclose(load(write(root)).log_prob(x).exp(), probability(root, x), rtol=1e-4)


@pytest.mark.parametrize("content", [TREE_LEAF, TREE])
def test_a_chow_liu_tree(content, load):
    a, b, c = all_states(3).long().numpy().T
    expected = TABLES[1, 0, c] * TABLES[0, c, a] * TABLES[2, a, b]
    np.testing.assert_allclose(density(model := load(content)), expected, rtol=1e-5)
    assert model.worst_case_by == "exact search"


def test_logistic_bins(load):
    leaf = {"id": 0, "kind": "discrete_logistic", "children": [], "scope": [0]}
    model = load(SPARC | {"nodes": [leaf | {"mu": 1.0, "s": 0.5, "num_cats": 3}]})
    tail = 1 / (1 + math.e)
    assert model.log_prob([[0], [1], [2]]).exp().tolist() == pytest.approx(
        [tail, 1 - 2 * tail, tail]
    )


@pytest.mark.parametrize("sample", SAMPLES)
def test_gzip_and_the_habits_of_windows(sample, load):
    raw, expected = text_of(SAMPLES[sample]).encode(), density(load(SAMPLES[sample]))
    windows = b"\xef\xbb\xbf" + raw.replace(b"\n", b"\r\n")
    for own in (gzip.compress(raw), windows, gzip.compress(windows), raw.rstrip()):
        assert (density(load(own)) == expected).all()


FAULTS = [
    (PSDD.replace("1 0 2 0.0", "1 8 2 0.0"), "Line 7 refers to node 8.*cyclic"),
    (PSDD.replace("-0.000000001", "-0.5"), "line 11 is not normalised"),
    (PSDD.replace("-1.203973", "0.5"), "line 4 has a probability outside"),
    (PSDD.replace("L 0 0 1", "L 0 0 2"), "not decomposable.*line 7"),
    (PSDD.replace("L 7", "L 6"), "Line 10 repeats an id"),
    (PSDD.replace("L 7", "S 7"), "Line 10 is neither a node"),
    (PSDD.replace("4 -3", "4 0"), "Line 10 is cut short or damaged"),
    (PSDD.replace("-20.723266", "-800"), "line 11 is below -700"),
    (PSDD.replace("4 3\n", "4 20000\n"), "line 9.*limit is 10,000"),
    (PSDD[: PSDD.index("D 8")], "cut short after line 10: nothing uses the node on line 7"),
    (PSDD[: PSDD.index("T 1")], "cut short after line 3: the header counts 9"),
    (PSDD[:-7], "Line 11 may be cut short"),
    (text_of(SPARC)[:-20], r"cut short or damaged, on line \d+"),
    (changed(SPARC, "nodes", 1, "children", to=[3, 4, 0]), "cycle through node 0"),
    (changed(SPARC, "nodes", 0, "params", to=[1, 1]), "Node 0 is not normalised"),
    (changed(SPARC, "nodes", 4, "scope", to=[0]), "not decomposable.*node 1"),
    (changed(SPARC, "nodes", 4, "kind", to="poisson"), "node 4, of the kind 'poisson'"),
    (changed(SPARC, "nodes", 4, "p", to="0.5"), "field of node 4 is damaged"),
    (changed(SPARC, "nodes", 4, "p", to=...), "'p' is missing from node 4"),
    (changed(SPARC, "nodes", 4, to=...), "Node 1 refers to node 4"),
    (changed(SPARC, "nodes", 4, "id", to=3), "Node 3 is defined twice"),
    (changed(SPARC, "nodes", 1, "children", to=[3]), "Nothing uses node 4"),
    (changed(SPARC, "root", to=1), "Nothing uses node 0"),
    (changed(SPARC, "format", to="gcw-circuit-v2"), "gcw-circuit-v2"),
    (changed(DEEPROB, "nodes", 0, "weights", to=[1, 1]), "Node 0 is not normalised"),
    (changed(DEEPROB, "nodes", 4, "scope", to=[0]), "not decomposable.*node 1"),
    (changed(DEEPROB, "nodes", 4, "class", to="Isotonic"), "node 4, of the kind 'Isotonic'"),
    (changed(DEEPROB, "nodes", 6, "params", "categories", to=[1, 2]), "categories of node 6"),
    (changed(DEEPROB, "edges", 1, to=...), "Node 2 has lost an edge"),
    (changed(DEEPROB, "edges", 0, to=...), "Nothing uses node 6"),
    (changed(DEEPROB, "edges", 0, "source", to=9), "Edge 1 refers to node 9"),
    (DEEPROB | {"edges": [*DEEPROB["edges"], {"idx": 2, "source": 0, "target": 1}]}, "cycle"),
    (changed(TREE_LEAF, "nodes", 0, "params", "tree", to=[2, -1, 0]), "node 0.*cycle"),
    (changed(TREE_LEAF, "nodes", 0, "params", "params", 0, 0, to=[0, 0]), "Node 0 is not normal"),
    (changed(TREE, "edges", 0, to=...), "2 roots"),
    ('{"nodes": ' + "[" * 100_000, "nested too deeply"),
    ('{"rows": []}', "is not a pcbench model"),
    (gzip.compress(PSDD.encode())[:-12], "cut short"),
    (pickle.dumps(SPARC), "pickle"),
    (gzip.compress(pickle.dumps(SPARC)), "pickle"),
    (b"", "is not a pcbench model"),
]


@pytest.mark.parametrize(("content", "message"), FAULTS, ids=[own for _, own in FAULTS])
def test_a_fault_is_named(content, message, load):
    with pytest.raises(StoredFileError, match=message):
        load(content)


@pytest.mark.parametrize("sample", ["psdd", "sparc", "deeprob", "leaf"])
def test_too_many_edges_are_refused_before_any_node_is_made(sample, load, monkeypatch):
    monkeypatch.setattr(checks, "MAX_EDGES", 5)
    for kind in (Sum, Product, Indicator, Bernoulli, Categorical):
        monkeypatch.setattr(kind, "__init__", lambda *_, **__: pytest.fail("made a node"))
    with pytest.raises(StoredFileError, match="more than 5 edges"):
        load(SAMPLES[sample])


def test_so_are_too_many_bytes(load, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 10**6)
    with pytest.raises(StoredFileError, match="more than 1 MB"):
        load(gzip.compress(b" " * 2 * 10**6))


def test_chains_may_be_deeper_than_pythons_stack(load):
    node, lines = Bernoulli(0, 0.25), ["psdd 0", f"T 0 0 1 {math.log(0.25)}"]
    for place in range(1, 1100):
        node = Sum([node], [1.0])
        lines += [f"L {-place} 0 {place + 1}", f"D {place} 0 1 {-place} {place - 1} 0"]
    own = {"tree": list(range(-1, 1099)), "params": [np.log([[0.5, 0.5]] * 2).tolist()] * 1100}
    tree = {"id": 0, "class": "BinaryCLT", "scope": list(range(1100)), "params": own}
    chains = [sparc(node), deeprob(node, lambda _: [0]), "\n".join([*lines, ""])]
    found = [load(own) for own in [*chains, {"nodes": [tree], "edges": []}]]
    scores = [own.double().log_prob(torch.ones(1, own.variables)).item() for own in found]
    assert scores == pytest.approx([math.log(0.25)] * 3 + [1100 * math.log(0.5)])


@pytest.mark.parametrize(
    "content",
    [*SAMPLES.values(), PSDD.replace("psdd 9", "psdd 13")],
    ids=[*SAMPLES, "a header that counts elements"],
)
def test_a_cut_file_is_refused_or_the_same(content, load):
    raw, expected = text_of(content).encode(), density(load(content))
    lines = [end + 1 for end, byte in enumerate(raw) if byte == ord("\n")]
    for whole, ends in [(raw, lines), (gzip.compress(raw), [])]:
        anywhere = random.Random(0).sample(range(len(whole)), 60)
        for end in range(len(whole)) if isinstance(content, str) else ends + anywhere:
            try:
                model = load(whole[:end])
            except StoredFileError:
                continue
            np.testing.assert_allclose(density(model), expected, rtol=1e-5)


MUTATIONS = 300
ODD = [0, 1, 2, 3, -1, 10**30, 10**400, 0.5, -0.5, 1e308, math.nan, math.inf, -math.inf]
ODD += [None, True, "", "x", "Sum", "product", [], [0], [[0]], [0.5, 0.5], {}, ...]


def paths(part):
    steps = part if isinstance(part, dict) else range(len(part)) if isinstance(part, list) else ()
    return [(step, *rest) for step in steps for rest in [(), *paths(part[step])]]


def mutated(content, draw):
    if draw.random() < 0.2:
        raw = bytearray(text_of(content).encode())
        raw[draw.randrange(len(raw))] = draw.randrange(256)
        return bytes(raw)
    if isinstance(content, dict):
        return changed(content, *draw.choice(paths(content)), to=draw.choice(ODD))
    lines = [line.split() for line in content.splitlines()]
    lines = changed(lines, *draw.choice(paths(lines)), to=draw.choice([*ODD[:13], "x", "D", ...]))
    return "".join(" ".join(map(str, np.ravel(line))) + "\n" for line in lines)


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_mutated_file_is_refused_or_a_distribution(sample, load):
    draw, outcomes = random.Random(0), set()
    for _ in range(MUTATIONS):
        try:
            model = load(mutated(SAMPLES[sample], draw))
        except StoredFileError as error:
            outcomes.add(len(str(error)) < 400)
            continue
        outcomes.add("loaded")
        assert density(model).sum() == pytest.approx(1, abs=1e-5)
    assert outcomes == {True, "loaded"}


def foreign(kind, **fields):
    """An object whose class looks like one of DeeProb-kit's."""
    part = type(kind, (), {"__module__": "deeprob.spn", "log_likelihood": None})()
    vars(part).update({"id": 7, "children": [], "scope": [0]} | fields)
    return part


def test_live_nodes():
    def coin(p, variable=0):
        return foreign("Bernoulli", scope=[variable], params_dict=lambda: {"p": np.float32(p)})

    node = coin(0.25)
    for _ in range(1100):
        node = foreign("Sum", children=[node], weights=np.ones(1))
    sides = [foreign("BinaryCNet", clt=own) for own in (node, coin(0.5))]
    cut = foreign("BinaryCNet", clt=None, or_id=1, children=sides, weights=[0.8, 0.2])
    assert density(pcbench.convert(cut)) == pytest.approx([0.6, 0.1, 0.2, 0.1])
    node.children.append(node)
    altered = type("Mine", (type(coin(0.5)),), {"log_likelihood": None})()
    faults = {"cycle through node 7": node, "Mine": altered, "a dict": {}, "pcbench.load": "a.psdd"}
    for message, circuit in faults.items():
        with pytest.raises(ValueError, match=message):
            pcbench.convert(circuit)


def test_layers_are_counted_before_their_nodes_are_made(monkeypatch):
    def walk(size, make):
        shares = torch.linspace(0.1, 0.9, 2 * size).view(2, size)
        leaves = make.leaves(torch.tensor([[0], [1]]), torch.distributions.Bernoulli(shares), "")
        weights = torch.arange(size**2.0)[None]
        return make.sums(make.pairs(list(leaves), ""), weights / weights.sum(), "")

    model = pcbench.convert(list(units.sized_first(walk, 2)))
    assert density(model)[3] == pytest.approx((0.1 * 0.9 + 1.1 / 3 * (2 * 1.9 / 3 + 3 * 0.9)) / 6)
    monkeypatch.setattr(Categorical, "__init__", lambda *_, **__: pytest.fail("made a node"))
    with pytest.raises(ValueError, match="more than 2,000,000 edges"):
        units.sized_first(walk, 1001)


def published(*path):
    return Path(os.environ["PCBENCH_DATA"], *path)


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "expected"),
    [("nltcs", -6.0448), ("tretail", -10.9169), ("plants", -13.3542), ("jester", -54.4297)],
)
def test_the_published_psdds(name, expected):
    model = pcbench.load(published("circuits", f"{name}.psdd.gz"))
    (test,) = published("twenty", name).glob("*.test.data*")
    score = model.log_prob(np.loadtxt(test, delimiter=",")).double().mean().item()
    assert score == pytest.approx(expected, abs=1e-4)


@pytest.mark.real_data
@pytest.mark.parametrize("name", ["asia.psdd", "nltcs.psdd.gz"])
def test_their_worst_cases_equal_brute_force(name):
    file = published("circuits", name)
    model = pcbench.load(file)
    states = all_states(model.variables, torch.float32)
    scores = model.log_prob(states).double()
    if name == "asia.psdd":
        expected = probability(psdd.read_psdd(file.read_text()), states)
        np.testing.assert_allclose(scores.exp(), expected, rtol=1e-4)
    x = states[torch.randperm(len(states))[: 256 if name == "asia.psdd" else 40]]
    distances, impossible = torch.cdist(x, states, 1), set()
    for h in (1, 2, 5):
        worst = pcbench.worst_case(model, x, h)
        least = scores.where(distances <= h, torch.inf).amin(1)
        for own in (worst.found, worst.bound, model.log_prob(worst.x).double()):
            torch.testing.assert_close(own, least, atol=1e-4, rtol=0)
        assert (worst.x != x).sum(1).max() <= h
        impossible |= set(least.isneginf().tolist())
    assert (True in impossible) == (name == "asia.psdd")
