"""Models with an exact likelihood: circuits, and autoregressive networks."""

import math
from abc import abstractmethod
from collections.abc import Callable

import torch
from torch import Tensor

from pcbench.models.base import Model, Rows
from pcbench.models.precision import full_precision

VALUE_LIMIT = 1e12  # beyond it, a square over a small variance leaves the range of float32
LOWEST = -1e38  # where all values are −inf, their peak must be finite
LOG2_E = 1 / math.log(2)

Query = Callable[[Tensor, Tensor | None], Tensor]


class Density(Model):
    """A distribution p(x, y). Without labels there is a single class.

    In every query, x is (n, variables). Where a query takes class indices y of shape (n,), it
    treats them as observed; otherwise the class is summed out.
    Subclasses answer for one chunk of checked rows at a time.
    """

    binary = True
    rules_out = False  # whether a row may have the probability 0

    @abstractmethod
    def _log_joint(self, x: Tensor) -> Tensor:
        """(n, classes)."""

    def _log_prob(self, x: Tensor, y: Tensor | None) -> Tensor:
        return observe(self._log_joint(x), y)

    def _flip_log_ratios(self, x: Tensor, y: Tensor | None) -> Tensor:
        """By scoring each neighbour. A circuit knows a far quicker way."""
        flips = torch.eye(self.variables, dtype=x.dtype, device=x.device)
        ratios = -self._log_prob(x, y)[:, None].repeat(1, self.variables)
        size = max(1, self.chunk // 16)
        for start in range(0, len(x), size):
            rows = slice(start, start + size)
            labels = None if y is None else y[rows].repeat_interleave(self.variables)
            scores = self.log_prob((x[rows, None] - flips).abs_().flatten(0, 1), labels)
            ratios[rows] += scores.view(-1, self.variables)
        return ratios.masked_fill_(x.isnan(), 0)

    def check(self, rows: Tensor) -> None:
        super().check(rows)
        if self.binary and (rows * (rows - 1)).nan_to_num_().any():
            raise ValueError("This model is over binary variables: use 0, 1 or NaN (missing).")
        if not self.binary and (rows.abs() > VALUE_LIMIT).any():
            raise ValueError(f"Values must be within ±{VALUE_LIMIT:g}, or NaN (missing).")

    def forward(self, x: Rows) -> Tensor:
        """log p(x, y) for every class: (n, classes)."""
        return self._chunked(lambda rows, _: self._log_joint(rows), x, None)

    def log_prob(self, x: Rows, y: Rows | None = None) -> Tensor:
        """log p(x), or log p(x, y): (n,)."""
        return self._chunked(self._log_prob, x, y)

    def objective(self, x: Tensor, y: Tensor | None) -> Tensor:
        """What training on the likelihood raises: (n,)."""
        return self.log_prob(x, y)

    @torch.no_grad()
    def flip_log_ratios(self, x: Rows, y: Rows | None = None) -> Tensor:
        """How flipping each bit would change `log_prob(x, y)`: (n, variables); 0 if missing."""
        if not self.binary:
            raise ValueError("Only a model over binary variables has bits to flip.")
        return self.change_log_ratios(x, y)

    @torch.no_grad()
    def change_log_ratios(self, x: Rows, y: Rows | None = None) -> Tensor:
        """The same for each of `changes`: (n, changes); 0 for those that change nothing."""
        if not (self.binary or self.column_levels):
            raise ValueError("This model has no bits or categories to change.")
        return self._chunked(self._flip_log_ratios, x, y)

    @torch.no_grad()
    def flipped_logits(self, x: Tensor) -> Tensor:
        """log p(x, y) after each change in turn: (n, changes, classes)."""
        logits: Tensor = self(x)
        classes = torch.arange(self.classes, device=x.device)[:, None].expand(-1, len(x))
        return logits[:, None] + torch.stack([self.change_log_ratios(x, y) for y in classes], 2)

    def flip_walk(self, x: Tensor, y: Tensor | None) -> "FlipWalk":
        return FlipWalk(self, x, y)

    def _chunked(self, query: Query, x: Rows, y: Rows | None) -> Tensor:
        rows = self.as_rows(x)
        chunks = rows.split(self.chunk)
        labels = [None] * len(chunks) if y is None else self._as_labels(y, rows).split(self.chunk)
        with full_precision(rows.device):
            return torch.cat(list(map(query, chunks, labels)))

    def _possible(self, made: Tensor) -> Tensor:
        """With whole numbers rounded into their training range, which a Gaussian ignores."""
        about, made = self.preprocessing, made.clone()
        for place, least, most in about.whole_ranges:
            shift, scale = about.shift[place], about.scale[place]
            raw = made[:, place].double() * scale + shift
            made[:, place] = (raw.round().clamp(least, most) - shift) / scale
        return made

    def _as_labels(self, y: Rows, rows: Tensor) -> Tensor:
        labels = torch.as_tensor(y, device=rows.device)
        if (
            labels.shape != rows.shape[:1]
            or labels.is_floating_point()
            or (self.inspects(rows) and ((labels < 0) | (labels >= self.classes)).any())
        ):
            raise ValueError(f"y must hold {len(rows)} class indices from 0 to {self.classes - 1}.")
        return labels.long()


class FlipWalk:
    """One chunk of rows of a frozen model, which a search changes one step at a time."""

    def __init__(self, model: Density, x: Tensor, y: Tensor | None) -> None:
        self.model, self.x, self.y = model, x.detach().clone(), y

    def log_ratios(self) -> Tensor:
        return self.model.change_log_ratios(self.x, self.y)

    def flip(self, change: Tensor, wanted: Tensor) -> None:
        """Both are (n, 1)."""
        self.model.changes.apply_(self.x, change, wanted)


def observe(log_joint: Tensor, y: Tensor | None) -> Tensor:
    """log p(x, y) for the given classes, or log p(x) without any."""
    return log_sum_exp(log_joint, 1) if y is None else log_joint.gather(1, y[:, None])[:, 0]


def log_sum_exp(log_values: Tensor, dim: int) -> Tensor:
    """Like torch's, but its gradient still sums to one when the values are huge."""
    if log_values.shape[dim] == 1:
        return log_values.squeeze(dim)
    peak = log_values.detach().amax(dim, keepdim=True).clamp_min_(LOWEST)
    return fast_exp(log_values - peak).sum(dim).log() + peak.squeeze(dim)


def fast_exp(values: Tensor) -> Tensor:
    """On the CPU, torch's exp2 is four times faster than its exp, and sixty times where the
    result underflows."""
    return (values * LOG2_E).exp2_()
