"""The queries that every smooth, decomposable circuit answers exactly."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from pcbench.model import Model, Rows

ACCELERATOR_CHUNK = 2048
VALUE_LIMIT = 1e12  # beyond it, a square over a small variance leaves the range of float32


class Circuit(Model):
    """A distribution p(x, y). Without labels there is a single class.

    In every query, x is (n, variables) and NaN marks a missing value. Where a query takes class
    indices y of shape (n,), it treats them as observed; otherwise the class is summed out.
    Subclasses answer for one chunk of checked rows at a time.
    """

    binary = True
    cpu_chunk = 128  # rows in a pass: few enough for the cache

    @abstractmethod
    def _log_joint(self, x: Tensor) -> Tensor: ...

    @abstractmethod
    def _flip_log_ratios(self, x: Tensor, y: Tensor | None) -> Tensor: ...

    @abstractmethod
    def _means(self, x: Tensor, y: Tensor | None) -> Tensor:
        """Shaped like x; only the places where x is missing are read."""

    @abstractmethod
    def _draw(self, x: Tensor, y: Tensor | None, generator: torch.Generator | None) -> Tensor:
        """Shaped like x; only the places where x is missing are read."""

    def as_rows(self, x: Rows) -> Tensor:
        rows = super().as_rows(x)
        if self.binary and not ((rows == 0) | (rows == 1) | rows.isnan()).all():
            raise ValueError("This circuit is over binary variables: use 0, 1 or NaN (missing).")
        if not self.binary and (rows.abs() > VALUE_LIMIT).any():
            raise ValueError(f"Values must be within ±{VALUE_LIMIT:g}, or NaN (missing).")
        return rows

    def forward(self, x: Rows) -> Tensor:
        """log p(x, y) for every class: (n, classes)."""
        return self._chunked(lambda rows, _: self._log_joint(rows), x, None)

    def log_prob(self, x: Rows, y: Rows | None = None) -> Tensor:
        """log p(x), or log p(x, y): (n,)."""
        return self._chunked(lambda rows, labels: observe(self._log_joint(rows), labels), x, y)

    def conditional_log_prob(self, x: Rows, query: Rows) -> Tensor:
        """log p(x[query] | x[~query]): (n,). `query` is boolean, (variables,) or like x."""
        rows = self.as_rows(x)
        mask = torch.as_tensor(query, device=rows.device)
        if mask.dtype != torch.bool or mask.shape not in (rows.shape, rows.shape[1:]):
            raise ValueError("query must be a boolean mask, shaped like x or like one row of it.")
        return self.log_prob(rows) - self.log_prob(rows.masked_fill(mask, torch.nan))

    @torch.no_grad()
    def flip_log_ratios(self, x: Rows, y: Rows | None = None) -> Tensor:
        """How flipping each bit would change `log_prob(x, y)`: (n, variables); 0 if missing."""
        if not self.binary:
            raise ValueError("Only a circuit over binary variables has bits to flip.")
        return self._chunked(self._flip_log_ratios, x, y)

    def expectation(self, x: Rows, y: Rows | None = None) -> Tensor:
        """x with each missing value replaced by its mean given the observed ones."""
        return self._filled(self._means, x, y)

    def complete(self, x: Rows, y: Rows | None = None) -> Tensor:
        """x with each missing bit set to its likelier value, and each missing real to its mean."""
        means = self.expectation(x, y)
        return means.round() if self.binary else means

    def sample(
        self, n: int, y: Rows | None = None, generator: torch.Generator | None = None
    ) -> Tensor:
        """n rows drawn from p(x), or from p(x | y)."""
        return self.sample_missing(torch.full((n, self.variables), torch.nan), y, generator)

    def sample_missing(
        self, x: Rows, y: Rows | None = None, generator: torch.Generator | None = None
    ) -> Tensor:
        """x with its missing values drawn jointly, given the observed ones."""
        return self._filled(partial(self._draw, generator=generator), x, y)

    @torch.no_grad()
    def _filled(
        self, fill: Callable[[Tensor, Tensor | None], Tensor], x: Rows, y: Rows | None
    ) -> Tensor:
        rows = self.as_rows(x)
        return torch.where(rows.isnan(), self._chunked(fill, rows, y), rows)

    def _chunked(
        self, query: Callable[[Tensor, Tensor | None], Tensor], x: Rows, y: Rows | None
    ) -> Tensor:
        rows = self.as_rows(x)
        size = self.cpu_chunk if rows.is_cpu else ACCELERATOR_CHUNK
        if y is None:
            return torch.cat([query(chunk, None) for chunk in rows.split(size)])
        labels = self._as_labels(y, len(rows))
        return torch.cat(list(map(query, rows.split(size), labels.split(size))))

    def _as_labels(self, y: Rows, n: int) -> Tensor:
        labels = torch.as_tensor(y, device=self.device)
        if (
            labels.shape != (n,)
            or labels.is_floating_point()
            or ((labels < 0) | (labels >= self.classes)).any()
        ):
            raise ValueError(f"y must hold {n} class indices from 0 to {self.classes - 1}.")
        return labels.long()


def choose(weights: Tensor, generator: torch.Generator | None) -> Tensor:
    """Draw an index of the last axis, in proportion to its weight."""
    drawn = torch.multinomial(weights.flatten(0, -2), 1, generator=generator)
    return drawn.view(weights.shape[:-1])


def observe(log_joint: Tensor, y: Tensor | None) -> Tensor:
    """log p(x, y) for the given classes, or log p(x) without any."""
    return log_sum_exp(log_joint, 1) if y is None else log_joint.gather(1, y[:, None])[:, 0]


def log_sum_exp(log_values: Tensor, dim: int) -> Tensor:
    """Like torch's, but its gradient still sums to one when the values are huge."""
    peak = log_values.detach().amax(dim, keepdim=True)
    return (log_values - peak).exp().sum(dim).log() + peak.squeeze(dim)
