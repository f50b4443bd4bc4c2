"""The stored-model format: plain values and tensors, so it loads with `weights_only=True`."""

import os
import pickle
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

import torch

from pcbench.data.preprocessing import Preprocessing
from pcbench.errors import StoredFileError
from pcbench.model import Model

FORMAT = 1


def save_model(model: Model, path: Path) -> None:
    content = {
        "format": FORMAT,
        "architecture": f"{type(model).__module__}.{type(model).__qualname__}",
        "structure": model.structure(),
        "weights": {name: tensor.cpu() for name, tensor in model.state_dict().items()},
        "preprocessing": asdict(model.preprocessing),
        "class_names": model.class_names,
    }
    torch.save(content, path)


def load_model(path: str | os.PathLike[str]) -> Model:
    unreadable = f"{path} is damaged or is not a pcbench model. Rerun its sweep to train it again."
    with Path(path).open("rb") as file, torch.inference_mode(False):
        try:
            content = torch.load(file, map_location="cpu", weights_only=True)
        except (RuntimeError, OSError, EOFError, LookupError, pickle.UnpicklingError) as error:
            raise StoredFileError(unreadable) from error
        if not isinstance(content, dict) or not {"format", "architecture"} <= content.keys():
            raise StoredFileError(unreadable)
        if content["format"] != FORMAT:
            raise StoredFileError(
                f"{path} has model format {content['format']}, and this pcbench reads format "
                f"{FORMAT}. Upgrade pcbench."
            )
        # Constructors draw initial weights; loading must not move the caller's random stream.
        with torch.random.fork_rng(devices=[]):
            model = _architecture(content["architecture"])(**content["structure"])
        model.load_state_dict(content["weights"])
    model.preprocessing = Preprocessing(**content["preprocessing"])
    model.class_names = content["class_names"]
    return model.eval().requires_grad_(False)


def _architecture(name: str) -> type[Model]:
    """Look up a model class. A file cannot make us import or call anything else."""
    module, _, class_name = name.rpartition(".")
    try:
        found = getattr(import_module(module), class_name) if name.startswith("pcbench.") else None
    except (ImportError, AttributeError):
        found = None
    if not (isinstance(found, type) and issubclass(found, Model)):
        raise StoredFileError(f"This pcbench has no model class {name!r}. Upgrade pcbench.")
    return found
