"""Answer a request for one of Hydra's launchers with the pcbench command that does the same."""

import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from pcbench.errors import ConfigError

WHY = "pcbench has its own launchers, which train a model once for all its cells."
SETTINGS = {
    "parallel": {"n_jobs": "workers"},
    "slurm": {
        **{key: key for key in ("partition", "account", "qos", "constraint", "setup")},
        **dict.fromkeys(("gpus_per_node", "gpus_per_task"), "gpus"),
        "array_parallelism": "array_parallelism",
        "cpus_per_task": "cpus",
        "max_num_timeout": "requeues",
        "mem_gb": "memory_gb",
        "timeout_min": "minutes",
    },
}


def refuse_hydras_launcher(arguments: Sequence[str]) -> None:
    """`arguments` are those of the command line."""
    chosen = (re.fullmatch(r"\+*hydra/launcher=(.*)", own) for own in arguments)
    names = [found[1] for found in chosen if found]
    if names and names[-1] != "basic":
        raise ConfigError(equivalent(names[-1], arguments))


def equivalent(name: str, arguments: Sequence[str]) -> str:
    ours = "slurm" if "slurm" in name else "parallel"
    kept, translated, lost = [], [f"launcher={ours}"], []
    for argument in arguments:
        if setting := re.fullmatch(r"\+*hydra\.launcher\.([^=]+)=(.*)", argument):
            own = _translated(ours, *setting.groups())
            translated += own
            lost += [setting[1]] * (not own)
        elif not re.match(r"\+*(hydra/)?launcher=", argument):
            kept.append(argument)
    program = ["python", sys.argv[0]] if sys.argv[0].endswith(".py") else [Path(sys.argv[0]).name]
    command = shlex.join([*program, *kept, *translated])
    rest = f"\nIt has nothing for hydra.launcher.{', .'.join(lost)}." if lost else ""
    return f"{WHY} In place of hydra/launcher={name}, run\n  {command}{rest}"


def _translated(launcher: str, key: str, value: str) -> list[str]:
    gres = re.fullmatch(r"gpu:(?:([\w.-]+):)?(\d+)", value.strip("'\""))
    if launcher == "slurm" and key == "gres" and gres:
        return [f"launcher.gpus={gres[2]}", *[f"launcher.gpu_type={gres[1]}"] * bool(gres[1])]
    value = "null" if (key, value) == ("n_jobs", "-1") else value
    return [f"launcher.{SETTINGS[launcher][key]}={value}"] if key in SETTINGS[launcher] else []
