"""Decide each column's kind, on the training rows alone."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pcbench.data.own.faults import Faults
from pcbench.data.own.options import Options, Rows
from pcbench.data.own.text import bit_words, category_words, is_text
from pcbench.data.preprocessing import Kind

STRAY_ROWS = 0.01  # bits but for this share of the rows, or for one, are probably bits
STRAY_RARITY = 5  # the rarer bit is so many times as common as strays; counts fall off gently
RARE_ROWS, MANY_COUNTS = 5, 10
EXACT_WHOLE = 2.0**53  # beyond it, every float is whole


@dataclass(frozen=True)
class Column:
    kind: Kind
    words: tuple[str, ...] = ()


Columns = dict[str, Column]


def decide(train: Rows, options: Options, faults: Faults) -> Columns:
    """Leaves out the columns that it refuses. A few stray cells never change a verdict."""
    if train.image_shape:
        return dict.fromkeys(train.names, Column("bit" if _all_bits(train.x, options) else "real"))
    columns: Columns = {}
    numeric = []
    for place, name in enumerate(train.names):
        values, filled = train.x[:, place], train.filled(place)
        truth = bit_words(train, place)
        if _is_category(train, place, bool(truth), options):
            if words := category_words(train, place, options, faults):
                columns[name] = Column("category", words)
        elif name in options.continuous or options.binary is False:
            columns[name] = Column("real", truth if _only_bits(values) else ())
        elif options.binary or (truth and _is_bit(values[filled], name, options)):
            columns[name] = Column("bit", truth)
        elif train.worded(place).any():
            columns[name] = Column("real")  # its words will be refused
        else:
            numeric.append(name)
    columns |= number_kinds(train, numeric, options)
    return {name: columns[name] for name in train.names if name in columns}


def number_kinds(train: Rows, names: list[str], options: Options) -> Columns:
    """For columns of numbers whose kind the user has not stated."""
    x = train.x[:, np.isin(train.names, names)]
    if train.image_shape:
        return dict.fromkeys(names, Column("bit" if _all_bits(x, options) else "real"))
    if len(names) > 1 and _all_bits(x, options) and not {*names} & {*options.keep}:
        return dict.fromkeys(names, Column("bit"))
    known = {name: own[~np.isnan(own)] for name, own in zip(names, x.T, strict=True)}
    bits = {name for name, values in known.items() if _is_bit(values, name, options)}
    if others := [values for name, values in known.items() if name not in bits]:
        # Among many counts, such as pixels or words, a rare 1 does not rule out a 2.
        counts = sum(_is_whole(own) and not own.all() and (own >= 0).all() for own in others)
        rare = RARE_ROWS if counts >= max(MANY_COUNTS, len(others) / 2) else 1
        bits = {name for name in bits if not _is_nearly_constant(known[name], rare)}
    return {
        name: Column("bit" if name in bits else "whole" if _is_whole(values) else "real")
        for name, values in known.items()
    }


def _is_category(train: Rows, place: int, truth_words: bool, options: Options) -> bool:
    name, values = train.names[place], train.x[train.filled(place), place]
    if name in (*options.categorical, *options.continuous) or options.binary:
        return name in options.categorical
    if name in train.nominal and (options.binary is None or train.worded(place).any()):
        return not np.isin(values, (0, 1)).all()
    return not (truth_words and _is_bit(values, name, options)) and is_text(train, place)


def _is_whole(values: NDArray[np.float64]) -> bool:
    return bool(((values == values.round()) & (np.abs(values) < EXACT_WHOLE)).all())


def _is_nearly_constant(values: NDArray[np.float64], rare: int) -> bool:
    rarer = min((values == 0).sum(), (values == 1).sum())
    return bool(rarer < min(rare, STRAY_ROWS * len(values)))


def _only_bits(values: NDArray[np.float64]) -> bool:
    return bool(((values == 0) | (values == 1) | np.isnan(values)).all())


def _is_bit(values: NDArray[np.float64], name: str, options: Options) -> bool:
    """`values` are those of the filled cells, with NaN for a word that is no truth value."""
    zeros, ones = int((values == 0).sum()), int((values == 1).sum())
    strays = len(values) - zeros - ones
    if options.wild == "keep" or name in options.keep:
        return not strays
    return strays <= min(max(1, STRAY_ROWS * len(values)), min(zeros, ones) / STRAY_RARITY)


def _all_bits(x: NDArray[np.float64], options: Options) -> bool:
    if options.binary is not None:
        return options.binary
    odd_rows = ((x != 0) & (x != 1) & ~np.isnan(x)).any(1).sum()
    return bool(odd_rows <= (0 if options.wild == "keep" else max(1, STRAY_ROWS * len(x))))
