"""The nodes from which any circuit can be written down. See docs/own_circuits.md.

Variables count from 0. A node may have several parents, which then share its parameters.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

__all__ = ["Bernoulli", "Categorical", "Gaussian", "Indicator", "Leaf", "Product", "Sum"]


@dataclass(eq=False, repr=False, slots=True)
class Node:
    name: str = field(default="", kw_only=True)  # what an error calls it

    def __repr__(self) -> str:
        kind = type(self).__name__
        return self.name or f"{'an' if kind[0] in 'AEIOU' else 'a'} {kind}"


@dataclass(eq=False, repr=False, slots=True)
class Leaf(Node):
    """A distribution over one variable, of the kind that its column has."""

    variable: int


@dataclass(eq=False, repr=False, slots=True)
class Bernoulli(Leaf):
    p: float  # of a 1


@dataclass(eq=False, repr=False, slots=True)
class Categorical(Leaf):
    probabilities: Sequence[float]

    def __post_init__(self) -> None:
        if hasattr(self.probabilities, "tolist"):  # an array or a tensor
            self.probabilities = self.probabilities.tolist()


@dataclass(eq=False, repr=False, slots=True)
class Gaussian(Leaf):
    mean: float
    variance: float


@dataclass(eq=False, repr=False, slots=True)
class Indicator(Leaf):
    """A bit that surely has this value. Training leaves it as it is."""

    value: int


class Product(Node):
    """No two of its children may share a variable."""

    __slots__ = ("children",)

    def __init__(self, children: Iterable[Node], *, name: str = "") -> None:
        self.children, self.name = tuple(children), name


class Sum(Node):
    """A mixture of its children. Without `weights`, training starts from random ones."""

    __slots__ = ("children", "weights")

    def __init__(
        self, children: Iterable[Node], weights: Iterable[float] | None = None, *, name: str = ""
    ) -> None:
        self.children, self.name = tuple(children), name
        self.weights = None if weights is None else tuple(map(float, weights))
