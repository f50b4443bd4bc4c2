"""Choose the accelerator, and make sure that torch can compute on it."""

import warnings
from functools import cache

import torch

from pcbench.errors import ConfigError

ADVICE = (
    "For a GPU before Turing (V100, GTX 10xx) or a driver before 580, install the CUDA 12.6 builds "
    "of torch and torchvision: see 'An older GPU or driver' in docs/cluster.md. "
    "To do without the GPU, set trainer.accelerator=cpu."
)


def choose_accelerator(wanted: str) -> str:
    """Lightning would also take a Mac's MPS, which lacks float64 and operations that we use."""
    if wanted not in ("auto", "gpu", "cuda"):
        return wanted
    if torch.cuda.is_available():
        return "cuda"
    # The driver lists a GPU that CUDA cannot start on. A job must not idle it for hours, unseen.
    if torch.cuda.device_count():
        check_usable(torch.device("cuda"))
    if wanted == "auto":
        return "cpu"
    raise ConfigError(
        f"trainer.accelerator={wanted} needs a CUDA GPU, and torch finds none here. Set "
        "trainer.accelerator=cpu, or send the jobs to a GPU with launcher=slurm launcher.gpus=1."
    )


@cache
def check_usable(device: torch.device) -> None:
    """torch calls a GPU available although it has no kernels for it."""
    if device.type != "cuda":
        return
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # torch's own say the same at length
            torch.ones(2, device=device).sum().item()
    except RuntimeError as error:
        cause = str(error).strip().partition("\n")[0]
        advice = "Another process may be using it." if _is_taken(cause) else ADVICE
        raise ConfigError(
            f"torch {torch.__version__} cannot use this machine's CUDA GPU ({cause}). {advice}"
        ) from error


def device_name(device: torch.device) -> str:
    return f"cuda ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else device.type


def _is_taken(cause: str) -> bool:
    return "out of memory" in cause or "busy" in cause
