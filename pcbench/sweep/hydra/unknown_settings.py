"""The message for a key that does not exist. It names only keys that the same command accepts."""

from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from pkgutil import resolve_name
from typing import Any

from omegaconf import DictConfig, OmegaConf

from pcbench.errors import ConfigError
from pcbench.sweep.hydra.groups import PARTS, defaulted

NO_SETTINGS = ("_target_", "name", "sizes", "sha256", "hydra", "scale")


def unlisted(config: DictConfig) -> set[str]:
    """Keys that need no +, although no YAML file has them: each key there slows planning."""
    from pcbench.sweep.components.optimizers import ADAMS
    from pcbench.sweep.components.trainer import TRAINER_KEYS

    adam = OmegaConf.select(config, "optimizer.name") in ("adam", "thesis")
    return {f"trainer.{key}" for key in TRAINER_KEYS} | {f"optimizer.{k}" for k in ADAMS if adam}


def no_such_setting(key: str, configs: Sequence[DictConfig]) -> ConfigError:
    """`configs` are those of a cell, or of all points of a grid."""
    group, _, rest = key.replace("/", ".").partition(".")
    if key in configs[0]:
        return ConfigError(f"{key} lacks one of those keys. Write each as {key}.KEY=VALUE.")
    if group not in PARTS or not rest:
        known = _keys(OmegaConf.to_container(configs[0]), "")
        hint = suggestion(key, sorted({"experiment", "scale", *known, *unlisted(configs[0])}))
        return ConfigError(f"There is no setting {key}.{hint} --help lists them.")
    nodes = {str(config[group].get("name")): config[group] for config in configs}
    further = (own.partition(".") for config in configs for own in unlisted(config))
    settings = sorted(
        {own for node in nodes.values() for own in _settings(node)}
        | {own for start, _, own in further if start == group}
    )
    hint = suggestion(key, [f"{group}.{own}" for own in settings])
    offer = f" Its settings are {', '.join(settings)}." if settings else f" Choose another {group}."
    if not all(str(node.get("_target_")).startswith("pcbench.") for node in nodes.values()):
        offer += f" If your class takes it, add it to that option's YAML file, or write +{key}."
    elif group == "optimizer" and not hint:
        offer += _for_an_optimizer(rest, nodes)
    return ConfigError(f"{group}={','.join(nodes)} has no setting {key}.{hint}{offer}")


def _for_an_optimizer(key: str, names: Iterable[str]) -> str:
    from pcbench.sweep.components.optimizers import ADAMS, NOT_FOR_EM

    if key in ADAMS and any(name.endswith("_em") for name in names):
        return f" {NOT_FOR_EM}"
    return f" For another of torch's: optimizer._target_=torch.optim.NAME +optimizer.{key}=VALUE."


def suggestion(word: str, known: Iterable[str]) -> str:
    """A shared prefix such as `optimizer.` does not make two keys alike."""
    parent, _, last = word.rpartition(".")
    parts = {key: key.rpartition(".") for key in known}
    siblings = {end: key for key, (start, _, end) in parts.items() if start == parent}
    close = [siblings[end] for end in get_close_matches(last, siblings)]
    close += get_close_matches(word, [key for key, own in parts.items() if own[2] == last], 1, 0)
    return f" Did you mean {close[0]}?" if close else ""


def _settings(node: DictConfig) -> Iterator[str]:
    try:
        fields = getattr(resolve_name(node._target_), "model_fields", ("h", "norm", "samples"))
    except (ImportError, AttributeError, ValueError):
        fields = ()
    unused = defaulted(node) - set(fields)
    return (key for key in _keys(OmegaConf.to_container(node), "") if key not in unused)


def _keys(node: Any, prefix: str) -> Iterator[str]:
    for key, value in node.items():
        if key not in NO_SETTINGS:
            yield f"{prefix}{key}"
            if isinstance(value, dict):
                yield from _keys(value, f"{prefix}{key}.")
