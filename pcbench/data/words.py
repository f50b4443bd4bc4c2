"""When two cells hold the same word, and which words are truth values."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
TRUTH_PAIRS = (("false", "true"), ("no", "yes"), ("n", "y"))
TRUTH = {word: float(value) for pair in TRUTH_PAIRS for value, word in enumerate(pair)}


def tidy(name: str) -> str:
    """Names that look the same are the same."""
    return unicodedata.normalize("NFC", " ".join(name.split()))


def word_of(cell: object) -> str:
    """Spreadsheets and pandas write the code 1 as 1.0."""
    return re.sub(r"^(-?[0-9]+)\.0+$", r"\1", tidy(str(cell)))


def word_indices(cells: Iterable[str], words: Sequence[str], fold_case: bool = True) -> list[int]:
    """Each cell's place among the words, or their number if it is none of them. Another spelling,
    such as Red for red or 7 for 07, counts where it fits only one word."""

    def key(word: str) -> str | float:
        if re.fullmatch(NUMBER, word):
            return float(word)
        return word.casefold() if fold_case else word

    exact = {word: place for place, word in enumerate(words)}
    uses = Counter(map(key, words))
    loose = {key(word): place for word, place in exact.items() if uses[key(word)] == 1}
    return [exact.get(cell, loose.get(key(cell), len(words))) for cell in cells]
