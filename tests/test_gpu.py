"""CUDA against the CPU. These need only torch and Lightning."""

from copy import deepcopy
from functools import partial

import pytest
import torch
from torch.testing import assert_close

import pcbench
from pcbench.attacks.hamming import greedy, worst_random_neighbour
from pcbench.attacks.min_norm import min_norm
from pcbench.attacks.norm_bounded import Attack, run_verified
from pcbench.attacks.threat import Anchors, Threat
from pcbench.circuits.em import AveragedEm, ExpectationMaximisation
from pcbench.data.dataset import Split
from pcbench.proofs.exact import exact
from pcbench.runtime.clock import clock
from pcbench.training.fit import fit
from pcbench.training.modes import Regularized, Schedule
from tests.support.circuits import (
    FAMILIES,
    random_cnet,
    random_convolutional,
    random_hclt,
    random_rat,
    with_missing,
)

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
        (random_convolutional, greedy, lambda model, _: torch.optim.Adam(model.parameters(), 0.05)),
        (random_cnet, exact, lambda model, batches: AveragedEm(model, 0.5, batches, 50)),
    ],
)
def test_training_matches_the_cpu_and_repeats(family, adversary, make):
    rows = Split(random_rat(1, variables=20).sample(300).numpy())

    def loss(accelerator):
        model = family(0, variables=20).requires_grad_()
        mode = Regularized(model, Schedule(make, 50, 0, 2, 5), adversary, budget=2, lam=1)
        arguments = {"accelerator": accelerator, "devices": 1, "deterministic": "warn"}
        return fit(mode, rows, rows, 0, arguments | {"max_epochs": 3}).best_loss

    assert loss("cuda") == loss("cuda") == pytest.approx(loss("cpu"), rel=1e-2)


@pytest.mark.parametrize("norm", [2, torch.inf])
def test_min_norm(norm):
    model = random_rat(0, variables=10, classes=3, gaussian=True).double()
    rows = model.sample(300)

    def distances(device):
        x = rows[:20].to(device)
        bounds = torch.stack([rows.amin(0), rows.amax(0)]).to(device)
        threat = Threat(norm, bounds, Anchors(model.to(device), rows[20:]))
        attack = Attack(min_norm, batch_size=20, minimises=True)
        return run_verified(attack, model, x, model(x).argmax(1), threat).distance.cpu()

    assert_close(distances("cuda"), distances("cpu"), rtol=0.01, atol=0)


@pytest.mark.parametrize("family", FAMILIES)
def test_tf32_and_autocast_change_no_likelihood(family):
    model = family(0, variables=200).cuda()
    x = model.sample(200)
    expected = model(x), pcbench.worst_case(model, x[:5], 3).bound
    torch.set_float32_matmul_precision("high")
    try:
        with torch.autocast("cuda"):
            answers = model(x), pcbench.worst_case(model, x[:5], 3).bound
    finally:
        torch.set_float32_matmul_precision("highest")
    assert_close(answers, expected, rtol=1e-6, atol=1e-5)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_robust_step_never_waits_for_the_device(family):
    model = family(0, variables=20).cuda().requires_grad_().train()
    x = model.sample(50)
    with model.vetted(x):
        torch.cuda.set_sync_debug_mode("error")
        try:
            model.log_prob(greedy(model, x, 3)).sum().backward()
        finally:
            torch.cuda.set_sync_debug_mode("default")
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


def test_the_clock_waits_for_queued_work():
    device, square = torch.device("cuda"), torch.rand(4096, 4096, device="cuda")
    for _ in range(20):
        square @ square
    clock(device)
    assert torch.cuda.current_stream().query()
