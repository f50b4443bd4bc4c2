"""A hidden Markov chain over the columns, in their order."""

from pcbench.graph import Leaf, Product, Sum


def chain(variables: int, states: int) -> Sum:
    # For each state at one position, the columns from there to the last.
    rest: list[Leaf | Product] = [Leaf(variables - 1) for _ in range(states)]
    for variable in reversed(range(variables - 1)):
        rest = [Product([Leaf(variable), Sum(rest)]) for _ in range(states)]
    return Sum(rest)
