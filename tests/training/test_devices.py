"""What training and attacks do about a GPU and about signals, as far as a CPU can show it."""

import os
import signal
from unittest.mock import Mock

import pytest
import torch

from pcbench.attacks.norm_bounded import Attack, run_verified
from pcbench.attacks.threat import Anchors, Threat
from pcbench.errors import ConfigError
from pcbench.runtime import clock
from pcbench.training import devices
from pcbench.training.modes import Mode
from tests.support.circuits import random_rat
from tests.support.commands import run_cell


def failing_on_cuda(monkeypatch, message):
    monkeypatch.setattr(devices.torch, "ones", Mock(side_effect=RuntimeError(message)))


@pytest.mark.parametrize("wanted", ["auto", "gpu"])
def test_an_old_driver_is_an_error_with_advice_and_not_a_silent_cpu(monkeypatch, wanted):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)  # this asks the driver, not CUDA
    devices.check_usable.cache_clear()
    failing_on_cuda(monkeypatch, "The NVIDIA driver on your system is too old")
    with pytest.raises(ConfigError, match=r"too old.*CUDA 12\.6.*accelerator=cpu"):
        devices.choose_accelerator(wanted)
    assert devices.choose_accelerator("cpu") == "cpu"


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        ("CUDA error: no kernel image is available for execution on the device", "before Turing"),
        ("CUDA error: out of memory", "Another process"),
    ],
)
def test_a_gpu_that_torch_cannot_compute_on_gets_the_fitting_advice(monkeypatch, error, advice):
    failing_on_cuda(monkeypatch, f"{error}\nCompile with TORCH_USE_CUDA_DSA")
    with pytest.raises(ConfigError, match=rf"\({error}\).*{advice}"):
        devices.check_usable(torch.device("cuda", 7))


def test_the_clock_is_read_after_the_device_has_caught_up(monkeypatch):
    now = [0]
    monkeypatch.setattr(clock, "time", Mock(perf_counter=lambda: now[-1]))
    monkeypatch.setattr(torch.accelerator, "synchronize", lambda device: now.append(5))
    assert [clock.clock(torch.device(name)) for name in ("cpu", "cuda")] == [0, 5]


def precisions():
    return torch.backends.cudnn.conv.fp32_precision, torch.backends.mkldnn.matmul.fp32_precision


@pytest.fixture
def fast_products():
    torch.set_float32_matmul_precision("medium")
    before = precisions()
    assert before == ("tf32", "bf16")
    yield
    after = precisions()
    torch.set_float32_matmul_precision("highest")
    assert after == before


def test_training_keeps_full_precision_and_the_callers_sigterm_and_notes_its_device(
    tmp_path, monkeypatch, fast_products
):
    seen, signals = set(), []

    def before_backward(mode, loss):
        seen.add((*precisions(), torch.get_float32_matmul_precision()))  # Lightning asks the last
        os.kill(os.getpid(), signal.SIGTERM)

    monkeypatch.setattr(Mode, "on_before_backward", before_backward)
    previous = signal.signal(signal.SIGTERM, lambda *_: signals.append(1))
    try:
        record = run_cell(tmp_path, "trainer.accelerator=cpu trainer.limit_train_batches=2")
    finally:
        signal.signal(signal.SIGTERM, previous)
    assert seen == {("ieee", "ieee", "medium")}
    assert (record.provenance["epochs"], len(signals)) == (2, 4)
    assert record.provenance["training_device"] == "cpu"


def test_an_attacks_gradients_keep_full_precision(fast_products):
    model = random_rat(0, variables=4, classes=2, gaussian=True)
    x, seen = model.sample(4), []

    def search(oracle, x, y, threat):
        seen.append(precisions()[1])
        return x

    threat = Threat(2, torch.stack([x.amin(0), x.amax(0)]), Anchors(model, x))
    run_verified(Attack(search, 4, minimises=False), model, x, model(x).argmax(1), threat)
    assert seen == ["ieee"]
