"""min_norm against adv-lib's minimum-norm attacks, on validation rows of MNIST's image circuits.

The target: on at most 3% of the rows, the best of them is over 2% closer. This runs in the peers'
environment. Arguments such as `conv_small:generative:l2` or `--rows=50` narrow it.
"""

import sys
import time
from argparse import ArgumentParser
from collections.abc import Callable
from functools import partial
from itertools import product
from unittest.mock import Mock

import numpy as np
import torch
from torch import Tensor

from benchmarks.common import machine, stored_model
from pcbench.attacks.min_norm import min_norm
from pcbench.attacks.norm_bounded import Attack, run_verified
from pcbench.attacks.norms import NORMS
from pcbench.attacks.threat import Anchors, Oracle, Threat
from pcbench.data.dataset import Dataset
from pcbench.models.base import Model
from pcbench.training.isolation import isolated

ROWS, BATCH = 100, 32
FIRST_ROW = 1000  # min_norm's settings were chosen on earlier validation rows
TOLERANCE = 1.02
STEPS = 1000
CASES = list(product(("conv_small", "dgc_small"), ("discriminative", "generative"), NORMS))

Peer = Callable[[Callable[[Tensor], Tensor], Tensor, Tensor], Tensor]


def peers(norm: float) -> dict[str, Peer]:
    sys.modules["visdom"] = Mock()  # adv-lib imports it, for plots that we never ask for
    from adv_lib import attacks
    from adv_lib.attacks.auto_pgd import minimal_apgd

    widest = 6.0 if norm == 2 else 0.5
    either = {
        "FMN": partial(attacks.fmn, norm=norm, steps=STEPS, α_init=1 if norm == 2 else 10),
        "PDPGD": partial(attacks.pdpgd, norm=norm),
        "APGD": partial(
            minimal_apgd, norm=norm, max_eps=widest, binary_search_steps=9, targeted_version=True
        ),
    }
    l2_only = {
        "DDN": partial(attacks.ddn, steps=STEPS, levels=None),
        "ALMA": partial(attacks.alma, num_steps=STEPS, init_lr_distance=0.1),
        "PDGD": attacks.pdgd,
    }
    return {**either, **(l2_only if norm == 2 else {})}


def in_pixels(peer: Peer, oracle: Oracle, x: Tensor, y: Tensor, threat: Threat) -> Tensor:
    """adv-lib expects values from 0 to 1."""
    black, white = threat.bounds

    def logits(pixels: Tensor) -> Tensor:
        return oracle(black.lerp(white, pixels))

    pixels = ((x - black) / (white - black)).clamp(0, 1)
    return torch.lerp(black, white, peer(logits, pixels, y).detach())


def correct_rows(model: Model, data: Dataset, first: int, count: int) -> tuple[Tensor, Tensor]:
    x, y = data.valid.tensors()
    assert y is not None
    rows = first + (model(x[first:]).argmax(1) == y[first:]).nonzero()[:count, 0]
    return x[rows], y[rows]


def measure(
    attack: Attack, model: Model, x: Tensor, y: Tensor, threat: Threat
) -> tuple[np.ndarray, float]:
    """Each row's distance, as pcbench verifies it, and the milliseconds for a row."""
    torch.manual_seed(0)
    start = time.perf_counter()
    batches = zip(x.split(attack.batch_size), y.split(attack.batch_size), strict=True)
    found = [run_verified(attack, model, *batch, threat).distance for batch in batches]
    return torch.cat(found).numpy(), 1e3 * (time.perf_counter() - start) / len(x)


def line(name: str, mode: str, norm: str, rows: int) -> str:
    cell = f"experiment=thesis-table-4.3 dataset=mnist model={name} mode={mode}"
    model, data = stored_model(*cell.split())
    anchors = Anchors(model, torch.from_numpy(data.train.x))
    threat = Threat(NORMS[norm], torch.from_numpy(data.bounds), anchors)
    run = partial(measure, model=model, threat=threat)
    x, y = correct_rows(model, data, FIRST_ROW, rows)
    ours, our_ms = run(Attack(min_norm, BATCH, minimises=True), x=x, y=y)
    theirs = {
        title: run(Attack(partial(in_pixels, peer), rows, minimises=True), x=x, y=y)
        for title, peer in peers(NORMS[norm]).items()
    }
    best = np.min([distances for distances, _ in theirs.values()], 0)
    leader = min(theirs, key=lambda title: np.median(theirs[title][0]))
    return (
        f"| {name} | {mode} | {norm} | {np.median(ours):.3f} | {our_ms:.0f} "
        f"| {leader} {np.median(theirs[leader][0]):.3f} | {theirs[leader][1]:.0f} "
        f"| {np.median(best):.3f} | {sum(ms for _, ms in theirs.values()):.0f} "
        f"| {(ours > TOLERANCE * best).sum()} | {(best > TOLERANCE * ours).sum()} |"
    )


@isolated()
def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--rows", type=int, default=ROWS)
    wanted = parser.parse_args()
    print(f"Median distances, and milliseconds a row, on {wanted.rows} rows; {machine()}\n")
    print(
        "| model | mode | norm | min_norm | ms | best single peer | ms | each row's best peer | ms "
        "| rows where they are 2% closer | where min_norm is |"
    )
    print("|---|---|---|" + "--:|" * 8)
    for case in CASES:
        if not wanted.cases or ":".join(case) in wanted.cases:
            print(line(*case, wanted.rows), flush=True)


if __name__ == "__main__":
    main()
