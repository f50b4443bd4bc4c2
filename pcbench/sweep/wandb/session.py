"""A folder's one Weights & Biases run. Nothing that goes wrong in W&B reaches the job."""

from __future__ import annotations

import json
import logging
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from pcbench.runtime.atomic import write_json
from pcbench.sweep.request import Wandb

if TYPE_CHECKING:
    import wandb

STATE_FILE = "wandb/pcbench.json"
PATIENCE_SECONDS = 30  # for the service, at the start and at the end of a run

log = logging.getLogger(__name__)


class Run:
    # After one outage, this process stays offline rather than wait again for each run.
    unreachable: ClassVar[bool] = False

    def __init__(self, settings: Wandb, folder: Path) -> None:
        self.settings, self.folder = settings, folder
        self.exit_code = 0
        self._run: wandb.Run | None = None
        self._state = {"id": uuid.uuid4().hex[:16], "logged": None}
        with suppress(OSError, ValueError):
            self._state = json.loads((folder / STATE_FILE).read_bytes())

    def has_logged(self, content: str) -> bool:
        return self._state["logged"] == content

    @contextmanager
    def open(
        self, group: str, kind: str, name: str, config: dict[str, Any], content: str | None = None
    ) -> Iterator[Self]:
        """The id stays the same, so a second attempt continues or replaces the first one's run."""
        if self.settings.mode != "disabled":
            with self._guarded():
                self._start(group=group, job_type=kind, name=name, config=config)
        try:
            yield self
        except BaseException:
            self.exit_code, content = 1, None
            raise
        finally:
            if self._run:
                with self._guarded():
                    self._run.finish(self.exit_code)  # else the process's next run would join it
                    write_json(self.folder / STATE_FILE, self._state | {"logged": content})

    def log(self, values: dict[str, Any], step: int | None = None) -> None:
        if self._run:
            with self._guarded():
                self._run.log(values, step, commit=True)

    def upload(self, path: Path) -> None:
        """As a file in the run's own folder. An artifact would be staged on this node alone."""
        if self._run:
            with self._guarded():
                self._run.save(shutil.copy(path, self._run.dir), self._run.dir, policy="end")

    def _start(self, **identity: Any) -> None:
        write_json(self.folder / STATE_FILE, self._state | {"logged": None})
        for superseded in self.folder.glob(f"wandb/offline-run-*-{self._state['id']}"):
            shutil.rmtree(superseded)  # an offline run cannot resume
        if self.settings.mode == "online" and not Run.unreachable:
            try:
                self._run = self._init("online", resume="allow", **identity)
                return
            except Exception as error:
                Run.unreachable = True
                log.warning("W&B is out of reach (%s). Upload later: make wandb-sync", error)
        self._run = self._init("offline", **identity)

    def _init(self, mode: Literal["online", "offline"], **identity: Any) -> wandb.Run:
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        import wandb  # takes a second

        return wandb.init(
            mode=mode,
            project=self.settings.project,
            entity=self.settings.entity,
            id=self._state["id"],
            dir=self.folder,
            reinit="create_new",
            settings=wandb.Settings(
                silent=True,
                host="pcbench",  # not the machine's name
                console="off",
                init_timeout=PATIENCE_SECONDS,
                login_timeout=PATIENCE_SECONDS,
                finish_timeout=PATIENCE_SECONDS,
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
            log.warning("W&B failed (%s). The record in %s is not affected.", error, self.folder)
