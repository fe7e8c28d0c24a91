"""Outlining as an xDSL pass, for use outside gpuspv's own pipeline."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.dialects.builtin import ModuleOp
from xdsl.parser import Parser
from xdsl.passes import ModulePass

from gpuspv.mlir import reader
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.syntax.printer import print_op
from gpuspv.passes.outline import outline

__all__ = ["ModuleOp", "OutlineKernels"]


@dataclass(frozen=True)
class OutlineKernels(ModulePass):
    """Turn each `gpu.launch` into a `gpu.module`, a `gpu.func` and a `gpu.launch_func`.

    It takes a module that gpuspv read, or one of xDSL's stock dialects, and keeps to that kind.
    """

    name = "gpuspv-outline-kernels"

    def apply(self, ctx: Context, op: ModuleOp | Op) -> None:
        if isinstance(op, Op):
            outline(op)
            return
        (root,) = reader.read(reader.source_of(op))
        outline(root)
        outlined = _as_stock(root)
        op.detach_region(0)
        op.add_region(outlined.detach_region(0))
        op.attributes = outlined.attributes


def _as_stock(root: Op) -> ModuleOp:
    for op in root.nested():
        if "known_block_size" in op.properties:  # xDSL knows only the older spelling.
            op.attributes["gpu.known_block_size"] = op.properties.pop("known_block_size")
    context = Context(allow_unregistered=True)
    for name, load in get_all_dialects().items():
        context.register_dialect(name, load)
    return Parser(context, print_op(root)).parse_module()
