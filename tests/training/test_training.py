import os
import signal

import pytest
import torch
from torch.testing import assert_close

from pcbench.attacks.hamming import greedy
from pcbench.circuits.chow_liu import learn_cutset_network
from pcbench.circuits.cutset import CutsetNetwork
from pcbench.circuits.em import AveragedEm, ExpectationMaximisation
from pcbench.data.dataset import Split
from pcbench.errors import ConfigError, NumericalError
from pcbench.training.fit import fit
from pcbench.training.modes import Discriminative, Generative, Regularized, Robust, Schedule
from tests.support.circuits import all_states, random_rat, reference_log_joint

TRAINER = {"accelerator": "cpu", "max_epochs": 60, "enable_progress_bar": False}


def adam(lr=0.1):
    def make(model, batches):
        return torch.optim.Adam(model.parameters(), lr)

    return Schedule(make, batch_size=16, min_delta=0.005, halve_after=2, stop_after=5)


def trainable(seed=2, variables=6, classes=1):
    return random_rat(seed, variables, classes, spread=0.5).requires_grad_()


def biased_bits(n, p=0.1):
    return Split((torch.rand(n, 6) < p).float().numpy())


def test_each_mode_has_its_loss():
    model, x = random_rat(3, variables=4, classes=3).double(), all_states(4)
    y = torch.randint(3, (16,))
    table = reference_log_joint(model, x)
    joint = table[range(16), y]
    worst = table.T[y].where(torch.cdist(x, x, p=1) <= 1, torch.inf).amin(1)
    assert_close(Generative(model, adam()).losses(x, None), -table.logsumexp(1))
    assert_close(Generative(model, adam()).losses(x, y), -joint)
    assert_close(Discriminative(model, adam()).losses(x, y), table.logsumexp(1) - joint)
    assert_close(Robust(model, adam(), greedy, 1).losses(x, y), -worst)
    assert_close(Regularized(model, adam(), greedy, 1, 3).losses(x, y), -(joint + 3 * worst) / 4)


def test_overfitting_halves_the_rate_stops_early_and_keeps_the_best_weights():
    model, valid = trainable(), biased_bits(50, p=0.3)
    training = fit(Generative(model, adam()), biased_bits(40, p=0.01), valid, 0, TRAINER)
    losses = [epoch["valid/loss"] for epoch in training.history]
    assert training.converged
    assert losses[-1] > min(losses) + 0.1
    assert -model.log_prob(valid.x).mean().item() == pytest.approx(min(losses), rel=1e-5)
    assert [epoch["lr"] for epoch in training.history[-5:]] == [0.1, 0.1, 0.05, 0.05, 0.025]


def test_robust_training_validates_on_its_own_objective_and_beats_generative_on_it():
    train, valid = biased_bits(200), biased_bits(100)
    x = torch.from_numpy(valid.x)
    plain, robust = trainable(), trainable()
    fit(Generative(plain, adam()), train, valid, 0, TRAINER)
    training = fit(Robust(robust, adam(), greedy, 1), train, valid, 0, TRAINER)
    plain_score, robust_score = (m.log_prob(greedy(m, x, 1)).mean().item() for m in (plain, robust))
    assert robust_score == pytest.approx(-training.best_loss, rel=1e-5)
    assert robust_score > plain_score + 0.3
    assert plain.log_prob(x).mean() > robust.log_prob(x).mean()


def test_full_em_does_not_depend_on_the_batch_size():
    train, valid = biased_bits(50), biased_bits(50)
    scores = []
    for size in (7, 50):

        def make(model, batches, size=size):
            return ExpectationMaximisation(model, 1, batches, size, pseudocount=1)

        mode = Generative(trainable(), Schedule(make, size, 0, 9, 9))
        scores.append(fit(mode, train, valid, 0, TRAINER | {"max_epochs": 3}).best_loss)
    assert scores[0] == pytest.approx(scores[1], rel=1e-5)


def test_a_step_limit_inside_an_epoch_still_validates():
    mode = Generative(trainable(), adam())
    valid = biased_bits(9)
    training = fit(mode, biased_bits(99), valid, 0, TRAINER | {"max_steps": 2})
    assert not training.converged
    assert training.best_loss == pytest.approx(-mode.model.log_prob(valid.x).mean().item())


def test_a_limited_validation_is_a_sample_of_a_sorted_split():
    valid = Split(torch.arange(2.0).repeat_interleave(2048)[:, None].repeat(1, 6).numpy())
    mode, limits = Generative(trainable(), adam()), {"max_epochs": 1, "limit_val_batches": 1}
    training = fit(mode, biased_bits(99), valid, 0, TRAINER | limits)
    assert training.best_loss == pytest.approx(-mode.model.log_prob(valid.x).mean().item(), 0.05)


def test_short_epochs_do_not_strengthen_the_prior():
    def make(model, batches):
        return AveragedEm(model, 0.5, batches, batch_size=10)

    zeros, scores = Split(torch.zeros(100, 2).numpy()), []
    for limit in (2, 10):
        model = CutsetNetwork(*learn_cutset_network(zeros.x, zeros.x, 0, 1, 1), smoothing=1)
        limits = {"max_epochs": 1, "limit_train_batches": limit}
        mode = Generative(model, Schedule(make, 10, 0, 9, 9))
        scores.append(fit(mode, zeros, zeros, 0, TRAINER | limits).best_loss)
    assert scores[0] == pytest.approx(scores[1], rel=1e-4)


@pytest.mark.parametrize("setting", [{"limit_val_batches": 0}, {"max_epoch": 3}])
def test_unusable_trainer_settings_are_refused(setting):
    with pytest.raises(ConfigError):
        fit(Generative(trainable(), adam()), biased_bits(9), biased_bits(9), 0, TRAINER | setting)


def test_a_late_nan_fails_although_earlier_weights_were_good():
    model = trainable()
    finished = []

    def poison(epoch):
        finished.append(epoch)
        model.roots.logits.data.fill_(torch.nan)

    with pytest.raises(NumericalError, match="train/loss became nan"):
        fit(Generative(model, adam()), biased_bits(40), biased_bits(9), 0, TRAINER, poison)
    assert len(finished) == 1  # it failed in the second epoch, after a good one


def test_sigterm_exits_with_an_error():
    def terminate(epoch):
        os.kill(os.getpid(), signal.SIGTERM)

    with pytest.raises(SystemExit) as stop:
        fit(Generative(trainable(), adam()), biased_bits(40), biased_bits(9), 0, TRAINER, terminate)
    assert stop.value.code == 143
