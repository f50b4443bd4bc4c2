"""The Hydra app behind `python run.py` and `pcbench`. Late imports keep `--help` quick."""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import hydra
from hydra._internal.utils import get_args_parser
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from pcbench import plugins
from pcbench.errors import PcbenchError, message_of
from pcbench.sweep.fingerprint import digest
from pcbench.sweep.overrides import our_overrides
from pcbench.threads import share_the_cores

if TYPE_CHECKING:
    from pcbench.sweep.config import Job

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries conf/ inside the package; a checkout has it alongside.
CONFIG_FOLDER = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"


def main() -> None:
    os.environ["HYDRA_FULL_ERROR"] = "1"  # makes Hydra hand its exceptions on to us
    if own_folder := get_args_parser().parse_known_args()[0].config_dir:
        plugins.use_folder(own_folder)
    share_the_cores()
    try:
        with our_overrides():
            _run_cell()
    except (HydraException, OmegaConfBaseException) as error:
        from pcbench.sweep.hydra_errors import explain

        _fail(explain(error, CONFIG_FOLDER, plugins.folder()))
    except (PcbenchError, OSError) as error:
        _fail(message_of(error))
    except KeyboardInterrupt:
        print("\nInterrupted. The same command goes on from here.", file=sys.stderr)
        sys.exit(130)


@hydra.main(config_path=str(CONFIG_FOLDER), config_name="config", version_base="1.3")
def _run_cell(config: DictConfig) -> None:
    """A grid does not come here: the sweeper in `hydra_plugins` runs it."""
    from pcbench.sweep.grid import run_single

    try:
        run_single(_valid_job(config), Path(HydraConfig.get().runtime.output_dir))
    except PcbenchError as error:
        _fail(str(error))


def _valid_job(config: DictConfig) -> "Job":
    from pcbench.sweep.config import parse_job

    job = parse_job(config)
    job.cell.check()
    return job


def _cell_folder(*, _root_: DictConfig) -> str:
    try:
        return _valid_job(_root_).cell.folder_name()
    except PcbenchError as error:
        _fail(str(error))  # OmegaConf would bury an exception in its own


def _sweep_folder(overrides: Sequence[str]) -> str:
    """Named after the command, so the same grid always fills the same folder, wherever it runs."""
    from pcbench.sweep.grid import SURROUNDINGS

    overrides = [item for item in overrides if not item.startswith(SURROUNDINGS)]
    values = "-".join(override.partition("=")[2] for override in overrides)
    words = "-".join(re.findall(r"\w+", values, re.ASCII))
    return f"{words[:40].rstrip('-') or 'sweep'}-{digest(list(overrides))[:6]}"


def _fail(message: str) -> NoReturn:
    sys.exit(f"error: {message}")


OmegaConf.register_new_resolver("pcbench.cell_folder", _cell_folder, replace=True)
OmegaConf.register_new_resolver("pcbench.sweep_folder", _sweep_folder, replace=True, use_cache=True)
