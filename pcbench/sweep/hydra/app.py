"""The Hydra app behind `python run.py` and `pcbench`. Late imports keep `--help` quick."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import hydra
from hydra._internal.utils import get_args_parser
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from pcbench.errors import exit_on_error
from pcbench.runtime import plugins
from pcbench.sweep.hydra.errors import explained
from pcbench.sweep.hydra.groups import CONFIG_FOLDER, SURROUNDINGS
from pcbench.sweep.hydra.overrides import our_overrides

if TYPE_CHECKING:
    from pcbench.sweep.run import Command


def run_app() -> None:
    os.environ["HYDRA_FULL_ERROR"] = "1"  # makes Hydra hand its exceptions on to us
    if own_folder := get_args_parser().parse_known_args()[0].config_dir:
        plugins.use_folder(own_folder)
    with explained(), our_overrides():
        _run_cell()


@hydra.main(config_path=str(CONFIG_FOLDER), config_name="config", version_base="1.3")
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


def _sweep_folder(overrides: Sequence[str]) -> str:
    """Named after the command, so the same grid always fills the same folder, wherever it runs."""
    from pcbench.sweep.store import digest

    overrides = [item for item in overrides if not item.startswith(SURROUNDINGS)]
    values = "-".join(override.partition("=")[2] for override in overrides)
    words = "-".join(re.findall(r"\w+", values, re.ASCII))
    return f"{words[:40].rstrip('-') or 'sweep'}-{digest(list(overrides))[:6]}"


OmegaConf.register_new_resolver("pcbench.cell_folder", _cell_folder, replace=True)
OmegaConf.register_new_resolver("pcbench.sweep_folder", _sweep_folder, replace=True, use_cache=True)
