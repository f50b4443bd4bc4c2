"""The stored-model format: plain values and tensors, so it loads with `weights_only=True`."""

import os
import pickle
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

import torch

from pcbench.data.preprocessing import Preprocessing
from pcbench.errors import StoredFileError
from pcbench.model import Model
from pcbench.plugins import trusted_class

FORMAT = 1

T = TypeVar("T")


def save_model(model: Model, path: Path) -> None:
    content = {
        "format": FORMAT,
        **blueprint(model),
        "weights": {name: tensor.cpu() for name, tensor in model.state_dict().items()},
        "preprocessing": asdict(model.preprocessing),
        "class_names": model.class_names,
    }
    with path.open("wb") as file:  # given a path, torch would hide why a write failed
        torch.save(content, file)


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
            model = rebuild(content)
        model.load_state_dict(content["weights"])
    model.preprocessing = Preprocessing(**content["preprocessing"])
    model.class_names = content["class_names"]
    return model.eval().requires_grad_(False)


def blueprint(model: Model) -> dict[str, Any]:
    """All but the weights."""
    kind = type(model)
    return {
        "architecture": f"{kind.__module__}.{kind.__qualname__}",
        "structure": model.structure(),
    }


def rebuild(blueprint: dict[str, Any]) -> Model:
    kind = stored_class(blueprint["architecture"], Model)  # type: ignore[type-abstract]
    return kind(**blueprint["structure"])


def stored_class(name: str, base: type[T]) -> type[T]:
    found = trusted_class(name)
    if found is None or not issubclass(found, base):
        raise StoredFileError(
            f"This pcbench has no model class {name!r}. If it is your own, name its folder with "
            "config_dir or --config-dir; otherwise upgrade pcbench."
        )
    return found
