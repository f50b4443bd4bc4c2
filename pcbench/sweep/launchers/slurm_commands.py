"""Call SLURM's commands, whatever the caller's environment tells them."""

import logging
import os
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager

from pcbench.errors import PcbenchError

# Inside an allocation these describe that job; in a profile they override our options.
PREFIXES = "SLURM SLURMD SBATCH SRUN SALLOC SQUEUE SCANCEL SCONTROL SUBMITIT"
# These say how to reach the cluster at all.
KEPT = {"SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT", "SLURM_SACK_SOCKET"}
OUTAGE_SECONDS = 900  # how long the controller may be silent
COMMAND_SECONDS = 120

log = logging.getLogger(__name__)


@contextmanager
def clean_environment() -> Iterator[None]:
    prefixes = tuple(f"{prefix}_" for prefix in PREFIXES.split())
    names = [name for name in os.environ if name.startswith(prefixes) and name not in KEPT]
    hidden = {name: os.environ.pop(name) for name in names}
    try:
        yield
    finally:
        os.environ.update(hidden)


def ask(*command: str) -> str:
    deadline = time.monotonic() + OUTAGE_SECONDS
    while True:
        try:
            return _run(command)
        except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
            cause = f"{command[0]} does not answer ({str(error.stderr or 'time-out').strip()})."
            if time.monotonic() > deadline:
                raise PcbenchError(f"{cause} Run the same command again later.") from error
            log.warning("%s Trying again.", cause)
            time.sleep(30)


def cancel(*selection: str) -> None:
    try:
        _run(("scancel", *selection))
    except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
        log.warning("scancel failed (%s).", str(error.stderr or "time-out").strip())


def limits() -> tuple[int, int]:
    """The most jobs in one array, and in the controller's memory."""
    config = ask("scontrol", "show", "config")

    def least(name: str, default: int) -> int:
        return max(
            1, min(map(int, re.findall(rf"(?:{name})\s*=\s*(\d+)", config)), default=default)
        )

    return least("MaxArraySize|max_array_tasks", 1001), least("MaxJobCount", 10_000)


def _run(command: tuple[str, ...]) -> str:
    with clean_environment():
        return subprocess.run(
            command, capture_output=True, text=True, check=True, timeout=COMMAND_SECONDS
        ).stdout
