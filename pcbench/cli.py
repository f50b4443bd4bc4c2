"""The command behind `python run.py` and `pcbench`."""

import sys

from pcbench.errors import exit_on_error
from pcbench.runtime.threads import share_the_cores
from pcbench.sweep.hydra.app import run_app


def main() -> None:
    share_the_cores()
    try:
        with exit_on_error():
            run_app()
    except KeyboardInterrupt:
        print("\nInterrupted. The same command goes on from here.", file=sys.stderr)
        sys.exit(130)
