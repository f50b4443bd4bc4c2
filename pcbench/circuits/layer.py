"""The base of every layer that holds parameters."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Self

import torch
from torch import Tensor, nn

Terms = tuple[Tensor, ...]


class Layer(nn.Module, ABC):
    """Unconstrained parameters, and the *terms* derived from them that a forward pass uses.

    The gradient of the log-likelihood with respect to the terms gives EM's expected counts.
    """

    def __init__(self) -> None:
        super().__init__()
        self._pinned: Terms | None = None
        self._cache: dict[str, tuple[object, Terms]] = {}

    @abstractmethod
    def derive_terms(self) -> Terms: ...

    @abstractmethod
    def unit_flows(self, gradients: Terms) -> Tensor:
        """The summed flow behind each distribution of the layer, shaped to broadcast."""

    @abstractmethod
    def maximise(self, gradients: Terms, step: Tensor, pseudocount: float) -> None:
        """Move each distribution's mean parameters by its `step` towards the M-step's."""

    def terms(self) -> Terms:
        return self._pinned if self.training and self._pinned else self.reuse(self.derive_terms)

    def reuse(self, derive: Callable[[], Terms]) -> Terms:
        """`derive()`, cached in eval mode until a parameter changes, unless gradients need it."""
        if self.training or (
            torch.is_grad_enabled() and any(p.requires_grad for p in self.parameters())
        ):
            return derive()
        stamp = [(p._version, p.data_ptr(), p.dtype, p.device) for p in self.parameters()]
        entry = self._cache.get(derive.__name__)
        if entry is None or entry[0] != stamp:
            # Tensors made in inference mode could not take part in a later attack's gradients.
            with torch.inference_mode(False), torch.no_grad():
                entry = self._cache[derive.__name__] = (stamp, derive())
        return entry[1]

    def train(self, mode: bool = True) -> Self:
        self._cache.clear()
        return super().train(mode)

    @contextmanager
    def pinned(self, terms: Terms) -> Iterator[Terms]:
        """While open, passes in training mode use these terms."""
        outer, self._pinned = self._pinned, terms
        try:
            yield terms
        finally:
            self._pinned = outer

    @torch.no_grad()
    def counters(self) -> Terms:
        """The terms, cut off from the parameters: once pinned, gradients end in their `.grad`."""
        return tuple(term.detach().requires_grad_() for term in self.derive_terms())
