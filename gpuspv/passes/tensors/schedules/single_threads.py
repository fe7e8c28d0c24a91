"""Schedules for OpenCL on a CPU. A workgroup is one thread, which loops over vectors."""

from __future__ import annotations

from functools import partial
from math import gcd

from gpuspv.passes.tensors.indices import ONE, ZERO, Axis, Index, estimated_points
from gpuspv.passes.tensors.kernel import Kernel
from gpuspv.passes.tensors.products import Dimension
from gpuspv.passes.tensors.schedules.interface import Schedule, Workgroup
from gpuspv.passes.tensors.schedules.vectors import CACHE_LINE, along_reductions, run_in_vectors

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
            line = partial(run_in_vectors, group, vectorized, last, ZERO, last.extent)
            group.loop(outer, line, hoisted=vectorized.roots)

        group.each(rows.size, row)

    return Schedule(1, rows.size, emit, rows_per_group=1)


def vectors_across_rows(kernel: Kernel) -> Schedule:
    """A thread has a stretch of the innermost axis, and its vectors lie along that."""
    *others, last = kernel.axes
    terms = max(1, sum(estimated_points(loop.axes) for loop in kernel.loops))
    length = max(1, _WORK_OF_A_GROUP // terms // CACHE_LINE) * CACHE_LINE
    stretch = Axis(last.extent.ceildiv(length))
    pieces = Dimension((*others, stretch))

    def emit(group: Workgroup) -> None:
        def piece(position: Index) -> None:
            group.bind_all(pieces.at(position))
            first = ZERO if stretch.extent is ONE else stretch.index * length
            count = group.part(last.extent, first, length)
            run_in_vectors(group, kernel, last, first, count, gcd(last.extent.number or 1, length))

        group.each(pieces.size, piece)

    return Schedule(1, pieces.size, emit, min(length, max(1, last.extent.estimate)))
