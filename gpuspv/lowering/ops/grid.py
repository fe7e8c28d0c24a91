"""Where an invocation is in the grid."""

from __future__ import annotations

from gpuspv.lowering.core.context import Context
from gpuspv.lowering.core.rules import rule
from gpuspv.mlir.ir.op import Op
from gpuspv.spirv.values import Value

# Neither API has clusters of workgroups, so each workgroup is a cluster of its own.
_BUILTINS = {
    "gpu.thread_id": "LocalInvocationId",
    "gpu.block_id": "WorkgroupId",
    "gpu.global_id": "GlobalInvocationId",
    "gpu.grid_dim": "NumWorkgroups",
    "gpu.cluster_id": "WorkgroupId",
    "gpu.cluster_dim": "NumWorkgroups",
}
_CONSTANTS = {"gpu.cluster_block_id": 0, "gpu.cluster_dim_blocks": 1}


def _axis(op: Op) -> int:
    return "xyz".index(op.words("dimension")[0])


@rule(*_BUILTINS)
def position(context: Context, op: Op) -> Value:
    return context.backend.grid_position(context, _BUILTINS[op.name], _axis(op))


@rule(*_CONSTANTS)
def within_cluster(context: Context, op: Op) -> Value:
    return context.index.type.constant(_CONSTANTS[op.name])


@rule("gpu.block_dim")
def block_size(context: Context, op: Op) -> Value:
    return context.backend.workgroup_size(context, _axis(op))
