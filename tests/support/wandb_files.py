"""Read an offline W&B run back: a 7-byte header, then a LevelDB-style log of protobuf records."""

import json
import struct
from types import SimpleNamespace

from wandb.proto.wandb_internal_pb2 import Record

BLOCK, HEADER = 32768, 7
FULL, LAST = 1, 4


def runs_in(folder):
    return [_read(path) for path in sorted(folder.rglob("offline-run-*/*.wandb"))]


def _read(path):
    run = SimpleNamespace(config={}, history=[], files=[], exit_code=None)
    for record in _records(path.read_bytes()):
        if record.HasField("run"):
            run.config |= _values(record.run.config.update)
            run.kind, run.name = record.run.job_type, record.run.display_name
            run.group = record.run.run_group
        elif record.HasField("history"):
            run.history.append(_values(record.history.item))
        elif record.HasField("files"):
            run.files += [file.path for file in record.files.files]
        elif record.HasField("exit"):
            run.exit_code = record.exit.exit_code
    return run


def _values(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}


def _records(content):
    position, pending = HEADER, b""
    while position + HEADER <= len(content):
        if (room := -position % BLOCK) < HEADER:
            position += room
        _, length, kind = struct.unpack_from("<IHB", content, position)
        position += HEADER + length
        pending += content[position - length : position]
        if kind in (FULL, LAST):
            yield Record.FromString(pending)
            pending = b""
