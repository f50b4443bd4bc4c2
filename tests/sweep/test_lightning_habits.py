"""Torch's optimisers and the Trainer's arguments, against the same steps taken by hand."""

import inspect
from contextlib import suppress
from functools import cache, partial

import pytest
import torch
from pytorch_lightning import Trainer
from torch.nn import functional
from torch.testing import assert_close

from pcbench.errors import ConfigError, InvalidCellError
from pcbench.sweep.components.trainer import TRAINER_KEYS
from pcbench.sweep.keys import Keys
from pcbench.sweep.plan import plan
from pcbench.sweep.train import lay_out, train_model
from pcbench.training import checkpoint
from pcbench.training.batches import Batches
from tests.support.commands import TINY, command_for, load_data

MLP = "dataset=wdbc model=mlp model.width=8 mode=discriminative optimizer.lr=0.05"
SGD = "optimizer._target_=torch.optim.SGD"
wdbc = cache(partial(load_data, "dataset=wdbc"))


def resolved(arguments):
    return command_for(arguments).cell.resolve(wdbc())


def trained(arguments, on_epoch=lambda epoch: None, file=None):
    cell = resolved(arguments)
    return train_model(cell, wdbc(), lay_out(cell, wdbc()), on_epoch, file)


@pytest.mark.parametrize(
    ("arguments", "optimizer", "clip", "together"),
    [
        (f"{SGD} +optimizer.momentum=0.9", partial(torch.optim.SGD, momentum=0.9), None, 1),
        (f"{SGD} trainer.gradient_clip_val=0.1", torch.optim.SGD, 0.1, 1),
        (f"{SGD} +trainer.accumulate_grad_batches=2", torch.optim.SGD, None, 2),
        (
            "+optimizer.weight_decay=0.5 optimizer.betas=[0.5,0.9] "
            "trainer.gradient_clip_val=1 trainer.precision=bf16-mixed",
            partial(torch.optim.Adam, weight_decay=0.5, betas=(0.5, 0.9)),
            1,
            1,
        ),
    ],
)
def test_an_epoch_takes_the_steps_that_torch_takes(arguments, optimizer, clip, together):
    cell = resolved(MLP)
    layout = lay_out(cell, wdbc())
    torch.manual_seed(0)
    model = cell.subject.build(layout, wdbc()).train()
    optimizer = optimizer(model.parameters(), lr=0.05)
    for number, (x, y) in enumerate(Batches(wdbc().train, 100, 0), 1):
        (functional.cross_entropy(model(x), y, reduction="sum") / 100 / together).backward()
        if number % together == 0:
            torch.nn.utils.clip_grad_norm_(model.parameters(), clip or torch.inf)
            optimizer.step()
            optimizer.zero_grad()
    ours, _ = trained(f"{MLP} trainer.max_epochs=1 {arguments}")
    assert_close(ours.state_dict(), model.state_dict(), atol=1e-4, rtol=1e-3)


def test_an_optimizer_has_its_own_name_and_key_and_the_defaults_keep_theirs():
    plain, sgd, heavy = (
        resolved(f"{MLP} {own}") for own in ("", SGD, f"{SGD} +optimizer.momentum=0.9")
    )
    assert heavy.settings()["optimizer"] == {
        "_target_": "torch.optim.SGD",
        "name": "sgd",
        "batch_size": 100,
        "lr": 0.05,
        "momentum": 0.9,
    }
    assert plain.settings()["optimizer"].keys() == {"_target_", "name", "batch_size", "lr"}
    assert plain.settings() == resolved(f"{MLP} trainer.num_sanity_val_steps=2").settings()
    keys = Keys(sgd, False, "", "")
    assert keys.model != Keys(heavy, False, "", "").model
    covered = keys.training_code.covered()
    assert "pcbench.sweep.components.optimizers.TorchOptimizer._over" in covered
    assert all(name.startswith("pcbench.") for name in covered)


def test_every_argument_of_the_trainer_is_taken_or_refused_with_a_reason():
    assert set(inspect.signature(Trainer).parameters) <= TRAINER_KEYS


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("model=einet trainer.gradient_clip_val=1", "gradients are counts"),
        ("optimizer=averaged_em trainer.accumulate_grad_batches=2", "counts wrongly"),
        ("optimizer=full_em trainer.val_check_interval=0.2", "once an epoch"),
        ("trainer.precision=bf16-mixed", "a proof's bounds"),
        ("trainer.strategy=ddp", "not sharded"),
        ("trainer.devices=[0,1]", "not sharded"),
        ("trainer.inference_mode=true", "gradients during validation"),
        ("+trainer.callbacks=[{_target_:my.Callback}]", "key would not cover"),
        (f"{SGD} +optimizer.momentun=0.9", "unexpected keyword argument 'momentun'"),
        (f"{SGD} +optimizer.momentum=-1", "Invalid momentum"),
        (f"{SGD} model=einet", "Add optimizer=adam"),
        ("optimizer._target_=torch.nn.Linear", "subclass of torch.optim.Optimizer"),
    ],
)
def test_a_refusal_says_why(arguments, message):
    with pytest.raises((ConfigError, InvalidCellError), match=message):
        resolved(f"dataset=wdbc {arguments}")


@pytest.mark.parametrize(
    "arguments",
    [
        "trainer.val_check_interval=2",
        "trainer.num_sanity_val_steps=1 trainer.strategy=auto trainer.logger=false",
        "trainer.precision=64 optimizer=online_em trainer.gradient_clip_val=0",
        "optimizer._target_=torch.optim.LBFGS optimizer.lr=1 +optimizer.max_iter=2",
    ],
)
def test_the_best_loss_is_that_of_the_weights_that_are_kept(arguments):
    model, training = trained(
        f"dataset=wdbc {TINY} mode=robust mode.eps=0 mode.steps=1 {arguments}"
    )
    loss = -model.log_prob(wdbc().valid.x, wdbc().valid.y).mean().item()
    assert training.trained
    assert training.best_loss == pytest.approx(loss, rel=1e-3)


def test_rare_validations_resume_alike_and_the_step_halves_only_after_one(tmp_path, monkeypatch):
    arguments = (
        f"{MLP} {SGD} +optimizer.momentum=0.5 trainer.check_val_every_n_epoch=2 "
        "trainer.max_epochs=8 stopping=circuit stopping.min_delta=9"
    )

    def stop(epoch):
        if epoch["epoch"] == 3:
            raise InterruptedError

    monkeypatch.setattr(checkpoint, "SAVING_SHARE", float("inf"))
    whole, training = trained(arguments)
    assert [0.05 / epoch["lr"] for epoch in training.history] == [1, 1, 1, 1, 2, 2, 4, 4]
    with suppress(InterruptedError):
        trained(arguments, stop, tmp_path / "state")
    assert (tmp_path / "state").exists()
    resumed, again = trained(arguments, file=tmp_path / "state")
    assert again == training
    assert_close(resumed.state_dict(), whole.state_dict(), rtol=0, atol=0)


def test_a_grid_skips_a_cell_whose_generative_model_would_clip_counts(tmp_path):
    common = "model=conv_small optimizer=thesis mode=discriminative trainer.gradient_clip_val=1"
    points = [command_for(f"{common} attack={own}") for own in ("none", "greedy")]
    planned = plan(points, tmp_path, "", lambda cell: tmp_path)
    assert [own.cell.attack.name for own in planned.cells] == ["none"]
    assert "gradients are counts" in str(planned.dropped)
