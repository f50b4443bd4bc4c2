"""The queries that every smooth, decomposable circuit answers exactly."""

from abc import abstractmethod
from collections.abc import Callable

import torch
from torch import Tensor

from pcbench.circuits.leaves import BernoulliLeaves, Leaves
from pcbench.model import Model, Rows, frozen

# Rows per pass: few enough for a CPU's cache, or enough to fill an accelerator.
CPU_CHUNK = 128
ACCELERATOR_CHUNK = 2048


class Circuit(Model):
    """A distribution p(x, y). Without labels there is a single class.

    In every query, x is (n, variables) and NaN marks a missing value. Where a query takes class
    indices y of shape (n,), it treats them as observed; otherwise the class is summed out.
    """

    leaves: Leaves

    @abstractmethod
    def upward(self, leaf_log_values: Tensor) -> Tensor:
        """log p(x, y) as (n, classes), from the leaves' (regions, units, n)."""

    @abstractmethod
    def draw_leaves(
        self, leaf_log_values: Tensor, y: Tensor, generator: torch.Generator | None
    ) -> tuple[Tensor, Tensor]:
        """Sample the sums' choices given the evidence; return the leaf regions and units reached.

        Both are (n, m), and each row's m regions cover every variable once.
        """

    def count_parameters(self) -> int:
        return super().count_parameters() - self.leaves.padding_parameters()

    def forward(self, x: Rows) -> Tensor:
        """log p(x, y) for every class: (n, classes)."""
        return self._chunked(lambda rows, _: self.upward(self.leaves(rows)), x, None)

    def log_prob(self, x: Rows, y: Rows | None = None) -> Tensor:
        """log p(x), or log p(x, y): (n,)."""
        return self._chunked(
            lambda rows, labels: _observe(self.upward(self.leaves(rows)), labels), x, y
        )

    def conditional_log_prob(self, x: Rows, query: Rows) -> Tensor:
        """log p(x[query] | x[~query]): (n,). `query` is boolean, (variables,) or like x."""
        rows = self.as_rows(x)
        mask = torch.as_tensor(query, device=rows.device)
        if mask.dtype != torch.bool or mask.shape not in (rows.shape, rows.shape[1:]):
            raise ValueError("query must be a boolean mask, shaped like x or like one row of it.")
        return self.log_prob(rows) - self.log_prob(rows.masked_fill(mask, torch.nan))

    def flip_log_ratios(self, x: Rows, y: Rows | None = None) -> Tensor:
        """How flipping each single bit would change `log_prob(x, y)`: (n, variables)."""
        leaves = self.leaves
        if not isinstance(leaves, BernoulliLeaves):
            raise ValueError("Only a circuit over binary variables has bits to flip.")

        def log_ratios(rows: Tensor, labels: Tensor | None) -> Tensor:
            return leaves.flip_ratios(rows, self._flows(rows, labels)).log()

        return self._chunked(log_ratios, x, y)

    @torch.no_grad()
    def expectation(self, x: Rows, y: Rows | None = None) -> Tensor:
        """x with each missing value replaced by its mean given the observed ones."""
        means = self.leaves.means().mT[:, :, None]

        def fill(rows: Tensor, labels: Tensor | None) -> Tensor:
            expected = self.leaves.weigh(means, self._flows(rows, labels))[0]
            return torch.where(rows.isnan(), expected, rows)

        return self._chunked(fill, x, y)

    def complete(self, x: Rows, y: Rows | None = None) -> Tensor:
        """x with each missing bit set to its likelier value, and each missing real to its mean."""
        return self.leaves.point_estimate(self.expectation(x, y))

    def sample(
        self, n: int, y: Rows | None = None, generator: torch.Generator | None = None
    ) -> Tensor:
        """n rows drawn from p(x), or from p(x | y)."""
        return self.sample_missing(torch.full((n, self.variables), torch.nan), y, generator)

    @torch.no_grad()
    def sample_missing(
        self, x: Rows, y: Rows | None = None, generator: torch.Generator | None = None
    ) -> Tensor:
        """x with its missing values drawn jointly, given the observed ones."""

        def fill(rows: Tensor, labels: Tensor | None) -> Tensor:
            log_values = self.leaves(rows)
            if labels is None:
                labels = choose(self.upward(log_values).softmax(1), generator)
            region, unit = self.draw_leaves(log_values, labels, generator)
            drawn = rows.new_empty(len(rows), self.variables + 1).scatter_(
                1,
                self.leaves.slots[region].flatten(1),
                self.leaves.draw(region, unit, generator).flatten(1),
            )
            return torch.where(rows.isnan(), drawn[:, :-1], rows)

        return self._chunked(fill, x, y)

    def _flows(self, x: Tensor, y: Tensor | None) -> Tensor:
        """The derivative of `log_prob` by each leaf unit's log value: (regions, units, n)."""
        with frozen(self), torch.inference_mode(False), torch.enable_grad():
            log_values = self.leaves(x.detach()).requires_grad_()
            # Autograd refuses to save labels that were made in inference mode.
            log_prob = _observe(self.upward(log_values), None if y is None else y.clone())
            flows: Tensor = torch.autograd.grad(log_prob.sum(), log_values)[0]
        return flows

    def _chunked(
        self, query: Callable[[Tensor, Tensor | None], Tensor], x: Rows, y: Rows | None
    ) -> Tensor:
        rows = self.as_rows(x)
        self.leaves.check_support(rows)
        size = CPU_CHUNK if rows.is_cpu else ACCELERATOR_CHUNK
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


def _observe(log_joint: Tensor, y: Tensor | None) -> Tensor:
    return log_sum_exp(log_joint, 1) if y is None else log_joint.gather(1, y[:, None])[:, 0]


def log_sum_exp(log_values: Tensor, dim: int) -> Tensor:
    """Like torch's, but its gradient still sums to one when the values are huge."""
    peak = log_values.detach().amax(dim, keepdim=True)
    return (log_values - peak).exp().sum(dim).log() + peak.squeeze(dim)
