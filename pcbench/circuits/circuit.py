"""The queries that every smooth, decomposable circuit answers exactly."""

import math
from abc import abstractmethod
from contextlib import ExitStack
from functools import partial
from typing import Literal

import torch
from torch import Tensor

from pcbench.circuits.layer import Layer
from pcbench.models.base import Rows, frozen
from pcbench.models.density import Density, Query


class Circuit(Density):
    """In every query, NaN marks a missing value, which is marginalised."""

    marginalises = True
    # How the least likely point within h flips is found: by `worst_points`; by `tangent`, where
    # log p is convex in the relaxed bits; by `worst_points` for one class at a time, and else by
    # `bounded`; or by `bounded` alone.
    worst_case_by: Literal["exact search", "convexity", "class", "parts"] | None = None

    @abstractmethod
    def _means(self, x: Tensor, y: Tensor | None) -> Tensor:
        """Shaped like x; only the places where x is missing are read. With `column_levels`, a
        column for each of `changes` follows: the probability of that word, or of a 1."""

    @abstractmethod
    def _draw(self, x: Tensor, y: Tensor | None, generator: torch.Generator | None) -> Tensor:
        """Shaped like x; only the places where x is missing are read."""

    def worst_points(
        self, x: Rows, h: int, y: Tensor | None = None, allowed: Tensor | None = None
    ) -> Tensor:
        """For each row, the point with the least `log_prob(x, y)` within h flips of the
        `allowed` bits, exactly."""
        raise NotImplementedError

    def bounded(self, x: Tensor, h: int, allowed: Tensor | None) -> tuple[list[Tensor], Tensor]:
        """Some unlikely points within h flips, and a bound below each class's log p(x, y) there:
        (n, classes)."""
        with frozen(self), self.vetted(x):
            points = self.worst_points(x, h, None, allowed)
        return [points], self(points)

    def least_priced(self, x: Tensor, price: float, allowed: Tensor | None) -> Tensor:
        """(n, classes): a bound below log p(x, y) plus `price` for each flip, over all points."""
        raise NotImplementedError

    def roundings(self) -> float:
        """How many errors of float32 may add up between a leaf and a root."""
        return math.sqrt(self.variables)

    def tangent(self, x: Tensor, y: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """`log_prob` and its gradient, for bits relaxed to real values: (n,), (n, variables)."""
        raise NotImplementedError

    def conditional_log_prob(self, x: Rows, query: Rows) -> Tensor:
        """log p(x[query] | x[~query]): (n,). `query` is boolean, (variables,) or like x."""
        rows = self.as_rows(x)
        mask = torch.as_tensor(query, device=rows.device)
        if mask.dtype != torch.bool or mask.shape not in (rows.shape, rows.shape[1:]):
            raise ValueError("query must be a boolean mask, shaped like x or like one row of it.")
        parts = zip(rows.split(self.chunk), mask.expand_as(rows).split(self.chunk), strict=True)
        return torch.cat(
            [self.log_prob(own) - self.log_prob(own.masked_fill(q, torch.nan)) for own, q in parts]
        )

    def expectation(self, x: Rows, y: Rows | None = None) -> Tensor:
        """x with each missing value replaced by its mean given the observed ones. A category has
        no mean, and gets its likeliest word."""

        def means(rows: Tensor, y: Tensor | None) -> Tensor:
            own, shares = self._means(rows, y).tensor_split([self.variables], 1)
            return self.changes.likeliest(own, shares) if self.column_levels else own

        return self._filled(means, x, y)

    def complete(self, x: Rows, y: Rows | None = None) -> Tensor:
        """x with each missing bit set to its likelier value, and each missing number to its mean,
        or to the nearest whole number in the training range."""
        means = self._possible_in_gaps(x, self.expectation(x, y))
        if self.column_levels:
            return means.where(self.changes.levels == 0, means.round())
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
        drawn = self._filled(partial(self._draw, generator=generator), x, y)
        return self._possible_in_gaps(x, drawn)

    def _possible_in_gaps(self, x: Rows, filled: Tensor) -> Tensor:
        if not self.preprocessing.whole_ranges:
            return filled
        return self._possible(filled).where(self.as_rows(x).isnan(), filled)

    @torch.no_grad()
    def _filled(self, fill: Query, x: Rows, y: Rows | None) -> Tensor:
        return self._chunked(lambda rows, y: torch.where(rows.isnan(), fill(rows, y), rows), x, y)

    def _chunked(self, query: Query, x: Rows, y: Rows | None) -> Tensor:
        with ExitStack() as stack:
            # Otherwise each chunk would derive the weights, and differentiate them, anew.
            if self.training and torch.is_grad_enabled():
                for layer in self.modules():
                    if isinstance(layer, Layer):
                        stack.enter_context(layer.pinned(layer.terms()))
            return super()._chunked(query, x, y)


def choose(weights: Tensor, generator: torch.Generator | None) -> Tensor:
    """Draw an index of the last axis, in proportion to its weight."""
    drawn = torch.multinomial(weights.flatten(0, -2), 1, generator=generator)
    return drawn.view(weights.shape[:-1])
