"""scikit-learn estimators, which train through the code and the defaults of the command line."""

import io
import logging
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, cast

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike, NDArray
from scipy.special import log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin, DensityMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from pcbench.data.own.cells import class_labels
from pcbench.data.own.conforming import conformed
from pcbench.data.own.faults import Faults, gathering
from pcbench.data.own.frames import Table, column_names, rows_of
from pcbench.data.own.kinds import Column
from pcbench.data.own.options import Options, Rows
from pcbench.data.own.originals import Originals
from pcbench.data.own.splits import prepared
from pcbench.data.preprocessing import Preprocessing
from pcbench.errors import ArgumentError, ConfigError, PcbenchError
from pcbench.models.stored import read_model, write_model
from pcbench.runtime.plugins import using_folder
from pcbench.runtime.threads import threads_for
from pcbench.sweep.cell import Cell
from pcbench.sweep.hydra.arguments import cell_for
from pcbench.sweep.train import lay_out, train_model

Floats = NDArray[np.float64]
Seed = int | np.random.RandomState | None

log = logging.getLogger("pcbench")


class _Estimator(BaseEstimator):  # type: ignore[misc]
    """An argument that is None has the command line's default. See docs/python.md."""

    def __init__(
        self,
        model: str | None = None,
        mode: str | None = None,
        *,
        h: int | None = None,
        eps: float | None = None,
        norm: str | None = None,
        settings: Mapping[str, Any] | None = None,
        config_dir: str | os.PathLike[str] | None = None,
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self.model, self.mode, self.h, self.eps, self.norm = model, mode, h, eps, norm
        self.settings, self.config_dir = settings, config_dir
        self.random_state, self.verbose = random_state, verbose

    def score_samples(self, X: ArrayLike) -> Floats:
        """log p(x) of each row, as a density in the units of X. Gaps are marginalised."""
        x = self._rows(X)
        log_scales = ~np.isnan(x) @ np.log(self.model_.preprocessing.scale)
        return np.asarray(self._ask("log_prob", x) - log_scales)

    def complete(self, X: ArrayLike, y: Any = None) -> Table:
        """X with each gap set to its mean given the rest of its row, rounded for a whole number,
        or to the likeliest bit or category. A classifier may be told labels, as in `sample`."""
        raw, table, about = self._numbers(X), self._checked(X), self.model_.preprocessing
        gaps = np.isnan(raw)
        labels = self._indices(y, len(raw))
        filled = about.unscaled(self._ask("complete", about.scaled(raw), labels))
        values = np.where(gaps, filled, raw)
        places, frame = self._places, _as_frame(table).copy()
        for own in np.flatnonzero(gaps.any(0)).tolist():
            given = frame.iloc[:, places[own]]
            column = self._originals.filled(own, given, values[:, own], gaps[:, own])
            frame.isetitem(places[own], column.array)
        return frame if isinstance(table, pd.DataFrame) else frame.to_numpy().reshape(table.shape)

    def sample(self, n_samples: int = 1, y: Any = None, random_state: Seed = None) -> Table:
        """Rows from p(x), shaped like those of `fit`. A classifier may be told one label for all
        of them, or one for each."""
        check_is_fitted(self)
        if not isinstance(n_samples, int | np.integer) or n_samples < 1:
            raise ArgumentError(f"n_samples={n_samples} is not valid: it should be at least 1.")
        random = np.random.RandomState() if random_state is None else random_state
        generator = torch.Generator().manual_seed(int(check_random_state(random).randint(2**31)))
        labels = self._indices(y, n_samples)
        rows = self.model_.preprocessing.unscaled(self._ask("sample", n_samples, labels, generator))
        columns = [self._originals.column(*own) for own in enumerate(rows.T)]
        frame = pd.concat(columns, axis=1, ignore_index=True)
        if self._columns is not None:
            return frame.set_axis(self._columns, axis=1)
        return frame.to_numpy().reshape(n_samples, *self._image_shape or (-1,))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True  # a network says otherwise once it meets a gap
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """The model goes in its stored format, which later releases read."""
        state = dict(super().__getstate__())
        if "model_" in state:
            write_model(self.model_, file := io.BytesIO())
            state["model_"] = file.getvalue()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "model_" in state:
            with using_folder(self._folder):
                self.model_ = read_model(io.BytesIO(state["model_"]), "This estimator's model")

    def _fit(self, parts: dict[str, tuple[Any, Any]]) -> None:
        """`parts` has the rows and the labels of the training split, and maybe the validation's."""
        self.__dict__.pop("model_", None)
        labelled = parts["train"][1] is not None
        self._folder = Path(self.config_dir).expanduser().resolve() if self.config_dir else None
        if self._folder and not self._folder.is_dir():
            raise ArgumentError(f"config_dir={self.config_dir} is not a folder.")
        with _as_value_errors(), _logging(self.verbose), using_folder(self._folder):
            cell = self._cell(labelled)
            self._options = cast(Options, cell.dataset)
            with gathering(self._options) as faults:
                given = {split: self._given(split, *own, faults) for split, own in parts.items()}
                data, self._limits = prepared(given, self._options, ("train", "valid"), faults)
            self._remember_values(self._checked(parts["train"][0]), data.preprocessing)
            data = data if cell.uses_labels else data.unlabelled()
            cell.check(data)
            cell = cell.resolve(data)
            model, training = train_model(cell, data, lay_out(cell, data), _log_epoch)
        self.settings_, self.history_ = cell.settings(), training.history
        self.converged_, self._image_shape = training.converged, data.image_shape
        self.model_ = model.requires_grad_(False)

    def _cell(self, labelled: bool) -> Cell:
        seed = self.random_state
        seed = seed.randint(2**31) if isinstance(seed, np.random.RandomState) else seed
        named = {key: getattr(self, key) for key in ("model", "mode", "h", "eps", "norm")}
        named = {key: own for key, own in (named | {"seed": seed}).items() if own is not None}
        if not isinstance(settings := self.settings or {}, Mapping):
            raise ConfigError("settings must be a dictionary, such as {'model.depth': 2}.")
        if twice := sorted(named.keys() & settings.keys()):
            raise ConfigError(f"{twice[0]} is both an argument and a key of settings. Keep one.")
        cell = cell_for({**named, **settings}, labelled)
        cell.check()
        if labelled and not cell.uses_labels:
            raise ConfigError(
                f"model={cell.model.name} has no classes. Choose model=class_selective, with "
                f"settings={{'model/member': '{cell.model.name}'}}."
            )
        return cell

    def _given(self, split: str, X: Any, y: Any, faults: Faults) -> Rows:
        table = self._checked(X, first=split == "train")
        rows = rows_of("X" if split == "train" else "X_val", table, self._options, faults)
        if y is None:
            return rows
        check_consistent_length(table, y)
        name = Path("y" if split == "train" else "y_val")
        labels = class_labels(name, pd.Series(y), self._options, faults)
        spellings = pd.Series(y).groupby(labels).unique().drop("", errors="ignore")
        for alike in spellings if not self._options.fold_case else ():
            if len(alike) > 1:  # a scorer would count all rows of the second as errors
                raise ArgumentError(
                    f"{name}: the labels {alike[0]!r} and {alike[1]!r} name one class. Spell them "
                    "alike."
                )
        return replace(rows, labels=labels).only(labels != "")

    def _remember_values(self, table: Table, about: Preprocessing) -> None:
        self._places = np.flatnonzero(np.isin(column_names(table), about.names)).tolist()
        frame = _as_frame(table).iloc[:, self._places]
        self._columns = frame.columns if isinstance(table, pd.DataFrame) else None
        # Its faults, if any, lie in rows that were left out.
        codes = self._typed(table, about, Faults(self._options)).x
        self._originals = Originals(frame, codes, about)

    def _typed(self, table: Table, about: Preprocessing, faults: Faults) -> Rows:
        """By the kinds of `fit`. Its columns are those of `fit`, with their names or without."""
        frame = _as_frame(table).iloc[:, self._places].set_axis(about.names, axis=1)
        options = self._options.model_copy(update={"ignore": []})
        columns = dict(zip(about.names, map(Column, about.kinds, about.words), strict=True))
        parts = {"given": rows_of("X", frame, options, faults)}
        return conformed(parts, columns, options, faults)["given"]

    def _checked(self, X: Any, first: bool = False) -> Table:
        """A DataFrame's cells are typed like those of a file."""
        table: Table = X
        if not isinstance(X, pd.DataFrame) or X.empty:
            X = np.ma.filled(X.astype(float), np.nan) if np.ma.isMaskedArray(X) else X
            table = check_array(X, dtype=np.float64, ensure_all_finite="allow-nan", allow_nd=True)
        validate_data(self, X if table.ndim == 2 else table, reset=first, skip_check_array=True)
        return table

    def _numbers(self, X: ArrayLike, strict: bool = False) -> Floats:
        """The model's columns, unscaled. A wild value is refused only if `strict`."""
        check_is_fitted(self)
        with _as_value_errors(), _logging(self.verbose), gathering(self._options) as faults:
            parts = {"given": self._typed(self._checked(X), self.model_.preprocessing, faults)}
            if self._limits and (strict or self._options.wild):
                parts = self._limits.applied(parts, self._options, faults)
        return parts["given"].x

    def _rows(self, X: ArrayLike) -> NDArray[np.float32]:
        """As the model sees them."""
        numbers = self._numbers(X)
        return self.model_.preprocessing.scaled(numbers)

    def _indices(self, y: Any, rows: int) -> NDArray[np.intp] | None:
        if y is None:
            return None
        labels = np.ravel(y if np.ndim(y) else [y] * rows).tolist()
        if len(labels) != rows:
            raise ArgumentError(f"y must be one label, or one for each of the {rows:,} rows.")
        index = dict(zip(getattr(self, "classes_", ()), getattr(self, "_order", ()), strict=True))
        if unknown := [own for own in labels if own not in index]:
            raise ArgumentError(f"{unknown[0]!r} is not one of this estimator's classes.")
        return np.array([index[own] for own in labels])

    def _ask(self, query: str, *arguments: Any) -> Floats:
        if not hasattr(self.model_, query):
            needs = "exact marginals" if query == "complete" else "a likelihood"
            raise ArgumentError(f"This needs {needs}. Choose a circuit, in any mode but baseline.")
        with torch.no_grad(), threads_for(sum(map(torch.numel, self.model_.parameters()))):
            answer: Floats = getattr(self.model_, query)(*arguments).cpu().double().numpy()
        rules_out = getattr(self.model_, "rules_out", False)
        if not (np.isfinite(answer) | np.isneginf(answer) & rules_out).all():
            raise ArgumentError("The model's answer is not finite. Check X for outliers.")
        return answer


class CircuitClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """A circuit, or a network, trained in any of pcbench's modes. See docs/python.md."""

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        X_val: ArrayLike | None = None,
        y_val: ArrayLike | None = None,
    ) -> Self:
        """Without `X_val` and `y_val`, it holds out validation rows of its own."""
        if (X_val is None) != (y_val is None):
            raise ArgumentError("X_val and y_val go together.")
        labels = _labels(y)
        validation = {} if X_val is None else {"valid": (X_val, _labels(y_val))}
        self._fit({"train": (X, labels), **validation})
        # The model has the classes as text and in that order, like one from the command line.
        place = {name: index for index, name in enumerate(self.model_.class_names)}
        values = np.unique(labels[~pd.isna(labels)])
        names = class_labels(Path("y"), pd.Series(values), self._options, Faults(self._options))
        first = np.sort(np.unique(names, return_index=True)[1])
        first = first[np.isin(names[first], list(place))]
        self.classes_, self._order = values[first], [place[name] for name in names[first]]
        return self

    def predict_log_proba(self, X: ArrayLike) -> Floats:
        logits = self._ask("forward", self._rows(X))
        logits[np.isneginf(logits).all(1)] = 0  # a row that every class rules out is a tie
        return np.asarray(log_softmax(logits[:, self._order], axis=1))

    def predict_proba(self, X: ArrayLike) -> Floats:
        """A column for each of `classes_`."""
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        likeliest = self.predict_log_proba(X).argmax(1)
        return np.asarray(self.classes_[likeliest])


