"""Hydra's flags, where pcbench's differ: `--version`, `--help`, and `--cfg` beside `-m`."""

import re
from argparse import ArgumentParser, Namespace
from contextlib import AbstractContextManager
from typing import Any

from hydra._internal.hydra import Hydra
from hydra._internal.utils import get_args_parser
from omegaconf import DictConfig, OmegaConf, open_dict

from pcbench import __version__
from pcbench.errors import ConfigError
from pcbench.sweep.hydra.groups import DEFAULT
from pcbench.sweep.hydra.overrides import swapped


def parser() -> ArgumentParser:
    ours = get_args_parser()
    version: Any = ours._option_string_actions["--version"]
    version.version, version.help = f"pcbench {__version__}", "Show pcbench's version and exit"
    return ours


def command_line() -> Namespace:
    """Flags may stand anywhere among the overrides."""
    flags = parser().parse_intermixed_args()
    if flags.experimental_rerun:
        raise ConfigError("There is no --experimental-rerun. The same command runs a cell again.")
    if flags.resolve and not (flags.cfg or flags.help):
        raise ConfigError("--resolve goes with --cfg or --help.")
    given = {
        "--run": flags.run,
        "--cfg" if flags.cfg else "-m": flags.cfg or flags.multirun,
        "--info": flags.info,
        "--shell-completion": flags.shell_completion,
    }
    if len(names := [name for name, value in given.items() if value]) > 1 and not flags.help:
        raise ConfigError(f"{' and '.join(names)} do not go together.")
    return flags


def for_hydra(flags: Namespace) -> Namespace:
    """It would refuse `--cfg` with `-m`. Our sweeper answers that."""
    if flags.multirun and flags.cfg and not flags.help:
        return Namespace(**vars(flags) | {"cfg": None, "resolve": False})
    return flags


def our_help() -> AbstractContextManager[None]:
    """Without the experiments' tables of sizes, and without the marks on default values."""
    hydras = Hydra.get_help

    def get_help(self: Hydra, template: Any, config: DictConfig, flags: Any, resolve: bool) -> str:
        if "scale" in config:
            if resolve:
                OmegaConf.resolve(config)
            with open_dict(config):
                del config["scale"]
        text = hydras(self, template, config, flags, resolve)
        text = re.sub(r"\$\{oc\.select:scale\.\w+,(\w+)\}", r"\1", text)
        return re.sub(rf"\$\{{{re.escape(DEFAULT)}:(.*)\}}", r"\1", text)

    return swapped(Hydra, "get_help", get_help)
