"""For each line of JSON `[folder, arguments]`, run pcbench in a fork, which spares it the imports.

Prints its exit status, its standard error, and whether it has loaded torch.
"""

import json
import os
import sys
import tempfile
import traceback

import pcbench.sweep.hydra.jobs  # noqa: F401
from pcbench import cli


def run(folder, arguments):
    os.chdir(folder)
    sys.argv[1:] = arguments.split()
    try:
        cli.main()
    except SystemExit as end:
        if isinstance(end.code, str):
            print(end.code, file=sys.stderr)
        return 1 if isinstance(end.code, str) else end.code
    except Exception:
        traceback.print_exc()
        return 1
    return 0


for line in sys.stdin:
    if os.fork() == 0:
        answer = os.fdopen(os.dup(1), "w")
        with tempfile.TemporaryFile("w+") as errors:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            os.dup2(errors.fileno(), 2)
            status = run(*json.loads(line))
            errors.seek(0)
            print(
                json.dumps([status, errors.read(), "torch" in sys.modules]), file=answer, flush=True
            )
        os._exit(0)
    if os.wait()[1]:
        sys.exit("The fork died.")
