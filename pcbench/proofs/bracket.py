"""For each row, a proven radius beside the closest point found."""

from dataclasses import dataclass

import torch
from torch import Tensor

from pcbench.attacks.norm_bounded import Verified
from pcbench.attacks.rules import Rules
from pcbench.attacks.threat import margin
from pcbench.circuits.circuit import Circuit
from pcbench.errors import NumericalError
from pcbench.models.base import Model, frozen
from pcbench.models.precision import in_float64
from pcbench.proofs import enumeration
from pcbench.proofs.ball import Ball
from pcbench.proofs.flat import relaxation_of
from pcbench.proofs.radius import proven_radius
from pcbench.proofs.relaxation import latent_parts
from pcbench.proofs.rounding import Rounding

NO_PROOF = (
    "Only a circuit has a proof. Of an estimator, pass its model_. For a network, "
    "pcbench.closest_adversarial finds points."
)
ELEMENTS = 2**20  # factors in one pass
MOST_ROWS = 256


@dataclass(frozen=True)
class Proof:
    """For each row, radius ≤ the least distance to another prediction ≤ distance."""

    radius: Tensor  # (n,), float64
    distance: Tensor  # (n,), float64: that of x_adv; infinite where no point was found
    x_adv: Tensor  # (n, variables)


class Prover:
    """`y` is always the class that the model predicts."""

    def __init__(self, model: Model, rules: Rules, passes: int, budget: float = 0) -> None:
        if not isinstance(model, Circuit):
            raise ValueError(NO_PROOF)
        self.model, self.rules, self.passes, self.budget = model, rules, passes, budget
        self.precise = in_float64(model)
        self.rounding = Rounding(self.precise)

    @torch.no_grad()
    def numbers(
        self, x: Tensor, y: Tensor, found: Verified, bounds: Tensor | None, norm: float, h: int
    ) -> Proof:
        """How far the numbers can move, beside up to h changes."""
        distance = found.distance.double()
        radius = self.relaxed(Ball.around(x.double(), self.rules, bounds, norm), y, h, distance)
        return _checked(Proof(radius, distance, found.x_adv))

    @torch.no_grad()
    def changes(self, x: Tensor, y: Tensor, limit: int) -> Proof:
        """How many bits and categories can change. Exact if at most `limit` points lie one change
        short of the answer."""
        changes, ball = self.rules.changes, Ball.around(x.double(), self.rules, None, 0)
        with frozen(self.model):
            points = enumeration.greedily(self.model, x, y, self.rules.allowed, changes)
            fooled = self.model(points).argmax(1) != y
        distance = enumeration.count_changes(x, points).double().masked_fill(~fooled, torch.inf)
        proof = _checked(
            Proof(self.relaxed(ball, y, None, distance).clamp_min(1), distance, points)
        )
        for row in (proof.radius < distance).nonzero()[:, 0].tolist():
            self._enumerate(proof, row, ball.x[row, None], y[row], ball.allowed[row], limit)
        return proof

    def relaxed(self, ball: Ball, y: Tensor, h: int | None, found: Tensor) -> Tensor:
        """The radius that the bound proves, as in `proven_radius`; 0 where there is no bound."""
        radius = torch.zeros_like(found)
        if not (parts := latent_parts(self.precise)):
            return radius
        relaxation = relaxation_of(self.precise, ball)
        factors = sum(own.numel() for part in parts for own in part.leaves.parameters())
        size = min(MOST_ROWS, max(16, ELEMENTS // factors)) if relaxation.priced else MOST_ROWS
        logits = self.precise(ball.x)
        # A row whose class rounding decides has no radius.
        (clear,) = ((margin(logits, y) > 0) & (found > 0)).nonzero(as_tuple=True)
        for rows in clear.split(size) if len(clear) else ():
            arguments = ball[rows], logits[rows], h, found[rows], self.passes, self.budget
            radius[rows] = proven_radius(relaxation, self.rounding, *arguments)
        return radius

    def _enumerate(
        self, proof: Proof, row: int, x: Tensor, y: Tensor, allowed: Tensor, limit: int
    ) -> None:
        """Close one row's bracket in place, a number of changes at a time."""
        changes = self.rules.changes
        spare = self.rounding.of_a_lead(Ball.around(x, self.rules, None, 0).within(0, 0))
        while proof.radius[row] < proof.distance[row]:
            k = int(proof.radius[row])
            if not enumeration.count_points(allowed, changes, k):
                proof.radius[row] = torch.inf
                return
            if enumeration.count_points(allowed, changes, k - 1) > limit:
                return
            clear = True
            for lead, point in enumeration.least_leads(self.precise, x, y, allowed, changes, k):
                if lead > spare:
                    continue
                clear = False
                if self.model(point).argmax(1) != y:
                    proof.distance[row], proof.x_adv[row] = k, point[0]
                    return
            if not clear:
                return  # a tie, which rounding decides
            proof.radius[row] += 1


def _checked(proof: Proof) -> Proof:
    if (wrong := ~(proof.radius <= proof.distance)).any():
        radius, distance = (float(own[wrong][0]) for own in (proof.radius, proof.distance))
        raise NumericalError(
            f"A proof contradicts a point that was found: the radius is {radius:g}, but another "
            f"prediction lies at {distance:g}. That is a fault in pcbench; please report it."
        )
    return proof
