"""pcbench itself."""

from typing import cast

from torch import Tensor

from benchmarks.peers.workload import EM_STEP, Job, Jobs, Workload, autograd_jobs
from pcbench.circuits.chow_liu import learn_cutset_network
from pcbench.circuits.circuit import Circuit
from pcbench.circuits.cutset import CutsetNetwork
from pcbench.circuits.em import ExpectationMaximisation


def jobs(workload: Workload) -> Jobs:
    circuit = cast(Circuit, workload.circuit).requires_grad_()

    def learn(x: Tensor) -> None:
        limits = (workload.settings[name] for name in ("max_depth", "min_rows", "smoothing"))
        layout = learn_cutset_network(x.numpy(), workload.valid.numpy(), *limits)
        CutsetNetwork(*layout).initialise(x)

    def em() -> Job:
        optimizer = ExpectationMaximisation(circuit.train(), EM_STEP, pseudocount=0.001)
        return lambda x: optimizer.step(lambda: circuit.log_prob(x).sum().neg().backward())

    if isinstance(circuit, CutsetNetwork):
        return {"learning": lambda: learn}
    return autograd_jobs(circuit, circuit.log_prob) | {"EM": em}
