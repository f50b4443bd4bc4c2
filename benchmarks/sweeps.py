"""The overheads of a large sweep: planning, rerunning, reporting, and memory from job to job."""

import os
import subprocess
import sys
import time
from dataclasses import replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.common import machine
from pcbench.results.record import RECORD_FILE, Record

RUN = [sys.executable, str(Path(__file__).resolve().parents[1] / "run.py"), "-m"]
TINY = ["model.repetitions=2", "trainer.max_epochs=2"]
# Each point is another choice of config groups, which is the costly kind to compose.
PLANNED = [
    "dataset=wdbc,digits,large_digits,synthetic,synthetic_fewer_samples",
    "model=rat,rat_tabular",
    "mode=baseline,discriminative",
    "attack=fgm,pgd,cw,hsj,min_norm",
    "norm=l2,linf",
    "seed=range(5)",
]
RUNNING = ["dataset=wdbc", "mode=generative,discriminative", "attack=min_norm", "seed=range(50)"]


def timed(command: list[str], folder: Path, expected: str) -> float:
    start = time.perf_counter()
    output = subprocess.check_output(command, cwd=folder, text=True)
    assert expected in output, output
    return time.perf_counter() - start


def megabytes_after_each_job(command: list[str], folder: Path) -> list[float]:
    sizes = []
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as sweep:
        for line in sweep.stdout or ():
            if line.startswith("["):
                pages = int(Path(f"/proc/{sweep.pid}/statm").read_text().split()[1])
                sizes.append(pages * os.sysconf("SC_PAGE_SIZE") / 2**20)
    assert sweep.returncode == 0
    return sizes


def multiply_records(sweep: Path, target: Path) -> None:
    """The 100 records, as if of 100 datasets with ten settings and five seeds each."""
    for path, dataset in product(sorted(sweep.glob(f"*/{RECORD_FILE}")), range(100)):
        record = Record.read(path)
        setting, seed = divmod(record.cell["seed"], 5)
        record.config["model"]["sums"] = setting
        record.config["seed"] = seed
        cell = record.cell | {"dataset": f"table{dataset}", "seed": seed}
        samples = str(path.parent / str(record.samples_path))
        replace(record, cell=cell, samples_path=samples).write(
            target / f"{dataset}-{path.parent.name}"
        )


def main() -> None:
    os.environ.update(WANDB_MODE="offline", PCBENCH_STORE="store")
    print(f"{machine()}\n")
    with TemporaryDirectory() as name:
        folder = Path(name)
        planning = timed([*RUN, *PLANNED, "dry_run=true"], folder, "Plan: 1000 cells")
        print(f"Planning 1,000 cells: {planning:.1f} s (target: under 30)")

        sweep = [*RUN, *RUNNING, *TINY, "attack.samples=8", "hydra.sweep.dir=sweep"]
        sizes = megabytes_after_each_job(sweep, folder)
        shown = ", ".join(f"{sizes[job - 1]:.0f} after {job}" for job in (10, 100, 110, 200))
        print(f"Megabytes of one process, over 100 trainings and then 100 attacks: {shown}")

        rerun = timed(sweep, folder, "100 finished and 0 to run")
        print(f"Rerunning 100 finished cells: {rerun:.1f} s (target: under 10)")

        multiply_records(folder / "sweep", folder / "large")
        report = [str(Path(sys.executable).with_name("pcbench-report")), "large"]
        reporting = timed(report, folder, "10,000 done")
        print(f"Reporting on 10,000 records: {reporting:.1f} s (target: under 30)")


if __name__ == "__main__":
    main()
