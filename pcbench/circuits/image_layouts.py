"""The structures of the thesis's image circuits (its Appendix B), for images of any size."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from pcbench.circuits.layered import Layout, Level
from pcbench.circuits.windows import Shape, Window

RAT_DEPTH = 4  # dense binary products
RAT_ARITY = 8  # of the two depthwise products below them


def convolutional_layout(
    shape: Shape, windows: Sequence[Window], sums: Sequence[int], local: int, dense_first: bool
) -> Layout:
    """A product for each window, and `sums` between them, of which the first `local` layers have
    weights for each cell. A depthwise first product becomes the leaves' own scopes."""
    products = []
    for window in windows:
        products.append(_cells(window, shape))
        shape = window.output(shape)
    scopes = [[pixel] for pixel in range(sum(map(len, products[0])))]
    if not dense_first:
        scopes, products[0] = products[0], [[cell] for cell in range(len(products[0]))]
    levels = [
        Level(children=cells, dense=dense_first and depth == 0, sums=units, shared=depth >= local)
        for depth, (cells, units) in enumerate(zip(products[:-1], sums, strict=True))
    ]
    return Layout(
        leaf_scopes=scopes, levels=levels, top=products[-1], dense_top=False, selective=False
    )


def _cells(window: Window, shape: Shape) -> list[list[int]]:
    """For each output cell, the input cells under it. Padding is log 1, so it is left out."""
    rows, columns = (window.taps(side) for side in shape)
    return [
        [row * shape[1] + column for row, column in product(*taps)]
        for taps in product(rows, columns)
    ]


def random_image_layout(variables: int, classes: int, sums: int, seed: int) -> Layout:
    """One random tree for each class. With 784 pixels it has 128 leaf regions, which are
    multiplied depthwise in eights, then densely in pairs."""
    regions = RAT_ARITY * 2**RAT_DEPTH
    while regions > RAT_ARITY * 2 and (regions // 2) * RAT_ARITY >= variables:
        regions //= 2
    random = np.random.default_rng(seed)
    orders = [random.permutation(variables).tolist() for _ in range(classes)]
    scopes = [sorted(order[leaf::regions]) for order in orders for leaf in range(regions)]
    levels: list[Level] = []
    width = len(scopes)
    for arity in (1, RAT_ARITY, *[2] * ((regions // RAT_ARITY).bit_length() - 1)):
        children = np.arange(width).reshape(-1, arity).tolist()
        levels.append(Level(children=children, dense=arity == 2, sums=sums, shared=False))
        width //= arity
    top = levels.pop()["children"]
    return Layout(leaf_scopes=scopes, levels=levels, top=top, dense_top=True, selective=True)
