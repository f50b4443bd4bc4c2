"""The Hydra app behind `python run.py` and `pcbench`. Late imports keep `--help` quick."""

import os
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from hydra import version
from hydra._internal.utils import _run_hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, ListConfig, OmegaConf

from pcbench.errors import exit_on_error
from pcbench.runtime import plugins
from pcbench.sweep.hydra.command_line import command_line, for_hydra, our_help, parser
from pcbench.sweep.hydra.errors import explained
from pcbench.sweep.hydra.groups import CONFIG_FOLDER, SURROUNDINGS
from pcbench.sweep.hydra.launchers import refuse_hydras_launcher
from pcbench.sweep.hydra.overrides import of_the_sweep, our_overrides

if TYPE_CHECKING:
    from pcbench.sweep.run import Command


def run_app() -> None:
    os.environ["HYDRA_FULL_ERROR"] = "1"  # makes Hydra hand its exceptions on to us
    flags = command_line()
    refuse_hydras_launcher(sys.argv[1:])
    if flags.config_dir:
        plugins.use_folder(flags.config_dir)
    version.setbase("1.3")
    with explained(), our_overrides(), our_help():
        _run_hydra(for_hydra(flags), parser(), _run_cell, str(CONFIG_FOLDER), "config")


def _run_cell(config: DictConfig) -> None:
    """A grid does not come here: `sweeper` runs it."""
    from pcbench.sweep.run import run_single

    with exit_on_error():
        run_single(_valid_command(config), Path(HydraConfig.get().runtime.output_dir))


def _valid_command(config: DictConfig) -> "Command":
    from pcbench.sweep.hydra.parse import parse_command

    command = parse_command(config)
    command.cell.check()
    return command


def _cell_folder(*, _root_: DictConfig) -> str:
    with exit_on_error():  # OmegaConf would bury an exception in its own
        return _valid_command(_root_).cell.folder_name()


def _sweep_folder(task: ListConfig) -> str:
    """Named after the command, so the same grid always fills the same folder, wherever it runs."""
    from pcbench.sweep.store import digest

    overrides = [item for item in of_the_sweep(task) if not item.startswith(SURROUNDINGS)]
    values = "-".join(override.partition("=")[2] for override in overrides)
    words = "-".join(re.findall(r"\w+", values, re.ASCII))
    return f"{words[:40].rstrip('-') or 'sweep'}-{digest(list(overrides))[:6]}"


OmegaConf.register_new_resolver("pcbench.cell_folder", _cell_folder, replace=True)
OmegaConf.register_new_resolver("pcbench.sweep_folder", _sweep_folder, replace=True, use_cache=True)
