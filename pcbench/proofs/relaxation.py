"""An upper bound on a rival class's lead over a whole ball. docs/proofs.md has the derivation.

The true class lies above its tangent at an *anchor*, which is a separable function. That is pushed
into the leaves, each factor takes its own maximum, and one upward pass bounds the rival. The anchor
and the prices affect how tight the bound is, never whether it holds.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, cast

import torch
from torch import Tensor

from pcbench.circuits.composite import Composite
from pcbench.circuits.latent import LatentCircuit
from pcbench.models.base import Model
from pcbench.models.density import log_sum_exp, observe
from pcbench.proofs.ball import Ball, Prices
from pcbench.proofs.factors import BARRED, Factors, factors_of

LEAST_PRICE = 1e-6
PRICE_JUMP = 4  # the most by which one step multiplies a price


class Guess(NamedTuple):
    """All that is tuned, for each row."""

    anchor: Tensor  # (n, statistics)
    square_price: Tensor
    change_price: Tensor


class Bound(NamedTuple):
    lead: Tensor  # (n,)
    statistics: Tensor  # of the maximisers, averaged by the rivals' flows


def latent_parts(model: Model) -> list[LatentCircuit]:
    """The circuits that hold its leaves; none if it has another kind."""
    if isinstance(model, Composite):
        parts = list(map(latent_parts, model.members))
        return [part for own in parts for part in own] if all(parts) else []
    return [model] if isinstance(model, LatentCircuit) else []


def _upward(model: Model, leaf_log_values: Iterator[Tensor]) -> Tensor:
    """From those of each of its `latent_parts`."""
    if isinstance(model, Composite):
        return model.joined([_upward(member, leaf_log_values) for member in model.members])
    return cast(LatentCircuit, model).upward(next(leaf_log_values))


class Moved:
    """A circuit around the rows of a ball."""

    def __init__(self, model: Model, ball: Ball) -> None:
        self.model, self.ball, self.parts = model, ball, latent_parts(model)
        self.values = [part._leaf_log_values(ball.x) for part in self.parts]
        self.factors = [factors_of(part, ball) for part in self.parts]

    def changes(self, change: Callable[[Factors], Tensor]) -> list[Tensor]:
        return [sum(map(change, rest), change(first)) for first, *rest in self.factors]

    def logits(self, changes: Sequence[Tensor]) -> Tensor:
        """(n, classes), after these changes of the leaves' log values."""
        return _upward(self.model, map(torch.add, self.values, changes))

    def at(self, statistics: Tensor) -> Tensor:
        return self.logits(self.changes(lambda factors: factors.at(statistics)))

    def tangent(self, anchor: Tensor, y: Tensor | None) -> tuple[Tensor, Tensor]:
        """A separable function below log p(x, y): its value at the row, and its coefficients."""
        with torch.enable_grad():
            start = anchor.detach().requires_grad_()
            value = observe(self.at(start), y)
            (slopes,) = torch.autograd.grad(value.sum(), start)
        return value.detach() - (slopes * anchor).sum(1), slopes


class Relaxation:
    """`rivals` (n, classes) marks the classes whose joint lead is bounded."""

    together = True  # whether a row may have several
    priced = True  # whether it uses the guess's prices
    # Of a loss on the leads. Above 1, it asks for wide margins from units that are sharp.
    temperature = 1.0

    def __init__(self, model: Model) -> None:
        self.model = model

    def logits(self, x: Tensor) -> Tensor:
        logits: Tensor = self.model(x)
        return logits

    def first_guess(self, ball: Ball, y: Tensor, rivals: Tensor) -> Guess:
        """From the lead's own tangent at the row."""
        moved, start = Moved(self.model, ball), ball.no_move().requires_grad_()
        with torch.enable_grad():
            logits = moved.at(start)
            lead = _among(logits, rivals) - observe(logits, y)
            (slopes,) = torch.autograd.grad(lead.sum(), start)
        _, statistics, prices = ball.maximise(slopes)
        return Guess(statistics, *(price.clamp_min(LEAST_PRICE) for price in prices))

    def bound(self, ball: Ball, y: Tensor, rivals: Tensor, guess: Guess) -> Bound:
        moved = Moved(self.model, ball)
        floor, slopes = moved.tangent(guess.anchor, y)
        charges, refund = ball.charges(_prices(ball, guess))
        with torch.enable_grad():
            less = (slopes + charges).requires_grad_()
            ceiling = _among(moved.logits(moved.changes(lambda own: own.highest(less))), rivals)
            (gradient,) = torch.autograd.grad(ceiling.sum(), less)
        return Bound(ceiling.detach() + refund - floor, -gradient)

    def trainable(self, ball: Ball, y: Tensor, rivals: Tensor, guess: Guess) -> Tensor:
        """The same lead, with its gradient by the parameters while the flows stay as they are."""
        moved, anchor = Moved(self.model, ball), guess.anchor.detach().requires_grad_()
        at_anchor = moved.changes(lambda own: own.at(anchor))
        value = observe(moved.logits(at_anchor), y)
        slopes, *flows = torch.autograd.grad(value.sum(), [anchor, *at_anchor], retain_graph=True)
        charges, refund = ball.charges(_prices(ball, guess))
        less = (slopes + charges).requires_grad_()
        ceiling = _among(moved.logits(moved.changes(lambda own: own.highest(less))), rivals)
        (gradient,) = torch.autograd.grad(ceiling.sum(), less, retain_graph=True)
        # The slopes depend on the leaves, which matters as far as the anchor is off its best.
        offs = moved.changes(lambda own: own.at(-gradient - guess.anchor))
        drift = sum(
            ((off - off.detach()) * q).sum((0, 1)) for off, q in zip(offs, flows, strict=True)
        )
        return ceiling + refund - value + (slopes * guess.anchor).sum(1) - drift


def improved(guess: Guess, ball: Ball, found: Bound, rate: Tensor) -> Guess:
    """Move the anchor towards the maximisers, and the prices towards what keeps to the budgets."""
    _, squares, changes = ball.split(found.statistics)
    squared = ball.squared_length(squares) / ball.radius.clamp_min(1e-12) ** 2
    excess = squared.sqrt(), (changes.sum(1) + 0.2) / (ball.h + 0.2)
    prices = (
        (price * own.clamp(1 / PRICE_JUMP, PRICE_JUMP) ** rate.sqrt()).clamp_min(LEAST_PRICE)
        for price, own in zip(guess[1:], excess, strict=True)
    )
    return Guess(guess.anchor.lerp(found.statistics, rate[:, None]), *prices)


def _prices(ball: Ball, guess: Guess) -> Prices:
    return Prices(guess.square_price * ball.euclidean, guess.change_price)


def _among(logits: Tensor, classes: Tensor) -> Tensor:
    return log_sum_exp(logits.masked_fill(~classes, BARRED), 1)
