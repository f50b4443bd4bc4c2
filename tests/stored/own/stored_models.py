"""A user's classes, as the stored samples name them."""

import torch
from torch import nn


class Net(nn.Sequential):
    def __init__(self, variables, classes, width):
        super().__init__(nn.Linear(variables, width), nn.Tanh(), nn.Linear(width, classes))


class UnitGaussians(nn.Module):
    likelihood = True

    def __init__(self, variables, classes):
        super().__init__()
        self.means = nn.Parameter(torch.zeros(classes, variables))

    def forward(self, x):
        terms = torch.distributions.Normal(self.means, 1.0).log_prob(x[:, None])
        return terms.sum(2) - torch.tensor(len(self.means)).log()
