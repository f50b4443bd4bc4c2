"""The `dataset` group: a user's own files."""

from typing import ClassVar

from pcbench.data.dataset import Dataset
from pcbench.data.files import DataFolders
from pcbench.data.own.options import Options
from pcbench.sweep.components.base import DatasetSettings, Trait


class Table(DatasetSettings, Options):
    # All that a file could have. Cells are checked again once it has been read.
    provides: ClassVar = frozenset({Trait.LABELS, Trait.BINARY, Trait.CONTINUOUS, Trait.IMAGES})

    def advice(self, lacking: Trait) -> str:
        return {
            Trait.LABELS: "Set dataset.label.",
            Trait.BINARY: "Not all of its features are 0 or 1.",
            Trait.CONTINUOUS: "dataset.binary=false would treat its bits as continuous.",
            Trait.NUMBERS: "Check threat.fixed, or change bits and categories with attack=greedy.",
            Trait.CHANGES: "Check threat.fixed, or name codes in dataset.categorical.",
            Trait.DISCRETE: "Choose a model such as rat or hclt.",
            Trait.IMAGES: "Images come in an .npz file.",
        }.get(lacking, lacking.advice)

    def load(self, folders: DataFolders) -> Dataset:
        from pcbench.data.own.splits import load_own  # pandas is slow to import

        return load_own(self)
