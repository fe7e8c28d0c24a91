"""Schedules for OpenCL on a CPU. A workgroup is one thread, which loops over vectors."""

from __future__ import annotations

from functools import partial

from gpuspv.passes.tensors.indices import ONE, ZERO, Axis, Index, estimated_points
from gpuspv.passes.tensors.kernel import Kernel
from gpuspv.passes.tensors.products import Dimension
from gpuspv.passes.tensors.schedules.interface import Schedule, Workgroup
from gpuspv.passes.tensors.schedules.vectors import LANES, along_parallel_axis, along_reductions

_WORK_OF_A_GROUP = 4096
"""In points and terms. It makes starting a workgroup cheap in comparison."""


def vectors_within_rows(kernel: Kernel) -> Schedule:
    """A thread has a row, and its vectors lie along the row's reductions and columns."""
    rows, columns = Dimension(kernel.rows), kernel.columns
    vectorized = along_reductions(kernel)

    def emit(group: Workgroup) -> None:
        def row(position: Index) -> None:
            group.bind_all(rows.at(position))
            if not columns:
                group.point(vectorized)
                return
            *outer, last = columns
            line = partial(_line, group, vectorized, last, ZERO, last.extent)
            group.loop(outer, line, hoisted=vectorized.roots)

        group.each(rows.size, row)

    return Schedule(1, rows.size, emit, rows_per_group=1)


def vectors_across_rows(kernel: Kernel) -> Schedule:
    """A thread has a stretch of the innermost axis, and its vectors lie along that."""
    *others, last = kernel.axes
    terms = max(1, sum(estimated_points(loop.axes) for loop in kernel.loops))
    length = max(4, _WORK_OF_A_GROUP // terms // LANES) * LANES
    stretch = Axis(last.extent.ceildiv(length))
    pieces = Dimension((*others, stretch))

    def emit(group: Workgroup) -> None:
        def piece(position: Index) -> None:
            group.bind_all(pieces.at(position))
            if stretch.extent is ONE:
                _line(group, kernel, last, ZERO, last.extent)
            elif last.extent % length is ZERO:
                _line(group, kernel, last, stretch.index * length, Index.of(length))
            else:
                first = stretch.index * length
                count = group.variable(group.value(last.extent - first).min(length), length + 1)
                _line(group, kernel, last, first, count)

        group.each(pieces.size, piece)

    return Schedule(1, pieces.size, emit, min(length, max(1, last.extent.estimate)))


def _line(group: Workgroup, kernel: Kernel, axis: Axis, first: Index, count: Index) -> None:
    """Do some points along an axis: whole vectors, and then the rest."""
    vector, rest = Axis(count // LANES), Axis(count % LANES)
    if vector.extent is not ZERO:
        group.run(along_parallel_axis(kernel, axis, first + vector.index * LANES), [vector])
    if rest.extent is not ZERO and not (count.free and axis.extent % LANES is ZERO):
        group.run(kernel.at({axis: first + vector.extent * LANES + rest.index}), [rest])
