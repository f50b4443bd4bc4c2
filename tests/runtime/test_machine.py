"""The defaults work on the machine at hand: its cores, its accelerator, its CPU type, its disk."""

import errno
import io
import os
import platform
import subprocess
import sys

import pytest
import torch

from pcbench.errors import ConfigError, message_of
from pcbench.models.stored import write_model
from pcbench.runtime.threads import MANY_PARAMETERS, threads_for
from pcbench.sweep import evaluate, train
from pcbench.training import fit
from pcbench.training.devices import choose_accelerator
from tests.support.circuits import random_rat
from tests.support.commands import ROOT, run, run_cell


@pytest.fixture
def three_threads(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    yield
    torch.set_num_threads(before)


def test_a_small_model_is_trained_and_scored_on_one_thread(tmp_path, monkeypatch, three_threads):
    seen = []

    def watched(function):
        return lambda *arguments: seen.append(torch.get_num_threads()) or function(*arguments)

    monkeypatch.setattr(train, "fit", watched(train.fit))
    monkeypatch.setattr(evaluate, "clean_metrics", watched(evaluate.clean_metrics))
    run_cell(tmp_path, "")
    assert [*seen, torch.get_num_threads()] == [1, 1, 3]


def test_a_large_model_or_the_users_wish_gets_more_threads(monkeypatch, three_threads):
    with threads_for(MANY_PARAMETERS):
        assert torch.get_num_threads() == 3
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    with threads_for(10):
        assert torch.get_num_threads() == 3


def test_the_commands_threads_do_not_spin(tmp_path, monkeypatch):
    monkeypatch.delenv("OMP_WAIT_POLICY", raising=False)
    monkeypatch.setenv("OMP_DISPLAY_ENV", "verbose")
    done = run(tmp_path, "trainer.max_steps=1 wandb.mode=disabled", python_options=["-u"])
    assert done.returncode == 0, done.stderr
    assert "GOMP_SPINCOUNT = '0'" in done.stderr
    assert done.stderr.count("GOMP_SPINCOUNT") == done.stderr.count("GOMP_SPINCOUNT = '0'")


def test_a_mac_gets_its_cpu_and_a_gpu_means_cuda(monkeypatch):
    monkeypatch.setattr("pytorch_lightning.accelerators.MPSAccelerator.is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert fit.make_trainer({"accelerator": "auto"}).strategy.root_device.type == "cpu"
    with pytest.raises(ConfigError, match="needs a CUDA GPU"):
        fit.make_trainer({"accelerator": "gpu"})
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert choose_accelerator("auto") == choose_accelerator("gpu") == "cuda"


@pytest.mark.parametrize("launcher", ["local", "parallel"])
def test_a_missing_gpu_is_one_error_before_any_job(tmp_path, monkeypatch, launcher):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    done = run(tmp_path, f"-m seed=0,1 trainer.accelerator=gpu launcher={launcher}")
    assert done.returncode == 1
    assert done.stderr.count("needs a CUDA GPU") == 1
    assert not list(tmp_path.rglob("*.json"))


def test_a_full_disk_is_called_so():
    class Full(io.BytesIO):
        def write(self, content):
            if self.tell() > 1000:
                raise OSError(errno.ENOSPC, "No space left on device")
            return super().write(content)

    with pytest.raises((OSError, RuntimeError)) as failure:
        write_model(random_rat(0, variables=3000), Full())
    assert message_of(failure.value).startswith("The disk is full")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names OpenBLAS's x86 kernels")
def test_a_generated_dataset_is_the_same_on_every_cpu():
    script = """
from pcbench.data.sources import load_synthetic
from sklearn.datasets import make_classification
print(make_classification(3000, n_informative=17, random_state=0)[0].tobytes().hex()[:9999])
print(load_synthetic(10000, 20, 17, 3, 0, 0).checksum)"""
    outputs = [
        subprocess.check_output(
            [sys.executable, "-c", script], cwd=ROOT, env=os.environ | {"OPENBLAS_CORETYPE": kernel}
        ).split()
        for kernel in ("Nehalem", "Haswell")
    ]
    products, checksums = map(set, zip(*outputs, strict=True))
    if len(products) == 1:
        pytest.skip("this BLAS has one kernel")
    assert len(checksums) == 1
