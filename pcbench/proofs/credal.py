"""How far the weights may be contaminated before a prediction is in doubt (Mauá et al., 2017).

Each sum's weights w may become (1 − ε)·w + ε·v, for any distribution v. Its least value is then
(1 − ε)·Σ w·child + ε·min child, and its greatest has the maximum. Letting each use of a sum choose
anew can only widen that range, so one pass bounds any circuit.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

import torch
from torch import Tensor

from pcbench.circuits.category_cutset import CategoryCutset
from pcbench.circuits.circuit import Circuit
from pcbench.circuits.class_selective import ClassSelective
from pcbench.circuits.cutset import CutsetNetwork
from pcbench.circuits.graphs.circuit import GraphCircuit
from pcbench.circuits.graphs.levels import LN_2
from pcbench.circuits.graphs.logical import LogicalCircuit, with_zeros
from pcbench.circuits.hclt import HiddenChowLiuTree
from pcbench.circuits.layered import LayeredCircuit
from pcbench.circuits.mixture import Mixture
from pcbench.circuits.poon_domingos import PoonDomingos
from pcbench.circuits.products import Products
from pcbench.circuits.prototypes import Prototypes
from pcbench.circuits.rat import RatSpn
from pcbench.circuits.sums import Scaled, mix, mix_products
from pcbench.models.density import log_sum_exp
from pcbench.models.precision import in_float64

# The search runs over log ε: a sum with one tiny weight is sensitive to a tinier contamination.
LEAST_LOG_SHARE, BISECTIONS = -50.0, 16
SPARE = 1e-9  # of a lead, for the rounding of float64


@dataclass(frozen=True)
class Taint:
    """All values are logarithms, with the rows on the last axis."""

    share: Tensor  # (n,): ε
    extreme: Callable[[Tensor, int], Tensor]  # torch.amin or torch.amax

    def blend(self, mixed: Tensor, extreme: Tensor) -> Tensor:
        return torch.logaddexp(mixed + (-self.share).log1p(), extreme + self.share.log())

    def sums(self, mixed: Tensor, inputs: Tensor) -> Tensor:
        """Of (regions, sums, n) over (regions, inputs, n)."""
        return self.blend(mixed, self.extreme(inputs, 1)[:, None])

    def mix(self, weights: Tensor, inputs: Tensor) -> Tensor:
        return self.sums(mix(weights, Scaled.from_log(inputs)).log(), inputs)

    def mix_products(self, weights: Tensor, children: Tensor) -> Tensor:
        left, right = self.extreme(children, 1)[:, None].chunk(2)
        return self.blend(mix_products(weights, Scaled.from_log(children)).log(), left + right)

    def chosen(self, weights: Tensor) -> Tensor:
        """The weight of the only child that counts."""
        return self.blend(weights.log(), weights.new_tensor(self.extreme is torch.amax).log())


@torch.no_grad()
def contamination(model: Circuit, x: Tensor, y: Tensor) -> Tensor:
    """(n,): an ε up to which class y provably leads, within 0.1% of the largest that the bound
    allows. It is 0 where y does not lead."""
    precise, shares = in_float64(model), []
    for rows, labels in zip(x.double().split(model.chunk), y.split(model.chunk), strict=True):
        high, proven = rows.new_zeros(len(rows)), rows.new_zeros(len(rows))
        low = high + LEAST_LOG_SHARE
        for _ in range(BISECTIONS):
            middle = (low + high) / 2
            least, most = (
                tainted(precise, rows, Taint(middle.exp(), own)) for own in (torch.amin, torch.amax)
            )
            rivals = most.scatter(0, labels[None], -torch.inf).amax(0)
            own = least.gather(0, labels[None])[0]
            leads = own - rivals > SPARE * (1 + own.abs())
            low, high = middle.where(leads, low), high.where(leads, middle)
            proven = middle.exp().where(leads, proven)
        shares.append(proven)
    return torch.cat(shares)


def tainted(model: Circuit, x: Tensor, taint: Taint) -> Tensor:
    """(classes, n): the least or the greatest log p(x, y). The class prior is a sum too."""
    match model:
        case Mixture():
            members = torch.stack([tainted(own, x, taint) for own in model.members], 1)
            return taint.sums(model.joined(members.unbind(1))[:, None], members)[:, 0]
        case HiddenChowLiuTree():
            return _hidden_tree(model, x, taint)
        case CutsetNetwork() | CategoryCutset():
            weights, counted, rest = model.weights_used(x)
            return (taint.chosen(weights.T).masked_fill(~counted.T, 0).sum(0) + rest)[None]
        case LayeredCircuit():
            roots, prior = _layered(model, x, taint), model.log_class_prior.softmax(0)
        case _:
            roots, prior = _roots(model, x, taint), model.get_submodule("prior")()
    return roots + taint.chosen(prior[:, None]) if model.classes > 1 else roots


def _roots(model: Circuit, x: Tensor, taint: Taint) -> Tensor:
    match model:
        case ClassSelective():
            return torch.cat([tainted(own, x, taint) for own in model.members])
        case Prototypes():
            units = torch.unflatten(model._leaf_log_values(x)[0], 0, (model.classes, -1))
            return taint.mix(model.shares()[:, None], units)[:, 0]
        case RatSpn():
            return _rat(model, x, taint)
        case PoonDomingos():
            return _poon_domingos(model, x, taint)
        case GraphCircuit():
            inputs = model._leaf_log_values(x).flatten(0, 1)
        case LogicalCircuit():
            inputs = model.inputs(x)
        case _:
            raise NotImplementedError(type(model).__name__)
    levels = model.levels
    roots = levels.upward(inputs, levels.terms()[0], altered=taint.sums)[levels.roots] * LN_2
    return with_zeros(roots) if model.rules_out else roots


def _rat(model: RatSpn, x: Tensor, taint: Taint) -> Tensor:
    values = model._leaf_log_values(x)
    for layer in model.inner:
        values = taint.mix_products(layer(), values)
    weights = model.roots().unflatten(1, (model.repetitions, -1)).transpose(0, 1)
    left, right = taint.extreme(values, 1).chunk(2)
    mixed = log_sum_exp(mix_products(weights, Scaled.from_log(values)).log(), 0)
    return taint.blend(mixed, taint.extreme(left + right, 0))


def _hidden_tree(model: HiddenChowLiuTree, x: Tensor, taint: Taint) -> Tensor:
    levels = list(model._leaf_log_values(x).split(model.level_sizes))
    for above, (weights, parents) in reversed(list(enumerate(model._links()))):
        levels[above] = levels[above].index_add(0, parents, taint.mix(weights, levels[above + 1]))
    return taint.mix(model.root()[None, None], levels[0])[0]


def _layered(model: LayeredCircuit, x: Tensor, taint: Taint) -> Tensor:
    values = model._leaf_log_values(x)
    for products, weights in zip(cast(list[Products], model.products), model.sums, strict=True):
        values = taint.mix(weights(), products.of_logs(values))
    inputs = model.top.of_logs(values).flatten(0, 1)
    return taint.mix(model.roots(), torch.unflatten(inputs, 0, (model.root_groups, -1))).flatten(
        0, 1
    )


def _poon_domingos(model: PoonDomingos, x: Tensor, taint: Taint) -> Tensor:
    regions = model._leaf_log_values(x)
    for level in model.levels:
        halves = level.get_buffer("halves")
        children = regions.index_select(0, halves.permute(2, 0, 1).flatten())
        by_cut = taint.mix_products(level.get_submodule("pairs")(), children)
        by_cut = torch.unflatten(by_cut, 0, halves.shape[:2])
        mixed = log_sum_exp(by_cut + level.get_submodule("cuts")().log().mT[..., None], 1)
        own = taint.blend(mixed, taint.extreme(by_cut, 1))
        regions = own if level is model.levels[-1] else torch.cat([regions, own])
    return regions[0]
