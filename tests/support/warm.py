"""Run a script in a fork of a process that has imported the libraries, but nothing of pcbench.

Importing them anew would be most of a short command's time.
"""

import atexit
import multiprocessing
import os
import runpy
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

LIBRARIES = "torch._dynamo pytorch_lightning pandas scipy.stats sklearn.datasets sklearn.metrics"
CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload([*LIBRARIES.split(), "matplotlib.figure", "wandb"])


def run_warm(folder, command):
    with TemporaryDirectory() as name:
        outputs = Path(name, "stdout"), Path(name, "stderr")
        command = list(map(str, command))
        process = CONTEXT.Process(target=_run, args=(folder, command, dict(os.environ), outputs))
        process.start()
        process.join()
        return subprocess.CompletedProcess(command, process.exitcode, *map(Path.read_text, outputs))


def _run(folder, command, environment, outputs):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for number, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), number)
    sys.argv, sys.dont_write_bytecode = command, True  # some tests edit code within a second
    sys.path.insert(0, str(Path(command[0]).parent))
    try:
        runpy.run_path(command[0], run_name="__main__")
    finally:
        atexit._run_exitfuncs()  # multiprocessing would skip them
