"""Decide whether a sweep attacks the validation rows too, which doubles the cost of its attacks."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from pcbench.errors import ConfigError
from pcbench.results.manifest import flat_settings
from pcbench.results.tuning import (
    ATTACKED_TWINS,
    TUNABLE,
    Selection,
    answer,
    question,
    twins_under,
)
from pcbench.sweep.components.attacks import ClassifierAttack, NoAttack
from pcbench.sweep.components.base import Trait, TransferableAttack
from pcbench.sweep.components.corruptions import Corruption
from pcbench.sweep.components.hamming import Greedy, HammingAttack
from pcbench.sweep.plan import Plan, PlannedCell


def with_validation(planned: Plan, is_study: bool = False) -> Plan:
    """Only where there is a choice to make. A study varies settings in order to show them all."""
    selection = planned.selection
    _check(planned.cells, selection)
    if not selection.metric and (is_study or not _varies(planned.cells, selection)):
        return planned
    cells = [
        replace(own, keys=replace(own.keys, validated=bool(_twins(own) & {*ATTACKED_TWINS})))
        for own in planned.cells
    ]
    return replace(planned, cells=cells)


def _varies(cells: Sequence[PlannedCell], selection: Selection) -> bool:
    answers = defaultdict(set)
    for cell in (own.cell for own in cells):
        settings = cell.axes() | flat_settings(cell.settings())
        asked = question(settings, cell.attack.attack_kind, selection.for_each)
        answers[repr(asked)].add(repr(answer(settings)))
    return any(len(own) > 1 for own in answers.values())


def _check(cells: Sequence[PlannedCell], selection: Selection) -> None:
    """Before any model trains in vain."""
    for key in selection.for_each:
        known = (key in flat_settings(own.cell.settings()) for own in cells)
        if not (key.startswith(TUNABLE) and any(known)):
            raise ConfigError(
                f"select_for_each names {key}, which is no setting of this grid's models or their "
                "training. Name one such as model.depth."
            )
    if selection.metric and selection.metric not in (given := set().union(*map(_twins, cells))):
        raise ConfigError(
            f"No cell of this command has {selection.metric}. Choose another attack, or "
            f"select={' or '.join(sorted(given))}."
        )


def _twins(planned: PlannedCell) -> set[str]:
    """The validation metrics that it can have. A user's attack may give any."""
    cell, attack = planned.cell, planned.cell.attack
    names = {"valid/ll", "valid/accuracy", "valid/balanced_accuracy"}
    # The official MNIST-C has corrupted test images alone.
    if not (isinstance(attack, NoAttack) or Trait.MNIST in attack.requirements()):
        names |= {*twins_under(attack.attack_kind)}
    if attack.target.startswith("pcbench."):
        on_likelihood = isinstance(attack, TransferableAttack)
        possible = {
            "valid/attacked_ll": on_likelihood,
            "valid/certified_ll": on_likelihood and not isinstance(attack, HammingAttack),
            "valid/attacked_accuracy": isinstance(attack, ClassifierAttack | Corruption)
            or (isinstance(attack, Greedy) and attack.eps is None),  # it has no numbers to move
            "valid/certified_accuracy": attack.attack_kind.proves,
        }
        names = {name for name in names if possible.get(name, True)}
    has = {True: Trait.LIKELIHOOD in cell.subject.offers(), False: planned.data_sizes["class_rows"]}
    return {name for name in names if has[name.endswith("ll")]}
