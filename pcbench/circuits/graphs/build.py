"""Make a circuit of a graph's nodes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from pcbench.circuits import start
from pcbench.circuits.categorical import CategoricalLeaves
from pcbench.circuits.graphs.checks import Listing, levels_of, listed, shares_of
from pcbench.circuits.graphs.circuit import GraphCircuit
from pcbench.circuits.graphs.logical import LogicalCircuit
from pcbench.circuits.graphs.wiring import Wired, wire
from pcbench.circuits.leaves import BERNOULLI, BernoulliLeaves, Family, GaussianLeaves
from pcbench.data.dataset import Dataset
from pcbench.data.preprocessing import BIT
from pcbench.graph import Bernoulli, Categorical, Gaussian, Leaf, Node, Product, Sum

AnyGraph = GraphCircuit | LogicalCircuit


@torch.inference_mode(False)
@torch.no_grad()
def as_given(roots: Sequence[Node], prior: Sequence[float] | None = None) -> AnyGraph:
    """Frozen, with exactly the graph's parameters. Where it gives none, a sum or a discrete leaf is
    uniform, and a Gaussian standard. The classes are equally likely, unless `prior` is given."""
    listing, roots = listed(roots, _over_bits(roots))
    levels = levels_of(listing)
    wired = wire(listing, roots, len(levels))
    floors = [0.5] * len(levels)  # half the least variance of each variable, for later training
    for leaf in wired.leaves.values():
        if isinstance(leaf, Gaussian):
            floors[leaf.variable] = min(floors[leaf.variable], leaf.variance / 2)
    family: Family = {"name": "centred_gaussian", "min_variance": floors}
    if any(levels):
        family |= {"name": "centred_mixed", "levels": levels, "closed": True}
    with torch.random.fork_rng(devices=[]):
        circuit = _circuit(wired, BERNOULLI if set(levels) == {BIT} else family)
    for layer in circuit.leaves.modules():
        for parameter in layer.parameters(recurse=False):
            parameter.zero_()
        if isinstance(layer, GaussianLeaves):
            layer.log_excess.add_(torch.as_tensor(1 - layer.min_variance).clamp_min(0.5).log())
    _set(circuit, wired)
    if prior is not None:
        circuit.prior.logits.copy_(torch.tensor(prior, dtype=torch.float64).log())
    circuit.fitted = True
    return circuit.eval().requires_grad_(False)


@torch.no_grad()
def started_on(roots: Sequence[Node], data: Dataset, family: Family) -> AnyGraph:
    """Ready to train. What the graph does not give starts from the training rows."""
    listing, roots = listed(roots, data.binary)
    wired = wire(listing, roots, len(levels_of(listing, data.levels)))
    circuit, (x, y) = _circuit(wired, family), data.train.tensors()
    plain = [type(leaf) is Leaf for leaf in wired.leaves.values()]
    if any(plain):
        owners = _owners(listing, roots, wired.leaves, circuit.leaves.shape[:2])
        circuit.leaves.initialise(x, y, owners)
        for name, parameter in circuit.leaves.named_parameters():
            if y is None and name.endswith("logits"):  # Gaussian units differ enough already
                parameter.add_(torch.randn_like(parameter))
        separate = (owners.flatten()[list(wired.leaves)] != start.NOBODY).all()
        if all(plain) and separate and isinstance(circuit, GraphCircuit):
            circuit.owners = owners
    circuit.levels.logits.normal_()
    _set(circuit, wired)
    if y is not None:
        circuit.prior.logits.copy_(start.log_frequencies(y, circuit.classes))
    circuit.fitted = not (any(plain) or wired.log_weights.isnan().any())
    return circuit


def _circuit(wired: Wired, family: Family) -> AnyGraph:
    if wired.wiring["indicators"]:
        return LogicalCircuit(wired.wiring)
    return GraphCircuit(wired.wiring, family)


def _over_bits(roots: Sequence[Node]) -> bool:
    pending, seen = list(roots), set[int]()
    while pending:
        if id(node := pending.pop()) not in seen:
            seen.add(id(node))
            if isinstance(node, Gaussian):
                return False
            if isinstance(node, Categorical) and len(node.probabilities) != 2:
                return False
            pending += node.children if isinstance(node, Product | Sum) else ()
    return True


def _owners(
    listing: Listing, roots: Sequence[Node], leaves: Mapping[int, Leaf], shape: Sequence[int]
) -> Tensor:
    """For each leaf, the class whose root alone reaches it."""
    owner: dict[Node, int] = {}

    def claim(node: Node, label: int) -> None:
        owner[node] = label if owner.get(node, label) == label else start.NOBODY

    for label, root in enumerate(roots):
        claim(root, label)
    for node, children in reversed(listing.items()):
        for child in children:
            claim(child, owner[node])
    owners = torch.full(tuple(shape), start.NOBODY)
    # One that smoothing added serves whoever lacks its variable.
    labels = [owner.get(leaf, start.NOBODY) for leaf in leaves.values()]
    owners.view(-1)[list(leaves)] = owners.new_tensor(labels)
    return owners


def _set(circuit: AnyGraph, wired: Wired) -> None:
    logits = circuit.levels.logits
    logits.copy_(wired.log_weights.where(~wired.log_weights.isnan(), logits))
    for layer in circuit.leaves.modules():
        if isinstance(layer, GaussianLeaves):
            _set_numbers(layer, wired.leaves)
        elif isinstance(layer, BernoulliLeaves):
            units, shares = _shares(wired.leaves)[2]
            zero, one = torch.tensor(shares, dtype=torch.float64).view(-1, 2).log().T
            layer.logits.view(-1)[units] = (one - zero).to(layer.logits)
        elif isinstance(layer, CategoricalLeaves):
            _set_words(layer, wired.leaves)


def _shares(leaves: Mapping[int, Leaf]) -> dict[int, tuple[list[int], list[Sequence[float]]]]:
    """The discrete leaves that have parameters, by their number of values."""
    by_size: dict[int, tuple[list[int], list[Sequence[float]]]] = defaultdict(lambda: ([], []))
    for unit, leaf in leaves.items():
        if isinstance(leaf, Bernoulli | Categorical):
            units, shares = by_size[len(own := shares_of(leaf))]
            units.append(unit)
            shares.append(own)
    return by_size


def _set_numbers(layer: GaussianLeaves, leaves: Mapping[int, Leaf]) -> None:
    given = {unit: leaf for unit, leaf in leaves.items() if isinstance(leaf, Gaussian)}
    units, moments = list(given), [(leaf.mean, leaf.variance) for leaf in given.values()]
    means, variances = torch.tensor(moments, dtype=torch.float64).view(-1, 2).T
    floors = torch.as_tensor(layer.min_variance).expand(layer.shape).flatten()[units]
    layer.locations.view(-1)[units] = means.float()
    layer.log_excess.view(-1)[units] = start.log_excess(variances, floors).float()


def _set_words(layer: CategoricalLeaves, leaves: Mapping[int, Leaf]) -> None:
    """A region has one variable, so its lines stand together, in the order of the values."""
    lines, size = len(layer.line_region), layer.logits.shape[1]
    first = torch.full((len(layer.holds),), lines).scatter_reduce(
        0, layer.line_region, torch.arange(lines), "amin"
    )
    for values, (units, shares) in _shares(leaves).items():
        unit, logits = torch.tensor(units)[:, None], torch.tensor(shares, dtype=torch.float64).log()
        middle = (logits.amax(1, keepdim=True) + logits.amin(1, keepdim=True)) / 2
        layer.logits[first[unit // size] + torch.arange(values), unit % size] = (
            logits - middle
        ).float()
