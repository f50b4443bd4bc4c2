"""Tell categories from other text: numbers that are badly written, dates and free text."""

import re
from collections import Counter
from collections.abc import Callable

import numpy as np

from pcbench.data.own.cells import GROUPED, SWAP_MARKS
from pcbench.data.own.faults import Faults
from pcbench.data.own.options import Options, Rows, override
from pcbench.data.words import NUMBER, TRUTH, TRUTH_PAIRS

MAX_CATEGORIES = 100
LEAST_LONE_WORDS = 6  # fewer words may each occur once by chance
MONTH = r"(?i:jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[^\W\d]*\.?"
DATE = re.compile(
    r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}(?:[ T].*|\.)?|(?:.* )?\d{1,2}:\d\d.*"
    r"|(?:19|20)\d\d[-/](?:0[1-9]|1[0-2])|\d\d?/(?:19|20)\d\d"
    rf"|(?:\w+,? )?(?:\d+\w*[-./ ]+{MONTH}(?:[-/, ]+\d+)?|{MONTH}[-/ ]\d+\w*(?:,? \d+)?)"
)
CURRENCY = r"(?:[A-Z]{0,2}[$¢-¥₠-₿]|USD|EUR|GBP|CHF|JPY|INR|CAD|AUD|CNY|Rs\.?|kr\.?|Fr\.)"
DIGITS = r"[-+−]?[.,]?\d(?:[\d.,'\u2019 ]*\d)?(?:[eE][-+]?\d+)?"
UNIT = r"(?!(?:st|nd|rd|th)\b)(?:[^\W\d]|[%‰°$¢-¥₠-₿/'\"., -]){1,15}[23]?"
QUANTITY = re.compile(rf"[('~≈]?[-+−]?(?:{CURRENCY} ?)?{DIGITS}(?:{UNIT})?\)?")


def is_text(train: Rows, place: int) -> bool:
    """Whether the column is text, as opposed to numbers with some words among them."""
    if not train.worded(place).any():
        return False
    counts = _counts(train, place)
    if _mostly(counts, DATE.fullmatch):
        return True  # to be refused as such
    quantities = {word: n for word, n in counts.items() if QUANTITY.fullmatch(word)}
    return 2 * len(quantities) <= len(counts) and 2 * sum(quantities.values()) < counts.total()


def category_words(train: Rows, place: int, options: Options, faults: Faults) -> tuple[str, ...]:
    """Sorted. There are none if the column is refused."""
    name, counts = train.names[place], _counts(train, place)
    where, example = f"{train.path}, column {name!r}", next(iter(counts))
    spellings: dict[str, list[str]] = {}
    for word in counts:
        spellings.setdefault(word.casefold(), []).append(word)
    words = list(counts) if options.fold_case is False else [own[0] for own in spellings.values()]
    lone = sum(n == 1 for n in counts.values())
    stated = name in options.categorical
    if not stated and _mostly(counts, DATE.fullmatch):
        cause = f"holds a date or a time, such as {example!r}"
    elif not stated and lone >= LEAST_LONE_WORDS and 2 * lone > counts.total():
        cause = f"is free text or an identifier: its values, such as {example!r}, hardly repeat"
    elif len(words) > MAX_CATEGORIES:
        cause = f"has {len(words):,} categories in the training rows; the limit is {MAX_CATEGORIES}"
    else:
        alike = [own for own in spellings.values() if len(own) > 1]
        if alike and options.fold_case is None:
            faults.add(
                f"{where}: the categories {' and '.join(map(repr, alike[0]))} differ only in case. "
                "Set dataset.fold_case=true to join them, or false to keep them apart.",
                fold_case="true",
            )
        return tuple(sorted(words))
    ways = f"Set {_listing('ignore', name, options)} to leave it out"
    if len(words) <= MAX_CATEGORIES:
        ways += f", or {_listing('categorical', name, options)} if these are categories"
    elif options.label is None and train.from_file:
        ways += f", or {override('label', name)} if it holds the classes"
    faults.add(f"{where} {cause}. {ways}.", ignore=[name])
    return ()


