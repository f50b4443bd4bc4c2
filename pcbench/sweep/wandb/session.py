"""A folder's one Weights & Biases run. Nothing that goes wrong in W&B reaches the job."""

from __future__ import annotations

import logging
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from pcbench.sweep.request import Wandb
from pcbench.sweep.store import digest
from pcbench.sweep.wandb.state import STATE_FILE, Stage, State

if TYPE_CHECKING:
    import wandb

START_SECONDS = FINISH_SECONDS = 30  # how long to wait for the service

log = logging.getLogger(__name__)


class Run:
    # After one outage, this process stays offline rather than wait again for each run.
    unreachable: ClassVar[bool] = False

    def __init__(self, settings: Wandb, folder: Path) -> None:
        self.settings, self.folder = settings, folder
        self.exit_code = 0
        self._run: wandb.Run | None = None
        self._failed = False
        self._state = State(uuid.uuid4().hex[:16])
        with suppress(OSError, ValueError, TypeError):
            self._state = State.read(folder / STATE_FILE)

    def has_logged(self, content: str) -> bool:
        return self._state.logged == content

    @contextmanager
    def open(
        self,
        group: str,
        kind: str,
        name: str,
        config: dict[str, Any],
        content: str | None = None,
        error: str | None = None,
    ) -> Iterator[Self]:
        """A second attempt continues or replaces the first one's run. But W&B never takes a value
        out of a run, so another `error` or `config` gets a run of its own."""
        self.exit_code = int(error is not None)
        if self.settings.mode != "disabled":
            with self._guarded():
                run_id = self._state.id + digest([config, error])[:8]
                self._start(id=run_id, group=group, job_type=kind, name=name, config=config)
        ended = True
        try:
            yield self
        except BaseException as cause:
            # After an interruption the work goes on later, so there is nothing to upload yet.
            self.exit_code, content, ended = 1, None, isinstance(cause, Exception)
            raise
        finally:
            if self._run:
                with self._guarded():
                    self._finish(self._run, content, ended and not self._failed)

    def _finish(self, run: wandb.Run, content: str | None, ended: bool) -> None:
        online = not run.offline
        try:
            run.finish(self.exit_code)  # else the process's next run would join it
        except TimeoutError:
            if not online:
                raise
            Run.unreachable = True
            log.warning("W&B did not take all of a run. Upload later: make wandb-sync")
            if ended:
                self._save(None, "on_disk")
        except Exception:
            _restart_service()
            raise
        else:
            if ended:
                self._save(content, "streamed" if online else "on_disk")

    def _save(self, logged: str | None, stage: Stage) -> None:
        State(self._state.id, logged, stage).write(self.folder / STATE_FILE)

    def log(self, values: dict[str, Any], step: int | None = None) -> None:
        if self._run and not self._failed:
            with self._guarded():
                self._run.log(values, step, commit=True)

    def upload(self, path: Path) -> None:
        """As a file in the run's own folder. An artifact would be staged on this node alone."""
        if self._run:
            with self._guarded():
                self._run.save(shutil.copy(path, self._run.dir), self._run.dir, policy="end")

    def _start(self, **identity: Any) -> None:
        self._save(None, "unfinished")
        for superseded in self._state.runs_in(self.folder / "wandb"):
            shutil.rmtree(superseded)  # a folder cannot be resumed, and this run says it all again
        if self.settings.mode == "online" and not Run.unreachable:
            try:
                self._run = self._init("online", resume="allow", **identity)
                return
            except Exception as error:
                Run.unreachable = True
                log.warning("W&B is out of reach (%s). Upload later: make wandb-sync", error)
        try:
            self._run = self._init("offline", **identity)
        except Exception:
            _restart_service()
            raise

    def _init(self, mode: Literal["online", "offline"], **identity: Any) -> wandb.Run:
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        import wandb  # takes a second

        return wandb.init(
            mode=mode,
            project=self.settings.project,
            entity=self.settings.entity,
            dir=self.folder,
            reinit="create_new",
            settings=wandb.Settings(
                silent=True,
                host="pcbench",  # not the machine's name
                console="off",
                init_timeout=START_SECONDS,
                login_timeout=START_SECONDS,
                finish_timeout=FINISH_SECONDS,
                finish_timeout_raises=True,
                save_code=False,
                disable_git=True,
                x_disable_meta=True,
                x_disable_stats=True,
                x_save_requirements=False,
            ),
            **identity,
        )

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not self._failed:
                cause = str(error) or type(error).__name__
                log.warning("W&B failed (%s). The record in %s is intact.", cause, self.folder)
            self._failed = True


def _restart_service() -> None:
    """If W&B's helper process has died, this process's later runs would all fail too."""
    with suppress(Exception):
        import wandb

        wandb.teardown()
