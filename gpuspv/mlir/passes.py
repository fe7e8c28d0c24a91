"""Outlining as an xDSL pass, for use outside gpuspv's own pipeline."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from gpuspv.mlir import reader
from gpuspv.mlir.ir import Op
from gpuspv.mlir.outline import outline

__all__ = ["ModuleOp", "OutlineKernels"]


@dataclass(frozen=True)
class OutlineKernels(ModulePass):
    """Turn each `gpu.launch` into a `gpu.module`, a `gpu.func` and a `gpu.launch_func`.

    It takes a module that gpuspv read, or one built from xDSL's stock dialects. Those lack some of
    what the result needs, so afterwards the module holds gpuspv's op classes either way.
    """

    name = "gpuspv-outline-kernels"

    def apply(self, ctx: Context, op: ModuleOp | Op) -> None:
        if isinstance(op, Op):
            outline(op)
            return
        (root,) = reader.read(reader.source_of(op))
        outline(root)
        op.detach_region(0)
        op.add_region(root.detach_region(0))
        op.attributes = root.attributes
