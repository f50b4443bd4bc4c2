"""CUDA against the CPU. These need only torch and Lightning."""

from copy import deepcopy
from functools import partial

import pytest
import torch
from torch.testing import assert_close

import pcbench
from pcbench.attacks.hamming import exact, greedy, worst_random_neighbour
from pcbench.circuits.em import AveragedEm, ExpectationMaximisation
from pcbench.data.dataset import Split
from pcbench.training.fit import fit
from pcbench.training.modes import Regularized, Schedule
from tests.circuits import FAMILIES, random_cnet, random_hclt, random_rat, with_missing

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize("family", [*FAMILIES, partial(random_rat, gaussian=True)])
def test_queries(family):
    cpu = family(0, variables=50)
    gpu = deepcopy(cpu).cuda()
    x = with_missing(cpu.sample(300))
    assert_close(gpu(x).cpu(), cpu(x), rtol=1e-5, atol=1e-4)
    assert_close(gpu.expectation(x).cpu(), cpu.expectation(x), rtol=0, atol=1e-3)
    mean = cpu.expectation(torch.full((1, 50), torch.nan))[0]
    assert_close(gpu.sample(50_000).mean(0).cpu(), mean, rtol=0, atol=0.1)


@pytest.mark.parametrize("family", FAMILIES)
def test_hamming_attacks(family):
    cpu = family(0, variables=50).double()
    gpu = deepcopy(cpu).cuda()
    x = cpu.sample(100)
    assert_close(greedy(gpu, x.cuda(), 3).cpu(), greedy(cpu, x, 3))
    worst = pcbench.worst_case(gpu, x, 3)
    assert_close(worst.bound.cpu(), pcbench.worst_case(cpu, x, 3).bound, rtol=0, atol=1e-3)
    found = [
        worst_random_neighbour(m, x.to(m.device), 3, 20, torch.Generator().manual_seed(0)).cpu()
        for m in (cpu, gpu)
    ]
    assert_close(*found)


@pytest.mark.parametrize(
    ("family", "adversary", "make"),
    [
        (random_rat, greedy, lambda model, _: torch.optim.Adam(model.parameters(), 0.05)),
        (random_rat, greedy, lambda model, _: ExpectationMaximisation(model, 0.05, batch_size=50)),
        (random_hclt, greedy, lambda model, _: torch.optim.Adam(model.parameters(), 0.05)),
        (random_cnet, exact, lambda model, batches: AveragedEm(model, 0.5, batches, 50)),
    ],
)
def test_training_matches_the_cpu_and_repeats(family, adversary, make):
    rows = Split(random_rat(1, variables=20).sample(300).numpy())

    def loss(accelerator):
        model = family(0, variables=20).requires_grad_()
        mode = Regularized(model, Schedule(make, 50, 0, 2, 5), adversary, h=2, lam=1)
        arguments = {"accelerator": accelerator, "devices": 1, "deterministic": "warn"}
        return fit(mode, rows, rows, 0, arguments | {"max_epochs": 3}).best_loss

    assert loss("cuda") == loss("cuda") == pytest.approx(loss("cpu"), rel=1e-2)
