"""The published tables with mixed columns, which are read and typed like a user's."""

from pathlib import Path
from typing import Any

from pcbench.data.dataset import Dataset
from pcbench.data.own.options import Options
from pcbench.data.own.splits import load_own

ADULT_COLUMNS = (
    "age", "workclass", "fnlwgt", "education", "education_num", "marital_status", "occupation",
    "relationship", "race", "sex", "capital_gain", "capital_loss", "hours_per_week",
    "native_country",
)  # fmt: skip

# Spelt out, so that a new default of dataset=table cannot change a benchmark.
AS_PUBLISHED: dict[str, Any] = {
    **dict.fromkeys(("valid_path", "test_path", "binary", "fold_case", "header", "quotes")),
    **dict.fromkeys(("delimiter", "decimal", "sheet")),
    **{key: [] for key in ("ignore", "keep", "categorical", "continuous", "drop_classes")},
    "missing": ["?"],
    "wild": "keep",
    "keep_repeats": True,
    "drop_unlabelled": False,
    "label_suffix": "",
    "skip_rows": 0,
    "thousands": False,
    "encoding": "utf-8-sig",
}


def load_adult(train: Path, test: Path, split_seed: int) -> Dataset:
    """With its published test rows. Its files have no header."""
    label = f"column_{len(ADULT_COLUMNS) + 1}"
    return _load(
        train, label, split_seed, ADULT_COLUMNS, test_path=str(test), header=False, label_suffix="."
    )


def load_credit_g(path: Path, split_seed: int) -> Dataset:
    return _load(path, "class", split_seed)


def _load(
    path: Path, label: str, split_seed: int, names: tuple[str, ...] = (), **settings: Any
) -> Dataset:
    settings |= {"path": str(path), "label": label, "split_seed": split_seed}
    return load_own(Options(**AS_PUBLISHED | settings), names)
