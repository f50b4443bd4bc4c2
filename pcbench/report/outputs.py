"""The tables and figures that have a Make target, each built from its experiment's records."""

from pathlib import Path

from pcbench.report import robust_tables
from pcbench.report.study import Study

TABLES = {
    "robust-table-1": robust_tables.likelihood,
    "robust-table-2": robust_tables.likelihood,
    "robust-table-3": robust_tables.prediction,
    "robust-table-4": robust_tables.prediction,
    "robust-certified": robust_tables.certified,
}
FIGURES = {"robust-fig-1": "completion", "robust-tradeoff": "tradeoff"}
OUTPUTS = TABLES.keys() | FIGURES.keys()


def build_output(folder: Path) -> None:
    study = Study.read(folder)
    name = str(study.manifest.experiment)
    if name in TABLES:
        document = TABLES[name](study, name)
        print(f"\n{document.markdown()}")
        paths = document.save(folder / name)
    else:
        from pcbench.report import robust_figures  # matplotlib is slow to import

        figure = getattr(robust_figures, FIGURES[name])(study)
        paths = [folder / f"{name}.{suffix}" for suffix in ("png", "pdf")]
        for path in paths:
            figure.savefig(path, dpi=150)
    print("Saved", *paths, sep="\n  ")
