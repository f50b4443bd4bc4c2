"""Read an offline W&B run back: a 7-byte header, then a LevelDB-style log of protobuf records."""

import json
import struct

from wandb.proto.wandb_internal_pb2 import Record

BLOCK, HEADER = 32768, 7
FULL, LAST = 1, 4


def read_run(path):
    """The run's config, its logged rows and its exit code."""
    config, history, exit_code = {}, [], None
    for record in _records(path.read_bytes()):
        if record.HasField("run"):
            config |= _values(record.run.config.update)
        elif record.HasField("history"):
            history.append(_values(record.history.item))
        elif record.HasField("exit"):
            exit_code = record.exit.exit_code
    return config, history, exit_code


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
