"""The papers' own figures, from `published.json`. They are read for display alone."""

import json
from functools import cache
from importlib.resources import files
from typing import Any

from pcbench.report.documents import NOT_APPLICABLE


def published(output: str, column: str, *key: object) -> float | str:
    table = _tables().get(output, {"rows": {}})
    row = table["rows"].get(" ".join(map(str, key)))
    value: float | str = row[table["columns"].index(column)] if row else NOT_APPLICABLE
    return value


def source_of(output: str) -> str:
    return str(_tables()[output]["source"])


@cache
def _tables() -> Any:
    return json.loads((files(__package__) / "published.json").read_bytes())
