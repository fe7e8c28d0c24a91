"""Works out the number of subgroups, and the size of the last, where a kernel sets their size.

On any other driver no subgroup has an id as high as their number, so nothing changes there.
"""

from __future__ import annotations

from math import prod

from gpuspv.lowering.quirks import Quirk
from gpuspv.mlir.analysis.device import Kernel
from gpuspv.spirv.values import Value

QUIRK = Quirk("opencl", "PoCL 7.1", "Leaves a short last subgroup uncounted, and takes it for full")


def may_occur(kernel: Kernel) -> bool:
    size, threads = kernel.subgroup_size, kernel.signature.workgroup_size
    return size is not None and (threads is None or prod(threads) % size != 0)


def subgroups(reported: Value, threads: Value, full_size: Value) -> Value:
    return reported.extended(None, "u_max", (threads - 1) // full_size + 1)


def lanes(reported: Value, threads: Value, subgroup: Value, reported_subgroups: Value) -> Value:
    return (subgroup < reported_subgroups).select(reported, threads - subgroup * reported)
