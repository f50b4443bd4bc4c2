"""SPFlow, with its argument checks off."""

from collections.abc import Sequence
from typing import Any

from spflow.learn.cnet import learn_cnet
from spflow.learn.expectation_maximization import expectation_maximization
from spflow.meta import Scope
from spflow.modules.conv import ProdConv, SumConv
from spflow.modules.leaves import Bernoulli, Normal
from spflow.modules.products import ElementwiseProduct
from spflow.modules.sums import Sum
from spflow.zoo.einet import Einet

from benchmarks.peers.workload import Jobs, UnsupportedError, Workload, assemble, autograd_jobs
from pcbench.circuits.cutset import CutsetNetwork
from pcbench.circuits.layered import LayeredCircuit
from pcbench.circuits.rat import RatSpn
from pcbench.data.mnist import SHAPE

# It has no depth limit and no pruning. On plants, this gives about as many leaves as ours has.
ROWS_TO_SPLIT = 1500


class _Layers:
    def leaf(self, variable: int, units: int) -> Any:
        return Bernoulli(Scope([variable]), units, validate_args=False)

    def elementwise(self, regions: Sequence[Any]) -> Any:
        return ElementwiseProduct(list(regions))

    def pairs(self, left: Any, right: Any) -> Any:
        raise NotImplementedError("its Einet is faster")

    def mix(self, regions: Sequence[Any], units: int) -> Any:
        return Sum(regions[0], units)


def jobs(workload: Workload) -> Jobs:
    ours, sizes = workload.circuit, workload.settings
    everything = Scope(list(range(ours.variables)))
    if isinstance(ours, CutsetNetwork):
        return {
            "learning": lambda: (
                lambda x: learn_cnet(x, cardinalities=2, min_instances_slice=ROWS_TO_SPLIT)
            )
        }
    if isinstance(ours, RatSpn):
        leaves = Bernoulli(everything, sizes["leaves"], sizes["repetitions"], validate_args=False)
        shape = (sizes[name] for name in ("sums", "leaves", "depth", "repetitions"))
        module = Einet([leaves], 1, *shape, layer_type="einsum")
    elif isinstance(ours, LayeredCircuit):
        if sizes["overlapping"]:
            raise UnsupportedError("no dilated products")
        module, side = Normal(everything, sizes["leaves"], validate_args=False), SHAPE[0]
        for depth, sums in enumerate([*sizes["channels"], 1]):
            module, side = ProdConv(module, 2, 2, side % 2, side % 2), (side + 1) // 2
            shared = sizes["local"] <= depth < len(sizes["channels"])
            module = SumConv(module, sums, kernel_size=1) if shared else Sum(module, sums)
    else:
        module = assemble(ours, _Layers())
    module.to(workload.train.device)
    return autograd_jobs(module, module.log_likelihood) | {
        "EM": lambda: lambda x: expectation_maximization(module, x, max_steps=1)
    }
