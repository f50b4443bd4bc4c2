"""Bring the blueprint of a model that an earlier release stored up to today's format."""

from typing import Any

RENAMED = {
    "pcbench.own_models.OwnClassifier": "pcbench.models.own.OwnClassifier",
    "pcbench.own_models.OwnDensity": "pcbench.models.own.OwnDensity",
}


def from_format_1(blueprint: dict[str, Any]) -> dict[str, Any]:
    """There, a structure had `min_variance` in place of a family of leaves; None meant bits."""
    name, structure = blueprint["architecture"], dict(blueprint["structure"])
    if name.startswith("pcbench.") and (floor := structure.pop("min_variance", None)):
        structure["family"] = {"name": "gaussian", "min_variance": floor}
    if name == "pcbench.circuits.class_selective.ClassSelective":
        structure["members"] = list(map(from_format_1, structure["members"]))
    return {"architecture": RENAMED.get(name, name), "structure": structure}
