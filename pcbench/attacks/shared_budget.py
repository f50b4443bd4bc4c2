"""An adversary whose budget holds on average over the rows: a Wasserstein ball around the data."""

import torch
from torch import Tensor

from pcbench.attacks.projected import ProjectedDescent
from pcbench.attacks.rules import Ruled
from pcbench.data.dataset import Dataset
from pcbench.models.base import frozen
from pcbench.models.density import Density

BISECTIONS = 24


class SharedBudget(Ruled):
    """Each row is attacked with several multiples of the budget, up to `reach`. It gets the one
    that costs it most beyond a price, and the price keeps the mean multiple within 1."""

    def __init__(self, change: Ruled, h: int, move: ProjectedDescent | None, reach: int) -> None:
        super().__init__()
        self.change, self.h, self.move = change, h, move
        if move:
            self.multiples = [0.0, *(2.0**own for own in range(-1, reach.bit_length()))]
        else:
            self.multiples = [flips / h for flips in range(reach * h + 1)] if h else [0.0, 1.0]

    def confine(self, data: Dataset) -> None:
        for part in filter(None, (self.change, self.move)):
            part.confine(data)

    @torch.no_grad()
    def forward(self, model: Density, x: Tensor, eps: float, y: Tensor | None) -> Tensor:
        changed, made, points = x, 0, [x]
        with frozen(model):
            for multiple in self.multiples[1:]:
                if more := int(multiple * self.h + 1e-9) - made:
                    changed, made = self.change(model, changed, more, y), made + more
                points.append(
                    self.move(model, changed, multiple * eps, y) if self.move else changed
                )
            scores = torch.stack([model.log_prob(own, y) for own in points], 1)
        chosen = _cheapest(scores.nan_to_num(neginf=-1e9), x.new_tensor(self.multiples))
        return torch.stack(points, 1).take_along_dim(chosen[:, None, None], 1)[:, 0]


def _cheapest(scores: Tensor, multiples: Tensor) -> Tensor:
    """Each row's multiple. On few rows no price may use the budget up; then all get the same."""
    low, high = scores.new_zeros(()), (scores.amax() - scores.amin()) / multiples[1] + 1
    for _ in range(BISECTIONS):
        price = (low + high) / 2
        within = multiples[(scores + price * multiples).argmin(1)].mean() <= 1
        low, high = low.where(within, price), price.where(within, high)
    priced, even = (scores + high * multiples).argmin(1), (multiples - 1).abs().argmin()
    totals = (scores.gather(1, own[:, None]).sum() for own in (priced, even.expand_as(priced)))
    return priced.where(torch.lt(*totals), even)
