"""Chooses each fused kernel's schedule for a target. `docs/schedules.md` has this as a table."""

from __future__ import annotations

from gpuspv.mlir.ir.op import Op, ops_of
from gpuspv.passes.tensors.indices import estimated_points
from gpuspv.passes.tensors.kernel import Kernel
from gpuspv.passes.tensors.products import Product, product_in, runs_along_memory
from gpuspv.passes.tensors.scalars import Reduce
from gpuspv.passes.tensors.schedules import rows, single_threads
from gpuspv.passes.tensors.schedules.device import Device, DeviceKind
from gpuspv.passes.tensors.schedules.interface import FUSED, THREADS, Fused, Schedule, reschedule
from gpuspv.passes.tensors.schedules.matrices import matrix_tiles
from gpuspv.passes.tensors.schedules.register_tiles import RegisterTiles
from gpuspv.passes.tensors.schedules.tile_sizes import best_tile
from gpuspv.passes.tensors.schedules.vectors import LANES
from gpuspv.passes.tensors.schedules.workgroup_tiles import workgroup_tiles

_LEAST_WORK = 1024
"""A kernel with fewer points and terms takes less time than its launch, on any schedule."""
_FEW_ROWS = 8192
"""A GPU has more threads than this to keep busy."""
_SLICES = 8
_MOST_SLICED_LOOPS = 8
"""Their partial results fit the least workgroup memory that a device has."""
_LONG_ROW = 256
_WIDEST_GROUP = 256


def schedule_kernels(module: Op, device: Device) -> None:
    for function in ops_of(module.body.block):
        fused = function.attributes.get(FUSED)
        if isinstance(fused, Fused) and (schedule := choose(fused.data, device)) is not None:
            reschedule(function, fused.data, schedule)


def choose(kernel: Kernel, device: Device) -> Schedule | None:
    """Return a schedule that beats a thread for each row, if there is one."""
    terms = sum(estimated_points(loop.axes) for loop in kernel.loops)
    if estimated_points(kernel.axes) + estimated_points(kernel.rows) * terms < _LEAST_WORK:
        return None
    product = product_in(kernel)
    if product is not None and _suits_tiles(product, device):
        staged = matrix_tiles(product, device) or workgroup_tiles(product, device)
        return staged or RegisterTiles.schedule(*best_tile(product, device))
    if device.kind is DeviceKind.CPU_VECTORS:
        return _for_cpu_vectors(kernel)
    if not kernel.loops or not all(isinstance(loop, Reduce) for loop in kernel.loops):
        return None
    if device.kind is DeviceKind.CPU_LANES:
        return _for_cpu_lanes(kernel, device)
    return _for_gpu(kernel, device)


def _suits_tiles(product: Product, device: Device) -> bool:
    """With no `m` nothing is shared but the vector, and other schedules may do better."""
    kernel = product.kernel
    if product.m.estimate > 1:
        return product.m.estimate * product.n.estimate * product.batch.estimate >= THREADS
    if device.kind is DeviceKind.CPU_LANES:
        return product.n.estimate >= device.subgroup_size
    if _runs_along_memory(kernel):
        return False
    return device.kind is DeviceKind.CPU_VECTORS or estimated_points(kernel.rows) >= _FEW_ROWS


def _for_cpu_vectors(kernel: Kernel) -> Schedule:
    is_short = not kernel.axes or kernel.axes[-1].extent.estimate < LANES
    if kernel.loops and (kernel.columns or is_short or _runs_along_memory(kernel)):
        return single_threads.vectors_within_rows(kernel)
    return single_threads.vectors_across_rows(kernel)


def _for_cpu_lanes(kernel: Kernel, device: Device) -> Schedule:
    """Every load is a gather here, so a row's layout does not matter, and a barrier is dear."""
    lanes = min(device.subgroup_size, device.most_threads)
    if estimated_points(kernel.rows) < lanes:
        return rows.workgroup_per_row(kernel, lanes)
    return rows.thread_per_row(kernel, lanes)


def _for_gpu(kernel: Kernel, device: Device) -> Schedule | None:
    count = estimated_points(kernel.rows)
    length = max(estimated_points(loop.axes) for loop in kernel.loops)
    along, widest = _runs_along_memory(kernel), min(_WIDEST_GROUP, device.most_threads)
    if length < 2 * _SLICES or (not along and (count >= _FEW_ROWS or length < THREADS)):
        return None
    may_slice = len(kernel.loops) <= _MOST_SLICED_LOOPS and widest >= THREADS
    if count < _SLICES or not may_slice or (along and length >= _LONG_ROW):
        threads = widest if length >= 8 * _LONG_ROW else min(THREADS, widest)
        return rows.workgroup_per_row(kernel, threads)
    return rows.sliced_rows(kernel, (THREADS if along else widest) // _SLICES, _SLICES, along)


def _runs_along_memory(kernel: Kernel) -> bool:
    """Tell whether each reduction's neighbouring terms are neighbours in memory."""
    innermost = ((loop, axis) for loop in kernel.loops for axis in loop.axes[-1:])
    return all(
        axis.extent.estimate >= 2 * LANES and runs_along_memory(loop.operands, axis)
        for loop, axis in innermost
    )
