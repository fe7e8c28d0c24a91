"""The host module with `gpu.binary` ops, for the rest of upstream MLIR's pipeline."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from xdsl.dialects.builtin import ArrayAttr, StringAttr
from xdsl.rewriter import Rewriter

from gpuspv.mlir.attributes import Opaque
from gpuspv.mlir.dialects import create
from gpuspv.mlir.ir import Op, UnknownOp
from gpuspv.mlir.lookup import host_ops
from gpuspv.mlir.printer import print_op, quote
from gpuspv.targets import TargetEnv

Objects = Sequence[tuple[TargetEnv, bytes]]


def host_module_text(roots: Sequence[Op], objects: Mapping[Op, Objects]) -> str:
    """Replace each `gpu.module` with its objects, and print the result.

    A module that has no objects, because it has no kernel, is left out.
    """
    for op in [op for root in roots for op in host_ops(root)]:
        if isinstance(op, UnknownOp):
            raise op.problem
        if op.name == "gpu.module":
            Rewriter.replace_op(op, [_binary(op, objects[op])] if op in objects else [])
    return "\n// -----\n\n".join(print_op(root).rstrip("\n") + "\n" for root in roots)


def _binary(module: Op, objects: Objects) -> Op:
    spelt = (f"#gpu.object<{env.for_mlir()}, {quote(binary)}>" for env, binary in objects)
    properties = {
        "objects": ArrayAttr(map(Opaque, spelt)),
        "offloadingHandler": Opaque("#gpu.select_object"),
        "sym_name": StringAttr(module.string("sym_name") or ""),
    }
    return create("gpu.binary", properties=properties, at=module)
