"""The scikit-learn estimators, beside the command line and closed forms."""

import logging
import os
import pickle
import random
import signal
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
import torch
from hydra import compose, initialize
from scipy import integrate
from sklearn.base import clone
from sklearn.datasets import load_digits, load_iris
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import pcbench
from pcbench import CircuitClassifier, CircuitDensity
from tests.support.commands import ROOT, run, run_cell

SMALL = {"model.repetitions": 3, "model.leaves": 3, "model.sums": 3, "trainer.max_epochs": 3}
ROUNDING = "It allows 1e-7, and on some CPUs float32 rounds a row differently in another batch."
EXCEPTIONS = {
    "check_methods_subset_invariance": ROUNDING,
    "check_methods_sample_order_invariance": ROUNDING,
}


@parametrize_with_checks(
    [CircuitClassifier(), CircuitDensity()], expected_failed_checks=lambda _: EXCEPTIONS
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def flowers():
    """Raw units far from standard ones, gaps, and text labels."""
    iris = load_iris(as_frame=True)
    X = iris.data * [1, 1000, 0.01, 1] + [0, 5e4, 0, -7]
    return X.mask(np.random.default_rng(0).random(X.shape) < 0.05), iris.target_names[iris.target]


@pytest.fixture(scope="module")
def classifier(flowers):
    return CircuitClassifier(settings=SMALL).fit(*flowers)


def test_a_rows_answer_depends_on_no_other_row_beyond_rounding(classifier, flowers):
    X = flowers[0]
    for method in (classifier.predict_proba, classifier.score_samples):
        alone = np.concatenate([method(X[row : row + 1]) for row in range(len(X))])
        np.testing.assert_allclose(alone, method(X[::-1])[::-1], atol=1e-4)


@pytest.mark.parametrize(
    ("arguments", "settings", "bits"),
    [
        ({}, {}, False),
        ({"mode": "baseline"}, {"model.depth": 1}, False),
        ({"mode": "adversarial", "eps": 0.5, "norm": "linf"}, {"mode.steps": 2}, False),
        ({"model": "einet", "mode": "robust", "h": 2}, {}, True),
        ({"model": "class_selective"}, {"model/member": "cnet"}, True),
        ({"model": "hclt", "mode": "regularized"}, {"optimizer": "full_em"}, True),
    ],
)
@pytest.mark.parametrize("own_validation", [False, True])
def test_the_weights_are_those_of_the_command_line(
    tmp_path, arguments, settings, bits, own_validation
):
    draw = np.random.default_rng(0)
    y = draw.choice([2, 10, 31], 200)  # as text, they have another order
    X = pd.DataFrame(draw.normal(size=(200, 6)).round(3) + (y == 10)[:, None]).add_prefix("f")
    X = (X > 0.5).astype(int) if bits else X
    parts = {"path": slice(120), "valid_path": slice(120, 160), "test_path": slice(160, 200)}
    labelled, settings = arguments.get("model") != "hclt", settings | {"trainer.max_epochs": 2}
    words = [f"{key}={own}" for key, own in (arguments | settings).items()]
    for key, rows in parts.items():
        (X.assign(y=y) if labelled else X)[rows].to_csv(tmp_path / f"{key}.csv", index=False)
        words += [f"dataset.{key}={tmp_path}/{key}.csv"] * (own_validation or key != "valid_path")
    record = run_cell(
        tmp_path, f"dataset=table {'dataset.label=y' * labelled} seed=3", " ".join(words)
    )

    validation = {"X_val": X[120:160]} | ({"y_val": y[120:160]} if labelled else {})
    estimator = (CircuitClassifier if labelled else CircuitDensity)(settings=settings, **arguments)
    estimator.set_params(random_state=3).fit(
        X[:120], y[:120], **validation if own_validation else {}
    )
    stored = pcbench.load(tmp_path / record.model_path)
    torch.testing.assert_close(estimator.model_.state_dict(), stored.state_dict(), rtol=0, atol=0)
    if labelled:
        assert estimator.classes_.tolist() == [2, 10, 31]
        assert estimator.score(X[160:], y[160:]) == pytest.approx(record.metrics["clean/accuracy"])


def test_pipelines_searches_clones_and_pickles(classifier, flowers):
    X, y = load_iris(return_X_y=True)
    pipeline = make_pipeline(PCA(3), CircuitClassifier(settings=SMALL))
    assert cross_val_score(pipeline, X, y, cv=3, error_score="raise").mean() > 0.85
    grid = {"settings": [SMALL | {"model.min_variance": floor} for floor in (50.0, 0.01)]}
    assert (
        GridSearchCV(
            CircuitDensity(), grid, cv=KFold(3, shuffle=True, random_state=0), error_score="raise"
        )
        .fit(X)
        .best_index_
        == 1
    )
    expected = classifier.predict_proba(flowers[0])
    for other in (pickle.loads(pickle.dumps(classifier)), clone(classifier).fit(*flowers)):
        np.testing.assert_array_equal(other.predict_proba(flowers[0]), expected)
    assert classifier.score(*flowers) > 0.9


def test_scores_samples_and_completions_agree_with_one_density_in_raw_units(classifier, flowers):
    column, values = flowers[0].columns[1], np.linspace(4.9e4, 5.7e4, 2001)
    line = pd.DataFrame(np.nan, range(len(values)), flowers[0].columns).assign(**{column: values})
    density = np.exp(classifier.score_samples(line))
    assert integrate.trapezoid(density, values) == pytest.approx(1, abs=1e-3)
    mean = integrate.trapezoid(density * values, values)
    assert classifier.complete(line[:1] * np.nan)[column][0] == pytest.approx(mean, rel=1e-3)
    assert classifier.sample(5000, random_state=0)[column].mean() == pytest.approx(mean, abs=25)
    setosa = classifier.sample(200, "setosa", random_state=0)
    assert (classifier.predict(setosa) == "setosa").mean() > 0.97
    assert setosa.equals(classifier.sample(200, ["setosa"] * 200, random_state=0))


def test_completion_fills_the_gaps_and_leaves_the_rest(flowers):
    X = (
        flowers[0]
        .assign(name="n")
        .set_axis(flowers[0].index[::-1])
        .fillna({flowers[0].columns[0]: -999})
    )
    settings = SMALL | {"dataset.ignore": ["name"], "dataset.missing": [-999]}
    before, estimator = X.copy(), CircuitDensity(settings=settings).fit(X)
    gaps, completed = X.isna() | (X == -999), estimator.complete(X)
    pd.testing.assert_frame_equal(X, before)
    pd.testing.assert_frame_equal(completed.mask(gaps), X.mask(gaps))
    assert completed.iloc[:, 0].between(4, 8).all()
    assert completed.notna().all(axis=None)
    assert list(estimator.sample().columns) == list(flowers[0].columns)


@pytest.fixture(scope="module")
def shoppers():
    """Every kind of column in several dtypes, and the same table with gaps."""
    draw = np.random.default_rng(0)
    y = draw.integers(2, size=300)
    likely = np.where(draw.random(300) < 0.9, y, 1 - y)
    columns = {
        "spent": draw.normal(50 + 9 * y, 5).astype(np.float32),
        "visits": pd.array(draw.poisson(9, 300), "Int64"),
        "town": np.array(["Köln ", "Ulm"])[likely],
        "size": pd.Categorical(draw.choice([36, 38, 40], 300), [40, 38, 36, 99], ordered=True),
        "plan": pd.array(draw.choice(["a", "b", "c"], 300), "string"),
        "member": pd.array(draw.random(300) < 0.4, "boolean"),
        "mail": draw.choice(["Yes", "No"], 300),
    }
    X = pd.DataFrame(columns).set_axis(range(900, 0, -3))
    return X, X.mask(draw.random(X.shape) < 0.1), y


def test_a_mixed_table_is_sampled_and_completed_in_its_own_words(shoppers):
    X, gappy, y = shoppers
    estimator = pickle.loads(pickle.dumps(CircuitClassifier(settings=SMALL).fit(gappy, y)))
    kinds = estimator.model_.preprocessing.kinds
    assert kinds == ("real", "whole", *["category"] * 3, "bit", "bit")
    completed, sampled = estimator.complete(gappy), estimator.sample(400, 1, random_state=0)
    pd.testing.assert_frame_equal(completed.mask(gappy.isna()), gappy)
    for made in (completed, sampled):
        assert made.notna().all(axis=None)
        assert made.dtypes[1:].equals(gappy.dtypes[1:])
        assert all(set(made[name]) <= set(X[name]) for name in X.columns[2:])
    assert (sampled.town == "Ulm").mean() > 0.75
    assert (estimator.complete(X.assign(town=None), y).town == np.where(y, "Ulm", "Köln ")).all()


def test_later_rows_are_typed_by_the_kinds_of_fit(shoppers):
    X, gappy, y = shoppers
    estimator = CircuitClassifier(settings=SMALL).fit(gappy, y)
    expected = estimator.score_samples(gappy[:9])
    others = gappy[:9].astype(object), gappy[:9].astype({"size": float, "member": float})
    for other in others:
        np.testing.assert_array_equal(estimator.score_samples(other), expected)
    x = estimator.model_.preprocessing.transform(gappy)
    np.testing.assert_array_equal(estimator.model_(x).argmax(1), estimator.predict(gappy))

    new = X[:1].assign(town="Bonn", plan=None)
    assert estimator.score_samples(new) < estimator.score_samples(new.assign(town="Ulm")) - 1
    assert estimator.complete(new).town.tolist() == ["Bonn"]
    for odd, cause in ({"visits": "few"}, "not a number"), ({"mail": "never"}, "neither No nor"):
        with pytest.raises(ValueError, match=cause):
            estimator.predict(X[:1].assign(**odd))


def test_an_arrays_categories_are_its_own_codes():
    draw = np.random.default_rng(0)
    X = np.c_[draw.normal(size=99), draw.choice([5, 10, 200], 99), draw.poisson(3, 99)]
    density = CircuitDensity(settings=SMALL | {"dataset.categorical": ["column_2"]}).fit(X)
    for made in (density.sample(50, random_state=0), density.complete(X * [1, np.nan, np.nan])):
        assert made.dtype == np.float64
        assert set(made[:, 1]) <= {5, 10, 200}
        assert (made[:, 2] % 1 == 0).all()


@pytest.mark.parametrize("model", ["rat", "made"])
def test_whole_numbers_are_drawn_within_their_training_range(model):
    draw = np.random.default_rng(0)
    X = pd.DataFrame({"size": draw.normal(size=99), "children": draw.choice([0, 0, 1, 3], 99)})
    density = CircuitDensity(model, settings={"trainer.max_epochs": 1}).fit(X)
    stored = pickle.loads(pickle.dumps(density)).model_
    for rows in (density.sample(500), stored.preprocessing.inverse_transform(stored.sample(500))):
        assert set(rows.children) == {0, 1, 2, 3}
    if model == "rat":
        x = stored.preprocessing.transform([[np.nan, 5]])
        assert stored.sample_missing(x)[0, 1] == stored.complete(x)[0, 1] == x[0, 1]


@pytest.mark.parametrize("model", ["rat_small", "einet", "hclt"])
def test_the_densities_of_whole_numbers_are_nearly_probabilities(model):
    draw = np.random.default_rng(0)
    X = pd.DataFrame({"town": draw.choice(["a", "b"], 300), "cars": draw.choice([1, 1, 1, 2], 300)})
    settings = {"trainer.max_epochs": 6, "optimizer.lr": 0.5}
    density = CircuitDensity(model, settings=settings).fit(X)
    line = pd.DataFrame({"town": None, "cars": range(-5, 9)})
    assert np.exp(density.score_samples(line)).sum() == pytest.approx(1, abs=0.09)


@pytest.mark.parametrize("cells", [[f"w{n % 150}" for n in range(900)], ["5 kg", "7 kg"] * 450])
def test_a_refusal_offers_no_setting_that_an_estimator_lacks(cells):
    with pytest.raises(ValueError, match=r"dataset\.ignore") as refusal:
        CircuitDensity().fit(pd.DataFrame({"size": np.sin(range(900)), "text": cells}))
    assert "dataset.label" not in str(refusal.value)


def test_images_and_the_way_into_the_other_functions(tmp_path, classifier, flowers):
    images = load_digits().images[:200] > 7
    density = CircuitDensity("pd", settings={"trainer.max_epochs": 1, "model.units": 2}).fit(images)
    assert density.sample(3).shape == (3, 8, 8)
    worst = pcbench.worst_case(density.model_, images[:2].reshape(2, -1), h=1)
    assert (worst.found.numpy() < density.score_samples(images[:2])).all()

    x = classifier.model_.preprocessing.transform(flowers[0].dropna())
    assert pcbench.closest_adversarial(classifier.model_, x[:2], x).distance.isfinite().all()
    pcbench.save(classifier.model_, tmp_path / "model.pt")
    assert torch.equal(pcbench.load(tmp_path / "model.pt")(x), classifier.model_(x))


def test_the_callers_autocast_does_not_reach_training(classifier, flowers):
    with torch.autocast("cpu"):
        weights = clone(classifier).fit(*flowers).model_.state_dict()
    torch.testing.assert_close(weights, classifier.model_.state_dict(), rtol=0, atol=0)


def test_a_masked_cell_is_a_gap(flowers):
    X = flowers[0].to_numpy()
    masked = np.ma.masked_array(np.where(np.isnan(X), np.nanmax(X, 0), X), np.isnan(X))
    density = CircuitDensity(settings=SMALL).fit(X)
    np.testing.assert_array_equal(density.score_samples(masked), density.score_samples(X))


@pytest.mark.parametrize("names", [["a", "a ", "b"], ["1", "1.0", "2"]])
def test_labels_that_a_file_would_join_are_refused(flowers, names):
    with pytest.raises(ValueError, match=f"{names[0]!r} and {names[1]!r} name one class"):
        CircuitClassifier(settings=SMALL).fit(flowers[0], np.repeat(names, 50))


def test_one_label_serves_all_rows_and_an_index_names_columns(flowers):
    X, y = flowers
    estimator = CircuitClassifier(settings=SMALL | {"dataset.ignore": X.columns[:2]}).fit(X, y)
    assert estimator.model_.variables == 2
    assert estimator.complete(X, "setosa").equals(estimator.complete(X, ["setosa"] * len(X)))
    with pytest.raises(ValueError, match="one for each of the 150 rows"):
        estimator.complete(X, ["setosa"])


def test_a_wild_value_decides_no_score():
    X = np.random.default_rng(0).normal(size=(100, 3))
    wild, gap = X.copy(), X.copy()
    wild[7, 1], gap[7, 1] = -999, np.nan
    with pytest.raises(ValueError, match="X, row 7, column 'column_2': -999 lies far"):
        CircuitDensity(settings=SMALL).fit(X).score(wild)
    tolerant = CircuitDensity(settings=SMALL | {"dataset.wild": "missing"}).fit(X)
    assert tolerant.score(wild) == tolerant.score(gap)


def test_fitting_writes_prints_and_changes_nothing(tmp_path, monkeypatch, capfd, flowers):
    def state():
        loggers = [logging.getLogger(name) for name in ("", "pcbench", "pytorch_lightning")]
        return [
            [torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate()],  # noqa: NPY002
            [torch.get_num_threads(), torch.are_deterministic_algorithms_enabled()],
            [
                torch.get_default_dtype(),
                torch.is_grad_enabled(),
                float(torch.tensor(1e-40).float()),
            ],
            [dict(os.environ), list(sys.path), list(warnings.filters), "trades" in sys.modules],
            [signal.getsignal(own) for own in (signal.SIGINT, signal.SIGTERM)],
            [(logger.level, list(logger.handlers)) for logger in loggers],
        ]

    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    estimator = CircuitClassifier(mode="trades", settings=SMALL, config_dir=ROOT / "examples/own")
    expected = clone(estimator).fit(*flowers).predict_proba(flowers[0])
    torch.set_default_dtype(torch.float64)
    try:
        with torch.no_grad(), initialize(version_base="1.3"):  # as within a user's own Hydra app
            before = state()
            estimator.fit(*flowers).sample()
            assert state() == before
            assert compose(overrides=["+a=1"]) == {"a": 1}
        np.testing.assert_array_equal(estimator.predict_proba(flowers[0]), expected)
    finally:
        torch.set_default_dtype(torch.float32)
    assert (list(tmp_path.iterdir()), *capfd.readouterr()) == ([], "", "")
    estimator.set_params(verbose=True).fit(*flowers)
    assert "valid/loss" in capfd.readouterr().out


def test_a_fresh_process_hears_nothing_either(tmp_path):
    (tmp_path / "script.py").write_text(
        "import sys, numpy, pcbench\nX = numpy.random.default_rng(0).normal(size=(60, 3))\n"
        "pcbench.CircuitDensity().fit(X[:40], X_val=X[30:])\nassert 'wandb' not in sys.modules"
    )
    done = run(tmp_path, "", tmp_path / "script.py", ["-u"])
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert len(list(tmp_path.iterdir())) == 1


def test_each_folder_gives_its_own_class(tmp_path, flowers):
    fitted = []
    for deviation in (5, 9):
        (folder := tmp_path / str(deviation) / "model").mkdir(parents=True)
        source = (ROOT / "examples/own/naive_bayes.py").read_text()
        (folder.parent / "mine.py").write_text(source.replace("= min_deviation", f"= {deviation}"))
        (folder / "mine.yaml").write_text("_target_: mine.NaiveBayes\nname: m\nmin_deviation: 1")
        settings = {"trainer.max_epochs": 1}
        fitted.append(
            CircuitClassifier("mine", settings=settings, config_dir=folder.parent).fit(*flowers)
        )
    assert [own.model_.module.min_deviation for own in pickle.loads(pickle.dumps(fitted))] == [5, 9]


@pytest.mark.parametrize(
    "settings",
    [
        {"model": "rta"},
        {"model.dept": 2},
        {"h": -1},
        {"model": "einet", "mode": "hybrid"},
        {"model/member": "clt"},
    ],
)
def test_a_bad_argument_gets_the_command_lines_message(tmp_path, flowers, settings):
    with pytest.raises(ValueError, match=r"\.$") as refusal:
        CircuitClassifier(settings=settings).fit(*flowers)
    assert isinstance(refusal.value, pcbench.PcbenchError)
    words = " ".join(f"{key}={own}" for key, own in settings.items())
    assert run(tmp_path, f"dataset=wdbc {words}").stderr == f"error: {refusal.value}\n"


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (CircuitClassifier("hclt"), "Choose model=class_selective"),
        (CircuitClassifier("mlp", "discriminative"), "rows without missing values"),
        (CircuitClassifier(settings={"attack.h": 2}), "no bearing on an estimator"),
        (CircuitClassifier(h=1, settings={"h": 2}), "both an argument and"),
        (CircuitClassifier("rat,einet"), "no model named 'rat,einet'"),
        (CircuitDensity(mode="discriminative"), "needs class labels"),
    ],
)
def test_what_does_not_suit_an_estimator_is_refused(flowers, estimator, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(*flowers)
