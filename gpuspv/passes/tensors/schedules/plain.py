"""The two schedules that suit any kernel: a thread for each row, or a workgroup for each."""

from __future__ import annotations

from xdsl.ir import Region

from gpuspv.passes.tensors.indices import ZERO, points
from gpuspv.passes.tensors.kernel import Kernel
from gpuspv.passes.tensors.scalars import COMBINERS, Reduce
from gpuspv.passes.tensors.schedules.interface import THREADS, Schedule, Workgroup, launched_groups


def thread_per_row(kernel: Kernel) -> Schedule:
    count = points(kernel.rows)

    def emit(group: Workgroup) -> None:
        row = group.number * THREADS + group.thread

        def work() -> None:
            group.bind_point(kernel.rows, row)
            group.run(kernel, kernel.columns)

        if count % THREADS is ZERO:
            work()
        else:
            group.when(row.ult(group.value(count)), work)

    return Schedule(THREADS, launched_groups(kernel), emit)


def workgroup_per_row(kernel: Kernel, threads: int) -> Schedule:
    """Neighbouring threads take neighbouring terms of each reduction, and then columns."""
    count = points(kernel.rows)

    def emit(group: Workgroup) -> None:
        b, share = group.builder, (group.thread, threads)

        def work() -> None:
            group.bind_point(kernel.rows, group.number)
            for loop in kernel.loops:
                if isinstance(loop, Reduce):
                    initial = group.value(loop.initial)
                    (part,) = group.reduce([loop], [loop.identity], share)
                    total = b.value(
                        "gpu.all_reduce",
                        part,
                        op=COMBINERS[loop.combiner.name],
                        uniform=True,
                        regions=[Region()],
                    )
                    group.bind(loop, group.apply(loop.combiner, initial, total)[0])
            if kernel.columns:
                group.run(kernel, kernel.columns, share)
            else:
                group.when(group.thread.eq(0), lambda: group.point(kernel))

        if count.number is None:
            group.when(group.number.ult(group.value(count)), work)
        else:
            work()

    return Schedule(threads, count, emit, rows_per_group=1)
