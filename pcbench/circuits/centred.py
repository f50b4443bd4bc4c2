"""Gaussian leaves for rows in raw units, whose means may lie far from zero."""

import torch
from torch import Tensor

from pcbench.circuits.leaves import GaussianLeaves
from pcbench.circuits.mixed import MixedLeaves


class CentredLeaves(GaussianLeaves):
    """Each region has one variable, or none. Outside training it subtracts the mean before it
    squares: as a polynomial, a value a thousand deviations from zero would keep no digit."""

    def forward(self, x: Tensor, may_miss_values: bool) -> Tensor:
        if self.training:
            return super().forward(x, may_miss_values)
        values = torch.cat([x.T, torch.full_like(x.T[:1], torch.nan)])[self.slots]
        variances = self.variances()
        squares = (values.nan_to_num() - self.locations).square() / variances
        return -0.5 * (squares + (2 * torch.pi * variances).log()) * ~values.isnan()


class CentredMixedLeaves(MixedLeaves):
    gaussian = CentredLeaves
