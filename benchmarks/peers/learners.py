"""LearnSPN in DeeProb-kit and SPFlow, on bits. Each returns what `pcbench.convert` takes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from deeprob.spn.learning.wrappers import learn_estimator
from deeprob.spn.structure.leaf import Bernoulli
from spflow.learn.learn_spn import learn_spn
from spflow.meta import Scope
from spflow.modules import leaves

from pcbench.data.dataset import Dataset


def _deeprob(data: Dataset, **settings: Any) -> Any:
    kinds, domains = [Bernoulli] * data.variables, [[0, 1]] * data.variables
    return learn_estimator(data.train.x, kinds, domains, random_state=0, verbose=False, **settings)


def _spflow(data: Dataset) -> Any:
    torch.manual_seed(0)
    return learn_spn(
        torch.tensor(data.train.x), leaves.Bernoulli(Scope(list(range(data.variables))))
    )


QUICKEST = "DeeProb-kit, G-test"
LEARNERS: dict[str, Callable[[Dataset], Any]] = {
    QUICKEST: partial(_deeprob, split_cols="gvs"),
    "DeeProb-kit, G-test, slices of 64 rows": partial(
        _deeprob, split_cols="gvs", min_rows_slice=64
    ),
    "DeeProb-kit, defaults": _deeprob,
    "SPFlow, defaults": _spflow,
}
