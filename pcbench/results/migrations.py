"""What records and manifests of format 1 leave unsaid. These names are those of release 0.2.0."""

from collections.abc import Mapping
from typing import Any

from pcbench.results.kinds import AttackKind, Kinds, ModeKind

_MODES = "baseline discriminative hybrid generative adversarial regularized robust"
_ATTACKS = {
    **dict.fromkeys(("greedy", "random", "worst_case"), AttackKind("likelihood")),
    **dict.fromkeys(("cw", "min_norm"), AttackKind("class", minimises=True, gradients=True)),
    "hsj": AttackKind("class", minimises=True, gradients=False),
    "fgm": AttackKind("class", gradients=True, caveat="fgm is a single gradient step."),
    "pgd": AttackKind("class", gradients=True, caveat="This pgd is a single run, which can stall."),
    "noise": AttackKind(level="σ of the noise"),
    "missing": AttackKind(level="share missing"),
}


def kinds_in_format_1(settings: Mapping[str, Any]) -> Kinds:
    """From a cell's axes and flat settings. Any other attack with a norm aimed at the class."""
    unlisted = AttackKind("class", minimises="attack.eps" not in settings)
    attack = _ATTACKS.get(settings["attack"], unlisted if settings.get("norm") else AttackKind())
    ranks = {name: rank for rank, name in enumerate(_MODES.split())}
    return Kinds(attack, ModeKind(ranks.get(settings["mode"]), settings["mode"] == "baseline"))
