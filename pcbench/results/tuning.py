"""What may be chosen on the validation rows, and by which metrics. For plans and reports."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from pcbench.errors import ConfigError
from pcbench.results.kinds import AttackKind

# Each metric of the validation rows, with the same measure on the test rows. Higher is better.
CLEAN_TWINS = {
    "valid/ll": "clean/ll",
    "valid/accuracy": "clean/accuracy",
    "valid/balanced_accuracy": "clean/balanced_accuracy",
}
ATTACKED_TWINS = {
    "valid/attacked_ll": "attacked/ll",
    "valid/certified_ll": "certified/ll",
    "valid/attacked_accuracy": "attacked/accuracy",
    "valid/certified_accuracy": "certified/accuracy",
    "valid/median_distance": "distance/median",
}
TWINS = CLEAN_TWINS | ATTACKED_TWINS

TUNABLE = ("model.", "mode.", "optimizer.", "stopping.", "trainer.")
BUDGET = ("h", "norm", "eps")
# Records from before a setting, and attacks that have no use for it, lack its key.
UNSAID: tuple[object, ...] = (None, [], {}, "std")
TRANSFERS = "attack.transfers"  # only adds metrics, and is off for a model without a likelihood

Settings = Mapping[str, Any]  # a cell's axes and flat settings


class Selection(NamedTuple):
    metric: str | None = None
    for_each: tuple[str, ...] = ()  # settings whose every value gets a winner of its own


NO_SELECTION = Selection()


def checked_metric(name: str | None) -> str | None:
    if name is None or name in TWINS:
        return name
    twin = next((own for own, of_test in TWINS.items() if of_test == name), None)
    reason = f"is measured on the test rows. Choose by {twin}" if twin else "is not valid"
    raise ConfigError(f"select={name} {reason}. It takes {', '.join(TWINS)}.")


def twins_under(kind: AttackKind) -> list[str]:
    """The search for the closest point has no budget, so the accuracy that it leaves is no guide.
    Any other attack stops at its budget, so its distances are none."""
    unbounded = kind.minimises and not kind.proves
    idle = {"valid/attacked_accuracy": unbounded, "valid/median_distance": not kind.minimises}
    return [name for name in ATTACKED_TWINS if not idle.get(name)]


def question(settings: Settings, kind: AttackKind, for_each: Collection[str]) -> dict[str, Any]:
    """What rivals share, and so is never chosen: the data, the model, the mode and the threat.

    Attacks with an aim are ways to meet one budget, and do not count. Where the attack has no
    budget, the mode's is all that states the threat.
    """
    keys = ["dataset", "model", "mode", *for_each]
    keys += [f"{'mode' if settings.get(f'attack.{k}') is None else 'attack'}.{k}" for k in BUDGET]
    parts = ("dataset.", "threat.") if kind.aim else ("dataset.", "threat.", "attack")
    keys += sorted(key for key in settings if key.startswith(parts) and key != TRANSFERS)
    return {key: settings[key] for key in keys if settings.get(key) not in UNSAID}


def answer(settings: Settings) -> dict[str, Any]:
    """The settings in which rivals may differ."""
    return {key: own for key, own in settings.items() if key.startswith(TUNABLE)}