def bit_words(train: Rows, place: int) -> tuple[str, ...]:
    """The column's commonest words for false and for true, if it has any."""
    if train.names[place] not in train.text:
        return ()
    found = [word for word in _counts(train, place) if word.lower() in TRUTH]
    if not found:
        return ()
    pair = next(pair for pair in TRUTH_PAIRS if found[0].lower() in pair)
    case = str.upper if found[0].isupper() else str.title if found[0].istitle() else str.lower
    return tuple(
        next((word for word in found if TRUTH[word.lower()] == value), case(pair[value]))
        for value in (0, 1)
    )


def refuse_words(rows: Rows, place: int, options: Options, faults: Faults) -> None:
    """For a column that should hold numbers."""
    name, worded = rows.names[place], rows.worded(place)
    cells = np.asarray(rows.text[name])
    odd, plain = list(dict.fromkeys(cells[worded])), set(cells[rows.filled(place) & ~worded])
    fault = (
        f"{rows.path}, row {rows.numbers[worded][0]}, column {name!r}: {odd[0]!r} is not a number."
    )
    ignore = _listing("ignore", name, options)
    ways = f"To leave the column out, set {ignore}"
    if len(odd) + len(plain) <= MAX_CATEGORIES and name not in options.continuous:
        ways += f"; if it holds categories, {_listing('categorical', name, options)}"
    if options.label is None and rows.from_file and not plain:
        ways += f"; if it holds the classes, {override('label', name)}"
    advice, remedy = _other_notation(odd[0], plain, rows.decimal)
    if remedy:
        faults.add(f"{fault} {advice}", **remedy)
    elif advice:
        faults.add(f"{fault} {advice} {ways}.", ignore=[name])
    elif QUANTITY.fullmatch(odd[0]):
        advice = "Write plain numbers, without units or currency signs."
        faults.add(f"{fault} {advice} {ways}.", ignore=[name])
    elif len(odd) <= LEAST_LONE_WORDS:
        gaps = override("missing", *options.missing, *odd, listed=True)
        faults.add(f"{fault} If it marks a missing value, set {gaps}. {ways}.", missing=odd)
    else:
        faults.add(f"{fault} Such cells: {worded.sum():,}. {ways}.", ignore=[name])


def _other_notation(cell: str, plain: set[str], decimal: str) -> tuple[str, dict[str, str]]:
    """Advice for a number that is written with other marks, and the settings that read it."""
    standard = cell.translate(SWAP_MARKS) if decimal == "comma" else cell
    swapped = standard.translate(SWAP_MARKS)
    mark, other = (",", "point") if decimal == "comma" else (".", "comma")
    both_marks = any(mark in number for number in plain)
    thousands = "If its digits are grouped, set dataset.thousands=true."
    if re.fullmatch(NUMBER, swapped) and not both_marks:
        advice = f"If that is a decimal {other}, set dataset.decimal={other}."
        return advice + f" {thousands}" * bool(re.fullmatch(GROUPED, standard)), {"decimal": other}
    if re.fullmatch(GROUPED, standard):
        return thousands, {"thousands": "true"}
    if re.fullmatch(NUMBER, swapped):
        return "The column has decimal points and decimal commas. Write them all alike.", {}
    if re.fullmatch(GROUPED, swapped):
        advice = f"For such numbers, set dataset.decimal={other} dataset.thousands=true."
        return advice, {"decimal": other, "thousands": "true"}
    return "", {}


def _listing(key: str, name: str, options: Options) -> str:
    return override(key, *getattr(options, key), name, listed=True)


def _counts(rows: Rows, place: int) -> Counter[str]:
    """Commonest first, and otherwise by spelling, so that other rows have no say in the order."""
    counts = rows.cells(place).value_counts()
    used = zip(counts.index[counts > 0], counts[counts > 0].tolist(), strict=True)
    return Counter(dict(sorted(used, key=lambda own: (-own[1], own[0]))))


def _mostly(counts: Counter[str], fits: Callable[[str], object]) -> bool:
    return 2 * sum(n for word, n in counts.items() if fits(word)) > counts.total()
