"""Tell the records that differ in code, libraries or data where no setting explains it."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from pcbench.results.record import Record

# Each hash of a record's provenance, with the parts whose classes it may follow.
CODE = {
    "training_code": ("model", "mode", "optimizer"),
    "attack_code": ("model", "mode", "attack"),
    "libraries": (),
}


def version(record: Record) -> str:
    return hashlib.sha256(repr(record.origin()).encode()).hexdigest()[:12]


def mixed(records: Sequence[Record]) -> bool:
    """A user's own mode has other code than ours, and another split has other data, by right."""
    seen = defaultdict(set)
    for record in records:
        causes = {name: [_classes(record.config.get(p)) for p in own] for name, own in CODE.items()}
        causes = {name: [*own, record.provenance.get("binary")] for name, own in causes.items()}
        causes["data_sha256"] = [record.config.get("dataset")]
        for name, cause in causes.items():
            seen[name, repr(cause)].add(repr(record.provenance.get(name)))
    return any(len(values) > 1 for values in seen.values())


def _classes(part: Any) -> Any:
    if not isinstance(part, dict) or "_target_" not in part:
        return None
    return [part["_target_"], *filter(None, map(_classes, part.values()))]
