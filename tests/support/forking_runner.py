"""Run one pcbench command many times, each in a fork that is killed part of the way through.

The arguments are a folder and pcbench's own. The command first runs there undisturbed, in this
process, so that the forks have nothing to import and the kills fall into the work. Then each line
`[FOLDER, TASKS, SECONDS, VICTIM, OVERRIDES]` gets a fork, and its exit status is printed. The kill
comes that many seconds after that many tasks have ended, so a slow machine changes little. It hits
"all" of the fork's processes, the "command" alone, or a "worker".
"""

import json
import multiprocessing
import os
import signal
import sys
import threading
from contextlib import closing, suppress
from itertools import chain, count
from pathlib import Path
from types import SimpleNamespace

import wandb

from pcbench import cli
from pcbench.sweep.launchers import base, parallel

FORK = multiprocessing.get_context("fork")


def run(folder, arguments):
    Path(folder).mkdir(exist_ok=True)
    os.chdir(folder)
    sys.argv[1:] = arguments
    cli.main()


def kill(victim):
    if victim == "worker":
        for worker in multiprocessing.active_children()[:1]:
            worker.kill()
    else:
        os.kill(0 if victim == "all" else os.getpid(), signal.SIGKILL)


def fork_the_workers():
    """A spawned one would be killed while it imports torch. Like it, these hold no other's pipe."""
    near_ends = []

    def pipe():
        near, far = FORK.Pipe()
        near_ends.append(near)
        return near, far

    def process(target, args):
        def serve():
            for end in near_ends:
                end.close()
            target(*args)
            wandb.teardown()  # a fork runs no exit handlers

        return FORK.Process(target=serve)

    parallel.multiprocessing = SimpleNamespace(
        get_context=lambda method: SimpleNamespace(Pipe=pipe, Process=process),
        parent_process=multiprocessing.parent_process,
    )


def after_tasks(tasks, act):
    def counted(original):
        def run(self, stages, folder):
            with closing(original(self, stages, folder)) as endings:
                for ending in chain([None], endings):
                    if next(ended) == tasks:
                        act()
                    if ending:
                        yield ending

        return run

    ended = count()
    for launcher in (base.Local, parallel.Parallel):
        launcher.run = counted(launcher.run)


def run_until_killed(folder, tasks, seconds, victim, overrides):
    os.setpgid(0, 0)
    timer = threading.Timer(seconds, kill, [victim])
    timer.daemon = True
    after_tasks(tasks, timer.start)
    if victim == "worker":  # the sweep would go on to its end, and leave little to kill
        after_tasks(tasks + 4, lambda: kill("all"))
    status = 1
    try:
        run(folder, [*grid, *overrides])
        status = 0
    except SystemExit as error:
        print(error)
    finally:
        with suppress(Exception):
            wandb.teardown()
        os._exit(status)  # unloading torch takes a second


answers = os.fdopen(os.dup(1), "w", buffering=1)
os.dup2(2, 1)
plain, *grid = sys.argv[1:]
run(plain, grid)
wandb.teardown()
fork_the_workers()
for line in sys.stdin:
    if (child := os.fork()) == 0:
        run_until_killed(*json.loads(line))
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), file=answers)
