"""Resume training at the start of its last epoch, with the same result as if it had gone on.

Lightning's own checkpoints come before an epoch's plateau scheduler has stepped, and hold no
random streams. So the state is saved between epochs, and a new trainer gets what is left to do.
"""

import pickle
import time
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer

from pcbench.runtime.atomic import replacing

SAVING_SHARE = 0.1  # of the training time, at most; short epochs of a large model are skipped


class Resumption(Callback):
    def __init__(self, path: Path | None, parts: Mapping[str, Any]) -> None:
        """`parts` have `state_dict` and `load_state_dict`, and get their saved state at once."""
        self.path, self.parts = path, parts
        self.saved: dict[str, Any] = _read(path) if path else {}
        self.epochs, self.steps, self.seconds = self.saved.get("done", (0, 0, 0.0))
        self.started = self.next_save = time.monotonic()
        for name, part in parts.items() if self.saved else ():
            part.load_state_dict(self.saved[name])

    def remaining(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """The trainer's arguments, with what is done taken off its limits."""
        left = dict(arguments)
        done = {"max_epochs": self.epochs, "min_epochs": self.epochs, "max_steps": self.steps}
        done["min_steps"] = self.steps
        for limit in done.keys() & left.keys():
            left[limit] = max(0, left[limit] - done[limit])
        if "max_time" in left:
            days, hours, minutes, seconds = map(int, left["max_time"].split(":"))
            left["max_time"] = timedelta(days, seconds - self.seconds, hours=hours, minutes=minutes)
        return left

    def on_train_epoch_start(self, trainer: Trainer, mode: LightningModule) -> None:
        optimizer, scheduler = trainer.optimizers[0], trainer.lr_scheduler_configs[0].scheduler
        gpus = [mode.device] if mode.device.type == "cuda" else []
        # A new trainer counts the epochs between validations from its own start.
        validated = trainer.current_epoch % (trainer.check_val_every_n_epoch or 1) == 0
        saves = validated and trainer.current_epoch > 0
        if self.saved:
            optimizer.load_state_dict(self.saved["optimizer"])
            scheduler.load_state_dict(self.saved["scheduler"])
            trainer.should_stop = self.saved["should_stop"]
            torch.set_rng_state(self.saved["random"])
            for state, gpu in zip(self.saved["gpu_random"], gpus, strict=False):
                torch.cuda.set_rng_state(state, gpu)
            self.saved = {}
        elif self.path and saves and (now := time.monotonic()) >= self.next_save:
            state = {name: part.state_dict() for name, part in self.parts.items()}
            state |= {
                "optimizer": optimizer.state_dict(),
                "scheduler": scheduler.state_dict(),
                "should_stop": trainer.should_stop,
                "random": torch.get_rng_state(),
                "gpu_random": list(map(torch.cuda.get_rng_state, gpus)),
                "done": (
                    self.epochs + trainer.current_epoch,
                    self.steps + trainer.global_step,
                    self.seconds + now - self.started,
                ),
            }
            with replacing(self.path) as file:
                torch.save(state, file)
            self.next_save = now + (time.monotonic() - now) / SAVING_SHARE


def _read(path: Path) -> Any:
    """A damaged checkpoint counts as none."""
    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except (RuntimeError, OSError, EOFError, LookupError, pickle.UnpicklingError):
        return {}
