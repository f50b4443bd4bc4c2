"""What each metric is. docs/results.md says how it is computed."""

from fnmatch import fnmatchcase
from functools import cache
from typing import Literal, NamedTuple

HIGHER, LOWER = "↑", "↓"


class Metric(NamedTuple):
    label: str = ""  # a line break shows where a heading may wrap
    decimals: int = 3
    better: str = ""  # for the model
    # Each place also has those of the places before it.
    shown: Literal["log", "terminal", "page"] | None = None
    robustness: bool = False  # a classifier that always says the same would excel at it
    # An attack that seeks the closest point ends on the boundary, and one with a budget at that.
    minimising: bool | None = None  # if it tells something under only one of the two
    whole_split: str | None = None  # its twin, if it covers only the attacked rows
    beside_a_proof: bool = True  # False: the proof's columns take its room in the terminal


# In the order of the reports' columns. * stands for a number or a name.
METRICS = {
    "clean/ll": Metric("clean\nll", 2, HIGHER, "log"),
    "attack/clean_ll": Metric("sample\nclean ll", 2, HIGHER, "terminal", whole_split="clean/ll"),
    "attacked/ll": Metric("attacked\nll", 2, HIGHER, "log"),
    "certified/ll": Metric("certified\nll", 2, HIGHER, "log"),
    "attacked/impossible": Metric("share\nimpossible", 3, LOWER, "log"),
    "attacked/joint_ll": Metric("attacked\njoint ll", 2, HIGHER, "terminal"),
    "certified/joint_ll": Metric("certified\njoint ll", 2, HIGHER, "terminal"),
    "transfer/ll": Metric("transfer\nll", 2, HIGHER, "log"),
    "clean/pixel_error_top": Metric("clean\nerror, top", 4, LOWER, "terminal"),
    "attacked/pixel_error_top": Metric("attacked\nerror, top", 4, LOWER, "terminal"),
    "clean/pixel_error_left": Metric("clean\nerror, left", 4, LOWER, "terminal"),
    "attacked/pixel_error_left": Metric("attacked\nerror, left", 4, LOWER, "terminal"),
    "clean/majority": Metric("majority\nclass", shown="terminal"),
    "clean/balanced_accuracy": Metric("balanced\naccuracy", 3, HIGHER, "terminal"),
    "clean/accuracy": Metric("clean\naccuracy", 3, HIGHER, "log"),
    "attack/clean_accuracy": Metric(
        "sample\nclean accuracy", 3, HIGHER, "terminal", whole_split="clean/accuracy"
    ),
    "attacked/accuracy": Metric("attacked\naccuracy", 3, HIGHER, "log", True),
    "certified/accuracy": Metric("certified\naccuracy", 3, HIGHER, "log", True),
    "attack/success_rate": Metric(
        "attack\nsuccess", 3, LOWER, "terminal", True, minimising=True, beside_a_proof=False
    ),
    "distance/mean": Metric(
        "mean\ndistance", 3, HIGHER, "terminal", True, minimising=True, beside_a_proof=False
    ),
    "distance/median": Metric("median\ndistance", 3, HIGHER, "log", True, minimising=True),
    "certified/radius": Metric("median\nradius", 3, HIGHER, "log", True),
    # These two tell how tight the proof is, and nothing of how robust the model is.
    "certified/ratio": Metric("proven\n/ found", 2, shown="terminal"),
    "certified/closed": Metric("exact\nshare", 2, shown="terminal", minimising=True),
    "credal/median": Metric("median\ncontamination", 4, HIGHER, "log", True),
    "credal/accuracy_at_0.01": Metric("accuracy,\n1% contaminated", 3, HIGHER, "terminal", True),
    "clean/ece": Metric("calibration\nerror", 3, LOWER, "page"),
    "attacked/ece": Metric("attacked\ncalibration error", 3, LOWER, "page", True, minimising=False),
    "clean/top3_accuracy": Metric("clean\ntop 3", 3, HIGHER, "page"),
    "attacked/top3_accuracy": Metric("attacked\ntop 3", 3, HIGHER, "page", True, minimising=False),
    "detection/auroc_not_evaded": Metric("AUROC,\nnot evaded", 3, HIGHER, "page"),
    "attack/samples": Metric("rows\nattacked", 0, shown="terminal"),
    "valid/ll": Metric("valid\nll", 2, HIGHER),
    "valid/attacked_ll": Metric("valid\nattacked ll", 2, HIGHER),
    "valid/certified_ll": Metric("valid\ncertified ll", 2, HIGHER),
    "valid/accuracy": Metric("valid\naccuracy", 3, HIGHER),
    "valid/balanced_accuracy": Metric("valid balanced\naccuracy", 3, HIGHER),
    "valid/attacked_accuracy": Metric("valid attacked\naccuracy", 3, HIGHER, robustness=True),
    "valid/certified_accuracy": Metric("valid certified\naccuracy", 3, HIGHER, robustness=True),
    "valid/median_distance": Metric("valid median\ndistance", 3, HIGHER, robustness=True),
    "valid/majority": Metric(),
    "clean/cll_*": Metric("clean\ncll *%", 2, HIGHER),
    "attacked/cll_*": Metric("attacked\ncll *%", 2, HIGHER),
    "credal/accuracy_at_*": Metric(better=HIGHER, robustness=True),
    "certified/accuracy_at_*": Metric(better=HIGHER, robustness=True),
    **dict.fromkeys(
        ("attacked/top*", "distance/mean_*", "distance/accuracy_at_*", "corrupted/*"),
        Metric(better=HIGHER, robustness=True),
    ),
    **dict.fromkeys(
        ("attacked/loss", "attack/success_rate_*"), Metric(better=LOWER, robustness=True)
    ),
    **dict.fromkeys(
        ("clean/top*", "clean/joint_ll", "transfer/cll_*", "detection/*"),
        Metric(better=HIGHER),
    ),
    **dict.fromkeys(("clean/loss", "transfer/pixel_error_*"), Metric(better=LOWER)),
    **dict.fromkeys(("certified/gap", "certified/seconds", "model/parameters"), Metric()),
    **dict.fromkeys(("attack/seconds", "attack/queries", "attack/vanished_gradients"), Metric()),
}


@cache
def metric(name: str) -> Metric | None:
    """None for one that only a user's attack knows."""
    for pattern, own in METRICS.items():
        if fnmatchcase(name, pattern):
            return own._replace(label=own.label.replace("*", name[len(pattern) - 1 :]))
    return None


def shown_in(*places: str) -> list[str]:
    return [name for name, own in METRICS.items() if own.shown in places]


def of_robustness(name: str) -> bool:
    """A report may not compare these for a classifier that does not beat the majority."""
    return bool((own := metric(name)) and own.robustness)
