"""`gpu.barrier`."""

from __future__ import annotations

from gpuspv.lowering.collectives.fences import orders_buffers
from gpuspv.lowering.core.context import Context
from gpuspv.lowering.core.rules import rule
from gpuspv.lowering.memory.aliasing import BufferWrites
from gpuspv.mlir.ir.op import Op


@rule("gpu.barrier")
def barrier(context: Context, op: Op) -> None:
    context.has_barrier = True
    context.state(BufferWrites).add_barrier()
    buffers = [context.backend.buffer_semantics] if orders_buffers(context, op) else []
    context.backend.barrier("WorkgroupMemory", *buffers)
