"""DeeProb-kit. Its tensorised circuits have no EM, and its sums cannot share weights."""

from deeprob.spn.layers import dgcspn
from deeprob.spn.models.ratspn import BernoulliRatSpn
from torch import nn

from benchmarks.peers.workload import Jobs, UnsupportedError, Workload, autograd_jobs
from pcbench.circuits.layered import LayeredCircuit
from pcbench.circuits.rat import RatSpn
from pcbench.circuits.windows import halving_windows, overlapping_windows
from pcbench.data.mnist import SHAPE


def jobs(workload: Workload) -> Jobs:
    sizes = workload.settings
    if isinstance(workload.circuit, RatSpn):
        shape = (sizes[name] for name in ("depth", "repetitions", "leaves", "sums"))
        module = BernoulliRatSpn(workload.circuit.variables, 1, *shape, random_state=0)
    elif isinstance(workload.circuit, LayeredCircuit):
        module = _convolutional(sizes["leaves"], sizes["channels"], sizes["overlapping"])
    else:
        raise UnsupportedError("no hidden trees or cutset networks")
    return autograd_jobs(module.to(workload.train.device), module)


def _convolutional(leaves: int, channels: list[int], overlapping: bool) -> nn.Module:
    shape, units = SHAPE, leaves
    stack = nn.Sequential(
        nn.Unflatten(1, (1, *shape)), dgcspn.SpatialGaussianLayer((1, *shape), units, True)
    )
    windows = (overlapping_windows if overlapping else halving_windows)(shape)
    for window, sums in zip(windows, [*channels, None], strict=True):
        product = dgcspn.SpatialProductLayer(
            (units, *shape), 2, "valid", window.stride, window.dilation
        )
        product.pad = [window.before, window.after] * 2
        shape = window.output(shape)
        inputs, units = (units, *shape), sums or 1
        mix = dgcspn.SpatialSumLayer if sums else dgcspn.SpatialRootLayer
        stack.extend([product, mix(inputs, units)])
    return stack
