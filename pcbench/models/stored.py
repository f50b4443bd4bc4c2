"""The stored-model format: plain values and tensors, so it loads with `weights_only=True`."""

import os
import pickle
from dataclasses import asdict
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import torch

from pcbench.data.preprocessing import Preprocessing
from pcbench.errors import StoredFileError
from pcbench.models.base import Model
from pcbench.models.migrations import from_format_1
from pcbench.runtime.atomic import replacing
from pcbench.runtime.plugins import trusted_class

FORMAT = 2

T = TypeVar("T")


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    """An existing file is replaced only once the new one is whole."""
    target = Path(path).expanduser().resolve()
    if not isinstance(model, Model):
        raise TypeError(f"Expected a model, such as an estimator's model_, got {type(model)}.")
    if not target.parent.is_dir() or (target.exists() and not target.is_file()):
        raise StoredFileError(f"{path} must name a file, in a folder that exists.")
    with replacing(target) as file:
        write_model(model, file)


def write_model(model: Model, file: BinaryIO) -> None:
    content = {
        "format": FORMAT,
        **blueprint(model),
        "weights": {name: tensor.cpu() for name, tensor in model.state_dict().items()},
        "preprocessing": asdict(model.preprocessing),
        "class_names": model.class_names,
    }
    torch.save(content, file)  # given a path, torch would hide why a write failed


def load_model(path: str | os.PathLike[str]) -> Model:
    with Path(path).expanduser().open("rb") as file:
        return read_model(file, path)


def read_model(file: BinaryIO, path: object) -> Model:
    unreadable = f"{path} is damaged or is not a pcbench model. Rerun its sweep to train it again."
    with torch.inference_mode(False):
        try:
            content = torch.load(file, map_location="cpu", weights_only=True)
        except (RuntimeError, OSError, EOFError, LookupError, pickle.UnpicklingError) as error:
            raise StoredFileError(unreadable) from error
        if not isinstance(content, dict) or not {"format", "architecture"} <= content.keys():
            raise StoredFileError(unreadable)
        if content["format"] not in range(1, FORMAT + 1):
            raise StoredFileError(
                f"{path} has model format {content['format']}, and this pcbench reads formats "
                f"up to {FORMAT}. Upgrade pcbench."
            )
        # Constructors draw initial weights; loading must not move the caller's random stream.
        with torch.random.fork_rng(devices=[]):
            model = rebuild(from_format_1(content) if content["format"] == 1 else content)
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
    kind = stored_class(blueprint["architecture"], Model)
    return kind(**blueprint["structure"])


def stored_class(name: str, base: type[T]) -> type[T]:
    found = trusted_class(name)
    if found is None or not issubclass(found, base):
        raise StoredFileError(
            f"This pcbench has no model class {name!r}. If it is your own, name its folder with "
            "config_dir or --config-dir; otherwise upgrade pcbench."
        )
    return found
