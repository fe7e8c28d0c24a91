"""The host module with `gpu.binary` ops, for the rest of upstream MLIR's pipeline."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from xdsl.dialects.builtin import ArrayAttr, StringAttr
from xdsl.rewriter import Rewriter

from gpuspv.mlir.analysis.lookup import host_ops
from gpuspv.mlir.dialects import create
from gpuspv.mlir.ir.attributes import Opaque
from gpuspv.mlir.ir.op import Op, UnknownOp
from gpuspv.mlir.syntax.printer import print_parts, quote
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
        elif op.name == "gpu.launch_func":
            _simplify_dependencies(op)
    return print_parts(roots)


def _simplify_dependencies(launch: Op) -> None:
    """Upstream lowers a launch only with one dependency if it is async, and none otherwise."""
    dependencies, *others = launch.segments()
    if len(dependencies) <= len(launch.results):
        return
    joined = create("gpu.wait", dependencies, [dependencies[0].type], at=launch)
    waits = [joined] if launch.results else [joined, create("gpu.wait", joined.results, at=launch)]
    simplified = create(
        launch.name,
        result_types=launch.result_types,
        properties=launch.properties,
        attributes=launch.attributes,
        segments=[waits[-1].results, *others],
        at=launch,
    )
    Rewriter.replace_op(launch, [*waits, simplified])


def _binary(module: Op, objects: Objects) -> Op:
    spelt = (f"#gpu.object<{env.for_mlir()}, {quote(binary)}>" for env, binary in objects)
    properties = {
        "objects": ArrayAttr(map(Opaque, spelt)),
        "offloadingHandler": Opaque("#gpu.select_object"),
        "sym_name": StringAttr(module.string("sym_name") or ""),
    }
    return create("gpu.binary", properties=properties, at=module)
