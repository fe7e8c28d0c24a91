"""The schedules that suit any kernel. They differ in how many threads share each of its rows."""

from __future__ import annotations

from functools import reduce

from xdsl.ir import Region

from gpuspv.mlir.builder import Value
from gpuspv.passes.tensors.emitter import Share
from gpuspv.passes.tensors.indices import ZERO, Index, points
from gpuspv.passes.tensors.kernel import Kernel
from gpuspv.passes.tensors.scalars import COMBINERS, Reduce, load
from gpuspv.passes.tensors.schedules.interface import THREADS, Schedule, Workgroup


def thread_per_row(kernel: Kernel, threads: int = THREADS) -> Schedule:
    count = points(kernel.rows)

    def emit(group: Workgroup) -> None:
        row = group.number * threads + group.thread

        def work() -> None:
            group.bind_point(kernel.rows, row)
            group.run(kernel, kernel.columns)

        if count % threads is ZERO and (count.number or threads == THREADS):
            work()
        else:
            group.when(row.ult(group.value(count)), work)

    return Schedule(threads, count.ceildiv(threads), emit, threads)


def workgroup_per_row(kernel: Kernel, threads: int) -> Schedule:
    """Neighbouring threads take neighbouring terms of each reduction, and then columns."""
    count = points(kernel.rows)

    def emit(group: Workgroup) -> None:
        b, share = group.builder, (group.thread, threads)

        def work(row: Index) -> None:
            group.bind_point(kernel.rows, group.value(row))
            for loop in _reductions(kernel):
                initial = group.value(loop.initial)
                (part,) = group.reduce([loop], [loop.identity], share)
                kind = COMBINERS[loop.combiner.name]
                total = b.value("gpu.all_reduce", part, op=kind, uniform=True, regions=[Region()])
                group.bind(loop, group.apply(loop.combiner, initial, total)[0])
            _finish_row(group, kernel, share)

        group.own(count, work)

    return Schedule(threads, count, emit, rows_per_group=1)


def sliced_rows(kernel: Kernel, rows: int, slices: int, runs_along_memory: bool) -> Schedule:
    """A workgroup has some rows, and cuts each into slices that meet in workgroup memory.

    Neighbouring threads have slices of one row if that runs along memory, and else different rows.
    """
    count, threads = points(kernel.rows), rows * slices

    def emit(group: Workgroup) -> None:
        thread = group.variable(group.thread, threads)
        if runs_along_memory:
            row, own_slice, strides = thread // slices, thread % slices, (slices, 1)
        else:
            row, own_slice, strides = thread % rows, thread // rows, (1, rows)

        def total_of(loop: Reduce, part: Value) -> Value:
            parts = group.shared(loop.type, threads)
            group.put(parts, thread, part)
            group.builder.op("gpu.barrier")
            loaded = (load(parts, [row * strides[0] + n * strides[1]]) for n in range(slices))
            return group.value(reduce(loop.combiner, loaded, loop.initial))

        def work(number: Index) -> None:
            position, share = number * rows + row, (group.value(own_slice), slices)
            inside = position if count % rows is ZERO else group.clamped(position, count)
            group.bind_point(kernel.rows, group.value(inside))
            for loop in _reductions(kernel):
                (part,) = group.reduce([loop], [loop.identity], share)
                group.bind(loop, total_of(loop, part))
            group.inside(position, count, rows, lambda: _finish_row(group, kernel, share))

        group.own(count.ceildiv(rows), work)

    return Schedule(threads, count.ceildiv(rows), emit, rows)


def _reductions(kernel: Kernel) -> list[Reduce]:
    return [loop for loop in kernel.loops if isinstance(loop, Reduce)]


def _finish_row(group: Workgroup, kernel: Kernel, share: Share) -> None:
    if kernel.columns:
        group.run(kernel, kernel.columns, share)
    else:
        group.when(group.builder.wrap(share[0]).eq(0), lambda: group.point(kernel))
