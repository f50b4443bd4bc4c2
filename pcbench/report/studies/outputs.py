"""The tables and figures that have a Make target, each built from its experiment's records."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from pcbench.report.documents import Document

if TYPE_CHECKING:
    from pcbench.report.studies.study import Study

# Each builder takes a Study. They are named, not imported, since matplotlib is slow to load.
OUTPUTS = {
    "study-defences": ["defences.figure", "defences.table"],
    "study-certified": ["certified.accuracy", "certified.tightness"],
    "study-certified-images": ["certified.accuracy"],
    "study-certified-tables": ["certified.accuracy", "certified.tightness"],
    "study-certified-conv": ["certified.accuracy"],
    "robust-table-1": ["robust_tables.likelihood"],
    "robust-table-2": ["robust_tables.likelihood"],
    "robust-table-3": ["robust_tables.prediction"],
    "robust-table-4": ["robust_tables.prediction"],
    "robust-certified": ["robust_tables.certified"],
    "robust-fig-1": ["robust_figures.completion"],
    "robust-tradeoff": ["robust_figures.tradeoff"],
    "thesis-table-4.1": ["thesis.model_tables.datasets"],
    "thesis-table-4.3": ["thesis.model_tables.image_accuracy"],
    "thesis-table-C": ["thesis.model_tables.tabular_accuracy"],
    "thesis-table-D": ["thesis.model_tables.synthetic_accuracy"],
    "thesis-grid-search": ["thesis.model_tables.grid_search"],
    "thesis-table-5.1": ["thesis.distance_tables.tests_over_tables"],
    "thesis-table-F": ["thesis.distance_tables.distances"],
    "thesis-fig-3.1": ["thesis.image_figures.corrupted_images"],
    "thesis-fig-5.1": ["thesis.corruption_figures.relative_noise"],
    "thesis-fig-E.1": ["thesis.corruption_figures.absolute_noise"],
    "thesis-fig-5.2": ["thesis.corruption_figures.mnist_c"],
    "thesis-fig-5.3": ["thesis.distance_figures.adversarial_accuracy"],
    "thesis-fig-5.4": ["thesis.image_figures.adversarial_images"],
    "thesis-fig-5.5": ["thesis.distance_figures.images", "thesis.distance_tables.tests_over_rows"],
    "thesis-fig-5.6": ["thesis.distance_figures.histograms"],
    "thesis-fig-5.7": ["thesis.distance_figures.tables"],
    "thesis-fig-5.8": [
        "thesis.distance_figures.synthetic",
        "thesis.distance_tables.tests_over_seeds",
    ],
    "thesis-training-size": [
        "thesis.distance_figures.training_size",
        "thesis.distance_tables.tests_over_rows",
    ],
}


def build_output(study: Study) -> list[Path]:
    folder = study.folder
    paths: list[Path] = []
    for builder in OUTPUTS[study.name]:
        module, _, function = builder.rpartition(".")
        output = getattr(import_module(f"{__package__}.{module}"), function)(study)
        if isinstance(output, Document):
            print(f"\n{output.markdown()}")
            taken = folder / f"{study.name}.md" in paths
            paths += output.save(folder / (f"{study.name}-{function}" if taken else study.name))
        elif output is not None:
            for suffix in ("png", "pdf"):
                paths.append(folder / f"{study.name}.{suffix}")
                output.savefig(paths[-1], dpi=150)
    return paths
