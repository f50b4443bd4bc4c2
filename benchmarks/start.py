"""The default generative rat beside scikit-learn's naive Bayes, on generated tables and real ones.

The target: on generated tables, an accuracy at most 0.03 below that of naive Bayes.
"""

from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.datasets import make_classification
from sklearn.naive_bayes import BernoulliNB, GaussianNB

from benchmarks.common import stored_model
from pcbench.data.dataset import Dataset, Split
from pcbench.models.base import Model
from pcbench.training.isolation import isolated

KINDS = ("few columns tell", "all tell a little", "make_classification", "factors", "a chain")
SHAPES = list(product((50, 200, 1000), (2, 5, 10)))  # columns and classes
ROWS = {"train": slice(700), "valid": slice(700, 850), "test": slice(850, 2850)}
TABLES = "authent,diabetes,gesture,jungle,robot,segment,texture,vehicle,wdbc"
TOLERANCE = 0.03


def generated(kind: str, columns: int, classes: int, bits: bool) -> tuple[np.ndarray, np.ndarray]:
    random, rows = np.random.default_rng([2027, columns, classes]), ROWS["test"].stop
    y, x = random.integers(classes, size=rows), random.normal(size=(rows, columns))
    means = random.normal(size=(classes, columns)) * 4 / columns**0.5
    if kind == "few columns tell":
        means = random.normal(size=(classes, columns)) * (np.arange(columns) < 12)
    elif kind == "make_classification":
        shape = {"n_informative": 10, "n_redundant": 10, "n_clusters_per_class": 1}
        x, y = make_classification(rows, columns, n_classes=classes, random_state=7, **shape)
        means *= 0
    elif kind == "factors":
        x += random.normal(size=(rows, 4)) @ random.normal(size=(4, columns)) / 2
    elif kind == "a chain":
        for column in range(1, columns):
            x[:, column] = 0.8 * x[:, column - 1] + 0.6 * x[:, column]
    x += means[y]
    return x > random.normal(0.3, 0.5, columns) if bits else x, y


def accuracies(model: Model, data: Dataset, split: Split) -> tuple[float, float]:
    """Ours, and that of naive Bayes."""
    peer = (BernoulliNB() if data.binary else GaussianNB()).fit(data.train.x, data.train.y)
    return float((model(split.x).argmax(1).numpy() == split.y).mean()), peer.score(split.x, split.y)


def on_generated(kind: str, bits: bool, folder: Path) -> str:
    scores = []
    for shape in SHAPES:
        arrays = zip("xy", generated(kind, *shape, bits), strict=True)
        splits = {f"{name}_{s}": values[ROWS[s]] for name, values in arrays for s in ROWS}
        np.savez(folder / "table.npz", allow_pickle=False, **splits)
        cell = "dataset=table", f"dataset.path={folder}/table.npz", f"paths.store={folder}"
        model, data = stored_model(*cell)
        scores.append(accuracies(model, data, data.test))
    ours, theirs = np.transpose(scores)
    return (
        f"| {kind} | {'bits' if bits else 'reals'} | {ours.mean():.3f} | {theirs.mean():.3f} "
        f"| {(ours - theirs).min():+z.3f} | {(ours < theirs - TOLERANCE).sum()} of {len(SHAPES)} |"
    )


@isolated()
def main() -> None:
    print("| table | values | rat | naive Bayes | worst difference | over 0.03 behind |")
    print("|---|---|--:|--:|--:|--:|")
    with TemporaryDirectory() as folder:
        for kind, bits in product(KINDS, (False, True)):
            print(on_generated(kind, bits, Path(folder)), flush=True)
    scores = []
    for name in TABLES.split(","):
        model, data = stored_model(f"dataset={name}")
        likelihood = float(model(data.valid.x).logsumexp(1).mean())
        scores.append([*accuracies(model, data, data.valid), likelihood])
    print(
        "\nMeans over the validation rows of the nine tables: accuracy {:.3f}, naive Bayes {:.3f}, "
        "log-likelihood {:.2f}".format(*np.mean(scores, 0))
    )


if __name__ == "__main__":
    main()
