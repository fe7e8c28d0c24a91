"""Chooses each fused kernel's schedule for a target."""

from __future__ import annotations

from gpuspv.mlir.ir.op import Op, ops_of
from gpuspv.passes.tensors.indices import ONE, estimated_points
from gpuspv.passes.tensors.kernel import Kernel
from gpuspv.passes.tensors.scalars import Load, Reduce
from gpuspv.passes.tensors.schedules import plain
from gpuspv.passes.tensors.schedules.device import Device
from gpuspv.passes.tensors.schedules.interface import FUSED, THREADS, Fused, Schedule, reschedule


def schedule_kernels(module: Op, device: Device) -> None:
    for function in ops_of(module.body.block):
        fused = function.attributes.get(FUSED)
        if isinstance(fused, Fused) and (schedule := _choose(fused.data, device)) is not None:
            reschedule(function, fused.data, schedule)


def _choose(kernel: Kernel, device: Device) -> Schedule | None:
    """Return a schedule that beats a thread for each row, if there is one."""
    reductions = [loop for loop in kernel.loops if isinstance(loop, Reduce)]
    if not reductions or len(reductions) < len(kernel.loops):
        return None
    if max(estimated_points(loop.axes) for loop in reductions) < THREADS:
        return None
    is_narrow = estimated_points(kernel.rows) < THREADS
    if is_narrow or all(_runs_along_memory(kernel, loop) for loop in reductions):
        return plain.workgroup_per_row(kernel, min(THREADS, device.most_threads))
    return None


def _runs_along_memory(kernel: Kernel, loop: Reduce) -> bool:
    axis = loop.axes[-1]
    loads = (expr for expr in kernel.expressions if isinstance(expr, Load) and axis in expr.free)
    return all(load.operands[-1].stride(axis) is ONE for load in loads)
