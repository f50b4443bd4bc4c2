"""Circuits on five real mixed tables, beside logistic regression and gradient boosting.

The targets: the circuit with the best validation score is within a point of logistic regression on
one-hot columns, and ahead of it, with imputation, when 30% of the cells are missing. The files
are in $PCBENCH_DATA/mixed; docs/mixed_tables.md says where from. Arguments narrow the tables.
"""

import os
import sys
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from benchmarks.common import default_cell
from pcbench.data.dataset import Dataset, Split
from pcbench.sweep.hydra.compose import compose_point
from pcbench.sweep.hydra.parse import parse_command
from pcbench.sweep.train import lay_out, train_model

OWN = "dataset=table dataset.path={}/mixed/"
# With the number of random splits. Adult's is the published one.
TABLES = {
    "penguins": (OWN + "penguins.csv dataset.label=species", 20),
    "vote": (OWN + "vote.arff dataset.label=Class", 20),
    "credit-g": ("dataset=credit_g", 20),
    "mushrooms": (OWN + "mushrooms.csv.gz dataset.label=type", 2),
    "Adult": ("dataset=adult", 1),
}
CIRCUITS = (
    "model=rat_small mode=discriminative",
    "model=rat_small mode=hybrid",
    "model=rat_small mode=generative",
    "model=class_selective model/member=hclt mode=hybrid",
    # For noisy labels, which the others overfit within an epoch.
    "model=rat model.depth=1 model.leaves=4 model.min_variance=1 optimizer.lr=0.01 mode=hybrid "
    "mode.label_smoothing=0.1",
)
MISSING = 0.3


def with_gaps(data: Dataset, seed: int) -> Dataset:
    random = np.random.default_rng(seed)
    train, valid, test = (
        Split(np.where(random.random(own.x.shape) < MISSING, np.float32("nan"), own.x), own.y)
        for own in (data.train, data.valid, data.test)
    )
    return replace(data, train=train, valid=valid, test=test)


def chosen(data: Dataset, candidates: list[Any]) -> float:
    """Each maps rows to probabilities. The test accuracy of the one with the least cross-entropy
    on the validation rows, which tells more than their accuracy where they are few."""
    labels = range(data.classes)
    best = min(candidates, key=lambda own: log_loss(data.valid.y, own(data.valid.x), labels=labels))
    return float((best(data.test.x).argmax(1) == data.test.y).mean())


def circuit(settings: str, data: Dataset) -> Any:
    point = ["dataset=table", "dataset.path=given", "optimizer.batch_size=null", *settings.split()]
    cell = parse_command(compose_point(point)).cell.resolve(data)
    model, _ = train_model(cell, data, lay_out(cell, data), lambda epoch: None)
    return lambda x: model(x).detach().double().softmax(1).numpy()


def logistic(strength: float, data: Dataset) -> Any:
    discrete = np.array(data.levels) != 0
    words = SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore")
    columns = make_column_transformer((make_pipeline(*words), discrete), remainder=SimpleImputer())
    model = make_pipeline(columns, LogisticRegression(C=strength, max_iter=1000))
    return model.fit(data.train.x, data.train.y).predict_proba


def boosting(data: Dataset) -> Any:
    model = HistGradientBoostingClassifier(categorical_features=np.array(data.levels) != 0)
    return model.set_params(random_state=0).fit(data.train.x, data.train.y).predict_proba


def accuracies(data: Dataset) -> list[float]:
    return [
        chosen(data, [circuit(settings, data) for settings in CIRCUITS]),
        chosen(data, [logistic(strength, data) for strength in (0.1, 1, 10)]),
        chosen(data, [boosting(data)]),
    ]


def main() -> None:
    print("| table | splits | circuit | logistic | boosting | the same with 30% missing | | |")
    print("|---|" + "--:|" * 7)
    for name in sys.argv[1:] or TABLES:
        (source, splits), scores = TABLES[name], []
        for seed in range(splits):
            point = (own.format(os.environ["PCBENCH_DATA"]) for own in source.split())
            _, data = default_cell(*point, f"dataset.split_seed={seed}")
            scores.append(accuracies(data) + accuracies(with_gaps(data, seed)))
        means = " | ".join(f"{own:.3f}" for own in np.mean(scores, 0))
        print(f"| {name} | {splits} | {means} |", flush=True)


if __name__ == "__main__":
    main()
