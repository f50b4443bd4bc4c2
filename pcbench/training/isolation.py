"""The process-wide settings that training and attacks run under, and their undoing."""

import logging
import signal
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch
from pytorch_lightning import Callback, LightningModule, Trainer

from pcbench.models.precision import full_precision
from pcbench.runtime.plugins import restoring

_ONE_AT_A_TIME = threading.RLock()  # threads share torch's random stream


@contextmanager
def isolated() -> Iterator[None]:
    """Results then do not depend on the caller's settings, and the caller gets those back."""
    with _ONE_AT_A_TIME, torch.inference_mode(False), torch.enable_grad(), ExitStack() as stack:
        gpus = torch.cuda.device_count() * torch.cuda.is_initialized()
        stack.enter_context(torch.random.fork_rng(range(gpus)))
        stack.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(torch.float32)
        flushing = bool(torch.tensor(torch.finfo().tiny) / 2 == 0)  # torch has no getter
        stack.callback(torch.set_flush_denormal, flushing)
        torch.set_flush_denormal(True)  # circuits produce many, and some CPUs crawl on them
        for device in ("cpu", "cuda"):  # a model's own guard ends before its backward pass
            stack.enter_context(full_precision(torch.device(device)))
        _undo_lightning(stack)
        yield


class CallersSigterm(Callback):
    """A caller with its own handler decides what SIGTERM does. Lightning would exit regardless,
    and SLURM counts an exit in a pre-emption's grace time against the job."""

    def __init__(self) -> None:
        self.handler = signal.getsignal(signal.SIGTERM)

    def on_train_start(self, trainer: Trainer, mode: LightningModule) -> None:
        in_main = threading.current_thread() is threading.main_thread()
        if in_main and self.handler not in (None, signal.SIG_DFL):
            signal.signal(signal.SIGTERM, self.handler)

    def on_validation_start(self, trainer: Trainer, mode: LightningModule) -> None:
        self.on_train_start(trainer, mode)


def _undo_lightning(stack: ExitStack) -> None:
    stack.enter_context(restoring("CUBLAS_WORKSPACE_CONFIG"))
    stack.callback(setattr, torch.backends.cudnn, "benchmark", torch.backends.cudnn.benchmark)
    stack.callback(
        torch.use_deterministic_algorithms,
        torch.are_deterministic_algorithms_enabled(),
        warn_only=torch.is_deterministic_algorithms_warn_only_enabled(),
    )
    # After one Ctrl-C it would leave the next ones ignored.
    handler = signal.getsignal(signal.SIGINT)
    if handler is not None and threading.current_thread() is threading.main_thread():
        stack.callback(signal.signal, signal.SIGINT, handler)
    # It repeats a banner and hints about DataLoaders and loggers for every trainer.
    stack.enter_context(warnings.catch_warnings())
    for name in ("pytorch_lightning", "lightning_fabric"):
        logger = logging.getLogger(name)
        stack.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.WARNING)
        warnings.filterwarnings("ignore", module=name)
