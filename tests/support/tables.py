"""Load a user's table from the working folder, and read a refusal as its user would."""

import re
import shlex

import pytest

from pcbench.errors import DataError
from tests.support.commands import command_for


def load(path, *settings):
    job = command_for(["dataset=table", f"dataset.path={path}", *settings])
    return job.cell.dataset.load(job.folders)


def refusal(path, *settings):
    """Its message, and the settings that it offers."""
    with pytest.raises(DataError) as error:
        load(path, *settings)
    offers = re.findall(r"'dataset\.\w+=.+?[\]\"]'(?!\")|dataset\.\w+=\w+", str(error.value))
    return str(error.value), [shlex.split(offer)[0] for offer in offers]
