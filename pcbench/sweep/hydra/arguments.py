"""Turn an estimator's arguments into the cell that the command line would train."""

from collections.abc import Mapping
from typing import Any

from hydra.core.override_parser.types import Quote, QuotedString

from pcbench.errors import ConfigError
from pcbench.sweep.cell import Cell
from pcbench.sweep.hydra.compose import compose_point
from pcbench.sweep.hydra.errors import explained
from pcbench.sweep.hydra.parse import parse_command

# An estimator is given its rows, attacks nothing and writes nothing.
NOT_FOR_ESTIMATORS = {
    *("attack", "samples", "launcher", "experiment", "scale", "dry_run", "report", "paths"),
    *("wandb", "hydra", "dataset.path", "dataset.valid_path", "dataset.test_path", "dataset.label"),
    *("select", "select_for_each"),
}


def cell_for(settings: Mapping[str, Any], labelled: bool) -> Cell:
    for key in (str(key).lstrip("+~") for key in settings):
        if key == "dataset" or NOT_FOR_ESTIMATORS & {key, key.replace("/", ".").partition(".")[0]}:
            raise ConfigError(f"{key} is a setting of sweeps, and has no bearing on an estimator.")
    point = ["dataset=table", "dataset.path=X", *["dataset.label=y"] * labelled]
    point += [f"{key}={_typed(value)}" for key, value in settings.items()]
    with explained():
        return parse_command(compose_point([*point, "wandb.mode=disabled"])).cell


def _typed(value: Any) -> str:
    """As one would write it on the command line."""
    if hasattr(value, "tolist"):  # NumPy's values, or some of a DataFrame's columns
        value = value.tolist()
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{key}:{_typed(own)}" for key, own in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_typed, value))}]"
    if value is None or isinstance(value, int | float):
        return "null" if value is None else repr(value)
    return QuotedString(str(value), Quote.single).with_quotes()
