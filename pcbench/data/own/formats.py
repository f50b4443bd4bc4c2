"""Read ARFF and LIBSVM files, each through a library."""

import io
import re
from itertools import islice
from pathlib import Path

import arff
import numpy as np
import pandas as pd

from pcbench.data.own.faults import Faults
from pcbench.data.own.files import open_text
from pcbench.data.own.options import Options, check_limits
from pcbench.data.words import NUMBER, tidy
from pcbench.errors import DataError

LIBSVM_LABEL = "label"
LIBSVM_ROW = re.compile(rf"\s*{NUMBER}(?:\s+qid:\d+)?(?:\s+\d+:{NUMBER})*\s*")
SNIFFED_LINES = 20
ATTRIBUTE = r"""(?im)^([ \t]*@attribute)[ \t]+('[^']*'|"[^"]*"|[^\s{]+)[ \t]*"""


def read_arff(path: Path, options: Options, faults: Faults) -> pd.DataFrame:
    """A nominal attribute is a categorical column. Rows are counted from the first after @data."""
    with open_text(path, options) as file:
        text = re.sub(r"\r\n?", "\n", file.read())
    # The library wants spaces, would cut 1.5 to 1 in an integer attribute, and knows no dates.
    text = re.sub(ATTRIBUTE, r"\1 \2 ", re.sub(r"(?im)^(\s*@relation)\s.*", r"\1 table", text))
    text = re.sub(ATTRIBUTE + r"integer\b.*", r"\1 \2 numeric", text)
    text = re.sub(ATTRIBUTE + r"date\b.*", r"\1 \2 string", text)
    try:
        content = arff.loads(text, return_type=arff.DENSE_GEN)
        names, types = zip(*content["attributes"], strict=True)
        check_limits(path, 8 * len(names) * text.count("\n"), len(names))
        table = pd.DataFrame(content["data"], columns=[tidy(name) for name in names])
    except arff.ArffException as error:
        raise DataError(f"{path} cannot be read as an ARFF file: {_reason(error)}") from error
    for place, own in enumerate(types):
        if isinstance(own, list):
            table.isetitem(place, pd.Categorical(table.iloc[:, place]))
    return table.set_axis(table.index + 1)


def _reason(error: Exception) -> str:
    """The library formats its message with the offending value in it, which may hold a %."""
    try:
        return str(error).replace(" at line -1", "")
    except (TypeError, ValueError):
        return type(error).__name__


def is_libsvm(path: Path, options: Options) -> bool:
    with open_text(path, options) as file:
        lines = [line.partition("#")[0] for line in islice(file, SNIFFED_LINES)]
    rows = [line for line in lines if line.strip()]
    return any(":" in row for row in rows) and all(map(LIBSVM_ROW.fullmatch, rows))


def read_libsvm(path: Path, options: Options, faults: Faults) -> pd.DataFrame:
    """The feature with index 3 is column_3, and one that a row leaves out is 0."""
    from sklearn.datasets import load_svmlight_file  # scikit-learn takes a second to import

    with open_text(path, options) as file:
        content = io.BytesIO(re.sub(r"\r\n?", "\n", file.read()).encode())
    x, y = load_svmlight_file(content, zero_based=True)
    start = 0 if 0 in x.indices else 1
    check_limits(path, 8 * int(np.prod(x.shape)), x.shape[1] - start)
    names = [f"column_{index}" for index in range(start, x.shape[1])]
    table = pd.DataFrame(x[:, start:].toarray(), range(1, len(y) + 1), names)
    return table.assign(**{LIBSVM_LABEL: y})
