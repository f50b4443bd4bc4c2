"""MADE (Germain et al., 2015): an MLP whose masks make it an exact autoregressive density."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from pcbench.circuits import start
from pcbench.circuits.leaves import BERNOULLI, Family
from pcbench.models.base import Rows
from pcbench.models.density import Density
from pcbench.models.precision import full_precision

MAX_LOG_VARIANCE = 20.0


class Made(Density):
    """p(x, y) = p(y) · Π p(x_i | x_1 … x_i−1, y), in the order of the columns.

    Each conditional is of the `family`, like a circuit's leaves. With `class_outputs`, the class
    also shifts each conditional directly, which lets the network start as naive Bayes.
    """

    cpu_chunk = 256

    def __init__(
        self,
        variables: int,
        classes: int,
        depth: int,
        width: int,
        family: Family = BERNOULLI,
        class_outputs: bool = False,
    ) -> None:
        super().__init__(variables, classes)
        self.binary, self.family = family == BERNOULLI, family
        # A unit's degree is the number of variables that it may see.
        hidden = torch.arange(width) * variables // width
        outputs = torch.arange(variables).repeat(1 if self.binary else 2)
        degrees = [torch.arange(variables) + 1, *[hidden] * depth, outputs]
        self.layers = nn.ModuleList(_Masked(*pair) for pair in pairwise(degrees))
        self.class_shifts = nn.Parameter(0.1 * torch.randn(classes, width))
        self.class_logits = nn.Parameter(torch.zeros(classes))
        self.class_outputs = class_outputs
        if class_outputs:
            self.output_shifts = nn.Parameter(torch.zeros(classes, len(outputs)))

    def count_parameters(self) -> int:
        masks = (layer.mask for layer in self.layers if isinstance(layer, _Masked))
        return super().count_parameters() - sum(int((mask == 0).sum()) for mask in masks)

    @torch.no_grad()
    def become_naive_bayes(self, x: Tensor, y: Tensor | None) -> bool:
        if y is None or not self.class_outputs:
            return False
        self.class_logits.copy_(start.log_frequencies(y, self.classes))
        for parameter in self.layers[-1].parameters():
            parameter.zero_()
        for label, shifts in enumerate(self.output_shifts):
            if self.binary:
                shifts.copy_(start.bit_frequencies(x[y == label]).logit())
            else:
                means, variances = start.moments(x[y == label])
                excess = start.log_excess(variances, self._floor(variances))
                shifts.copy_(torch.cat([means, excess]))
        return True

    @torch.no_grad()
    def sample(
        self, n: int, y: Rows | None = None, generator: torch.Generator | None = None
    ) -> Tensor:
        """n rows drawn from p(x), or from p(x | y), in one pass for each variable."""
        x = self.class_logits.new_zeros(n, self.variables)
        if y is None:
            y = self.class_logits.softmax(0).expand(n, -1).multinomial(1, generator=generator)[:, 0]
        labels = self._as_labels(y, x)
        with full_precision(x.device):
            for variable in range(self.variables):
                outputs = self._conditionals(x, labels[:, None])[:, 0, variable :: self.variables]
                if self.binary:
                    x[:, variable] = torch.bernoulli(outputs[:, 0].sigmoid(), generator=generator)
                else:
                    deviation = self._variance(outputs[:, 1], variable).sqrt()
                    x[:, variable] = torch.normal(outputs[:, 0], deviation, generator=generator)
        return self._possible(x)

    def _log_joint(self, x: Tensor) -> Tensor:
        return self._scores(x, torch.arange(self.classes, device=x.device)[None])

    def _log_prob(self, x: Tensor, y: Tensor | None) -> Tensor:
        return super()._log_prob(x, y) if y is None else self._scores(x, y[:, None])[:, 0]

    def _scores(self, x: Tensor, y: Tensor) -> Tensor:
        """log p(x, y) for several classes y (n or 1, m) of each row: (n, m)."""
        outputs, values = self._conditionals(x, y), x[:, None]
        if self.binary:
            terms = functional.logsigmoid((2 * values - 1) * outputs)
        else:
            mean, log_excess = outputs.chunk(2, 2)
            variance = self._variance(log_excess)
            terms = -0.5 * ((values - mean).square() / variance + (2 * torch.pi * variance).log())
        return terms.sum(2) + self.class_logits.log_softmax(0)[y]

    def _conditionals(self, x: Tensor, y: Tensor) -> Tensor:
        first, *others = self.layers
        values: Tensor = first(x)[:, None] + functional.embedding(y, self.class_shifts)
        for layer in others:
            values = layer(values.relu())
        if self.class_outputs:
            values = values + functional.embedding(y, self.output_shifts)
        return values

    def _variance(self, log_excess: Tensor, variable: int | slice = slice(None)) -> Tensor:
        return self._floor(log_excess)[variable] + log_excess.clamp_max(MAX_LOG_VARIANCE).exp()

    def _floor(self, like: Tensor) -> Tensor:
        """(variables,)."""
        return like.new_tensor(self.family["min_variance"]).expand(self.variables)


class _Masked(nn.Linear):
    """An output reads only the inputs whose degree is at most its own."""

    mask: Tensor

    def __init__(self, inputs: Tensor, outputs: Tensor) -> None:
        super().__init__(len(inputs), len(outputs))
        self.register_buffer("mask", (outputs[:, None] >= inputs).float(), persistent=False)

    def forward(self, input: Tensor) -> Tensor:
        return functional.linear(input, self.weight * self.mask, self.bias)
