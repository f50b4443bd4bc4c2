"""pcbench beside its peers: python -m benchmarks.compare PEERS_PYTHON [MODEL:DATASET ...]"""

import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.common import default_cell, machine, seconds, spread
from pcbench.circuits.rat import RatSpn
from pcbench.models.base import Model
from pcbench.models.stored import save_model

WORKLOADS = (
    "rat:plants",
    "rat:dna",
    "rat:bbc",
    "hclt:dna",
    "dgc_small:mnist",
    "conv_small:mnist",
    "cnet:plants",
)
PEERS = ("cirkit", "spflow", "deeprob", "sparc", *["pyjuice"] * torch.cuda.is_available())
ROWS = 1000
MATRIX_SIDE = 2048


@dataclass
class Trial:
    results: dict[tuple[str, int], dict[str, Any]] = field(default_factory=dict)
    unsupported: str | None = None

    def median(self, job: str, rows: int) -> float:
        """Where a batch was too slow to try, the time of a smaller one, which is a lower bound."""
        timed = [r for (own, n), r in self.results.items() if own == job and n <= rows]
        usable = timed and "seconds" in timed[-1]
        return float(np.median(timed[-1]["seconds"])) if usable else np.inf

    def cell(self, job: str, rows: int) -> str:
        if (result := self.results.get((job, rows))) is None:
            bound = self.median(job, rows)
            return f"> {1e3 * bound:,.0f}" if np.isfinite(bound) else "–"
        if "failure" in result:
            return str(result["failure"])
        memory = f", {result['mb']:,.0f} MB" if job in ("gradient", "learning") else ""
        return spread(1e3 * np.array(result["seconds"])) + memory


def prepare(workload: str, folder: Path) -> Model:
    model, dataset = workload.split(":")
    cell, data = default_cell(f"model={model}", f"dataset={dataset}")
    data = data.unlabelled()
    torch.manual_seed(0)
    circuit = cell.model.build(cell.model.lay_out(data, seed=0), data)
    save_model(circuit, folder / "model.pt")
    rows = None if model == "cnet" else ROWS
    train, valid = (torch.tensor(split.x[:rows]) for split in (data.train, data.valid))
    content = {"settings": cell.model.model_dump(), "train": train, "valid": valid}
    torch.save(content, folder / "data.pt")
    return circuit


def run_trial(python: str, library: str, folder: Path) -> Trial:
    command = [python, "-W", "ignore", "-m", "benchmarks.peers.trial", library, str(folder)]
    trial = Trial()
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=library == "pcbench")
    if done.returncode:
        trial.unsupported = f"crashed, with exit code {done.returncode}"
    for line in done.stdout.splitlines():
        result = json.loads(line) if line.startswith("{") else {}  # a peer may print, too
        if "job" in result:
            trial.results[result["job"], result["rows"]] = result
        trial.unsupported = result.get("unsupported", trial.unsupported)
    return trial


@torch.no_grad()
def share_of_rate(workload: str, circuit: Model, folder: Path) -> str:
    """A RAT-SPN's forward pass needs one multiplication and one addition for each parameter.
    It is timed in turn with the product, so that a change in the machine's speed affects both."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    x = torch.load(folder / "data.pt", device)["train"]
    matrix = torch.rand(MATRIX_SIDE, MATRIX_SIDE, device=device)
    circuit.to(device).eval()
    tasks = {
        "product": lambda: (matrix @ matrix)[0, 0].item(),
        "forward": lambda: circuit(x)[0, 0].item(),
    }
    times = seconds(tasks, rounds=9)
    rate = 2 * MATRIX_SIDE**3 / times["product"] / 1e9
    reached = 2 * circuit.count_parameters() * len(x) / times["forward"] / 1e9
    return (
        f"{workload}: the forward pass on {len(x):,} rows runs at {spread(reached)} GFLOP/s, which "
        f"is {spread(100 * reached / rate)}% of the matrix product's {spread(rate)}."
    )


def main(peers_python: str, *workloads: str) -> None:
    torch.set_flush_denormal(True)
    print(f"Milliseconds, as medians (quartiles), and peak memory; {machine()}\n")
    print("| workload | job | rows | pcbench |", *(f"{peer} |" for peer in PEERS), "faster by |")
    print("|---|---|" + "--:|" * (len(PEERS) + 3))
    notes = []
    for workload in workloads or WORKLOADS:
        with tempfile.TemporaryDirectory() as name:
            circuit = prepare(workload, Path(name))
            ours = run_trial(sys.executable, "pcbench", Path(name))
            if isinstance(circuit, RatSpn):
                notes.append(share_of_rate(workload, circuit, Path(name)))
            peers = {peer: run_trial(peers_python, peer, Path(name)) for peer in PEERS}
        for job, rows in sorted(ours.results, key=lambda key: (key[0] == "EM", *key)):
            fastest = min(peers.values(), key=lambda trial: trial.median(job, rows))
            factor = fastest.median(job, rows) / ours.median(job, rows)
            at_least = "" if (job, rows) in fastest.results else "> "
            ratio = f"{at_least}{factor:.1f}×" if np.isfinite(factor) else "–"
            cells = [trial.cell(job, rows) for trial in (ours, *peers.values())]
            print("|", " | ".join([workload, job, f"{rows:,}", *cells, ratio]), "|", flush=True)
        notes += [
            f"{workload}: {p} has {t.unsupported}." for p, t in peers.items() if t.unsupported
        ]
    print("", *notes, sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
