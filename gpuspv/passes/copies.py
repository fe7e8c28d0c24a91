"""A module's copy, for the passes of one target."""

from __future__ import annotations

from gpuspv.mlir.analysis.device import DeviceModule
from gpuspv.mlir.ir.constants import dense_array
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.symbols import symbol_table
from gpuspv.mlir.ir.types import I32


def standalone_copy(module: DeviceModule) -> Op:
    """The copy's kernels state the blocks that launches gave them."""
    copy = module.op.clone()
    functions = symbol_table(copy)
    for kernel in module.entry_points:
        if block := kernel.signature.workgroup_size:
            properties = functions[kernel.op.string("sym_name") or ""].properties
            properties["known_block_size"] = dense_array(block, I32)
    return copy