class CircuitDensity(DensityMixin, _Estimator):  # type: ignore[misc]
    """A distribution over rows, trained in any of the likelihood's modes. See docs/python.md."""

    def fit(self, X: ArrayLike, y: object = None, X_val: ArrayLike | None = None) -> Self:
        """Without `X_val`, it holds out validation rows of its own. `y` is ignored."""
        self._fit({"train": (X, None)} | ({} if X_val is None else {"valid": (X_val, None)}))
        return self

    def score(self, X: ArrayLike, y: object = None) -> float:
        """The mean of `score_samples`, which one wild value would decide; so that is refused."""
        self._numbers(X, strict=True)
        return float(self.score_samples(X).mean())


def _as_frame(table: Table) -> pd.DataFrame:
    return table if isinstance(table, pd.DataFrame) else pd.DataFrame(table.reshape(len(table), -1))


def _labels(y: Any) -> NDArray[Any]:
    if y is None:
        raise ArgumentError("A classifier requires y to be passed, but the target y is None.")
    labels: NDArray[Any] = column_or_1d(y, warn=True)
    with np.errstate(invalid="ignore"):
        check_classification_targets(labels[~pd.isna(labels)].tolist())
    return labels


def _log_epoch(epoch: dict[str, float]) -> None:
    log.info("  ".join(f"{name} {value:.5g}" for name, value in epoch.items()))


@contextmanager
def _as_value_errors() -> Iterator[None]:
    """scikit-learn and its users expect those."""
    try:
        yield
    except PcbenchError as error:
        raise ArgumentError(str(error)) from None


@contextmanager
def _logging(verbose: bool) -> Iterator[None]:
    """Without a handler, Python would print the warnings."""
    handler = logging.StreamHandler(sys.stdout) if verbose else logging.NullHandler()
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO if verbose else level)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
