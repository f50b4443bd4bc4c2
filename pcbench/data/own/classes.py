"""Check a user's labels, and leave out the classes that they ask to."""

import logging
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from pcbench.data.own.faults import Faults
from pcbench.data.own.options import Options, Rows, override
from pcbench.errors import DataError

MAX_CLASSES = 1000
NAMED_CLASSES = 20

log = logging.getLogger(__name__)


def without_dropped_classes(given: dict[str, Rows], options: Options) -> dict[str, Rows]:
    for name in options.drop_classes:
        label = name.lower() if options.fold_case else name
        kept = {
            s: rows.only(rows.labels != label)
            for s, rows in given.items()
            if rows.labels is not None
        }
        count = sum(len(given[split].x) - len(rows.x) for split, rows in kept.items())
        if not count:
            raise DataError(f"dataset.drop_classes names {name!r}, which is the label of no row.")
        log.info("Leaving out the class %r. Its rows: %d.", name, count)
        given = given | kept
    return given


def checked_classes(given: dict[str, Rows], options: Options, faults: Faults) -> NDArray[np.str_]:
    first = given["train"]
    if first.labels is None:
        return np.array([], str)
    every = np.concatenate([rows.labels for rows in given.values() if rows.labels is not None])
    classes, counts = np.unique(every, return_counts=True)
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise DataError(
            f"{first.path}: dataset.label must name a column with 2 to {MAX_CLASSES:,} classes; "
            f"this one has {len(classes):,}."
        )
    spellings = Counter(map(str.lower, classes.tolist()))
    (folded, most), *_ = spellings.most_common(1)
    if options.fold_case is None and most > 1:
        alike = " and ".join(repr(name) for name in classes.tolist() if name.lower() == folded)
        faults.add(
            f"{first.path}: the labels {alike} differ only in case. Set dataset.fold_case=true "
            "to join them, or false to keep them apart.",
            fold_case="true",
        )
        counts[[spellings[name.lower()] > 1 for name in classes.tolist()]] = 0  # to be joined
    known = np.isin(classes, first.labels)
    if respelt := _refuse_other_spellings(given, faults):
        counts[np.isin(classes, respelt)] = 0
    for cause, odd in (
        ("has only one row", (counts == 1) & known),
        ("has no training row", (counts > 0) & ~known),
    ):
        if names := classes[odd].tolist()[:NAMED_CLASSES]:
            drop = override("drop_classes", *options.drop_classes, *names, listed=True)
            faults.add(
                f"{first.path}: the class {names[0]!r} {cause}. Set {drop} to leave out such "
                "classes, or check that dataset.label names a column of classes.",
                drop_classes=names,
            )
    return classes


def _refuse_other_spellings(given: dict[str, Rows], faults: Faults) -> list[str]:
    """The labels of each file that shares none with the training file."""
    first, respelt = given["train"], []
    known = _labels(first)
    for rows in given.values():
        own = _labels(rows)
        if set(own) & set(known) or set(map(str.lower, own)) & set(map(str.lower, known)):
            continue
        fault = (
            f"{rows.path} spells its labels differently from {first.path}: "
            f"{', '.join(map(repr, own[:3]))} against {', '.join(map(repr, known[:3]))}."
        )
        if suffix := _suffix(own, known) or _suffix(known, own):
            setting = override("label_suffix", suffix)
            faults.add(
                f"{fault} Set {setting} to cut {suffix!r} from the end of the labels.",
                label_suffix=suffix,
            )
        elif len(own) > 1:
            faults.add(f"{fault} Spell them alike in both files.")
        else:
            continue
        respelt += own
    return respelt


def _labels(rows: Rows) -> list[str]:
    return [] if rows.labels is None else sorted(set(rows.labels.tolist()))


def _suffix(longer: list[str], shorter: list[str]) -> str | None:
    """What turns labels among `shorter` into all of `longer`."""
    endings = (longer[0].removeprefix(name) for name in shorter if longer[0].startswith(name))
    fitting = (end for end in endings if {own.removesuffix(end) for own in longer} <= {*shorter})
    return next(fitting, None)
