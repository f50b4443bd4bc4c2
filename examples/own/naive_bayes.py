"""A model of your own: a torch module from rows to one logit for each class."""

import torch
from torch import Tensor, nn


class NaiveBayes(nn.Module):
    likelihood = True  # the logits are log p(x, y), so the generative modes can train it
    marginalises = True  # it accepts NaN for a missing value
    binary = False  # it is for continuous data

    def __init__(self, variables: int, classes: int, min_deviation: float) -> None:
        super().__init__()
        self.min_deviation = min_deviation
        self.means = nn.Parameter(torch.zeros(classes, variables))
        self.log_spreads = nn.Parameter(torch.zeros(classes, variables))
        self.class_logits = nn.Parameter(torch.zeros(classes))

    def forward(self, x: Tensor) -> Tensor:
        deviations = self.min_deviation + self.log_spreads.exp()
        normal = torch.distributions.Normal(self.means, deviations, validate_args=False)
        terms: Tensor = normal.log_prob(x.nan_to_num()[:, None]) * ~x.isnan()[:, None]
        return terms.sum(2) + self.class_logits.log_softmax(0)
