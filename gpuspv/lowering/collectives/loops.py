"""A kernel's own loops. Where one leads to a collective op, all threads go round it together.

Such a loop is tested only at its end, so that no branch goes past a barrier. Threads that are not
to enter it, or have finished with it, go round idle.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from xdsl.ir import Block

from gpuspv.lowering.collectives.active_count import repeat_while_any
from gpuspv.lowering.collectives.convergence import (
    Subgroups,
    collectives,
    is_reached_by_all,
    is_run_alike,
    is_steered_alike,
    needs_only_its_subgroup,
)
from gpuspv.lowering.collectives.predication import guarded, must_predicate, under
from gpuspv.lowering.core.context import Context
from gpuspv.lowering.core.loop_control import loop_control
from gpuspv.lowering.quirks import hidden_loops, unconditional_barriers
from gpuspv.mlir.ir.op import Op, ops_of
from gpuspv.spirv.builder import Body, Bounds, LoopHints, Pace, Step, Test, counting, trip_count
from gpuspv.spirv.values import Type, Value


def count(
    context: Context,
    op: Op,
    bounds: Bounds,
    initial: list[Value],
    step: Step,
    is_signed: bool = True,
    unrolls: bool = False,
) -> list[Value]:
    """Emit a loop shaped like `scf.for`."""
    if _has_two_forms(context, op):
        return _in_two_forms(
            context, lambda: count(context, op, bounds, initial, step, is_signed, unrolls)
        )
    if must_predicate(context, op, _ends_alike):
        test, body = counting(bounds, step, is_signed)
        return _test_first(context, op, [bounds[0], *initial], test, body, unrolls)[1:]
    spirv, predicate = context.spirv, context.predicate
    control = loop_control(op, trip_count(bounds)) if op.attributes else None
    is_shared = hidden_loops.QUIRK.applies(spirv) and _has_shared_steps(context, op)
    # A loop that may or may not be unrolled is safe only at each thread's own pace.
    pace = Pace.SHARED if is_shared and control != "Unroll" else Pace.OWN
    hints = LoopHints(pace, unrolls and control != "DontUnroll", control=control)
    with under(context, None):
        return spirv.count(bounds, initial, step, is_signed, hints, predicate)


def _has_shared_steps(context: Context, op: Op) -> bool:
    # A compiler may replace a loop by its last step, if a value does not depend on those before.
    accumulates = all(arg.first_use is not None for arg in op.regions[0].block.args[1:])
    return accumulates and is_steered_alike(context, op)


def loop(
    context: Context,
    op: Op,
    initial: list[Value],
    result_types: Sequence[Type],
    test: Test,
    body: Body,
    unrolls: bool,
) -> list[Value]:
    """Emit an `scf.while`."""
    if _has_two_forms(context, op):
        return _in_two_forms(
            context, lambda: loop(context, op, initial, result_types, test, body, unrolls)
        )
    testing = ops_of(op.regions[0].blocks[0])[:-1]
    if not must_predicate(context, op, _ends_alike):
        is_pure = all(each.name.startswith(("arith.", "index.")) for each in testing)
        control = loop_control(op)
        hints = LoopHints(Pace.OWN, unrolls and control != "DontUnroll", is_pure, control)
        return context.spirv.loop(initial, test, body, hints)
    if collectives(context).isdisjoint(testing):
        return _test_first(context, op, initial, test, body, unrolls)

    def once(state: list[Value]) -> tuple[Value, list[Value]]:
        own = state[: len(initial)]
        goes_on, passed = test(own)
        if goes_on.known is None:
            with under(context, context.narrowed(goes_on)):
                own = list(body(list(passed)))
        elif goes_on.known:
            own = list(body(list(passed)))
        return goes_on, [*own, *passed]

    state = [*initial, *map(context.spirv.null, result_types)]
    return _repeat(context, op, state, once, unrolls)[len(initial) :]


def _has_two_forms(context: Context, op: Op) -> bool:
    """Tell whether only a workaround would make a loop's subgroups wait for each other."""
    if not unconditional_barriers.QUIRK.applies(context.spirv) or op not in collectives(context):
        return False
    is_outermost = context.state(Subgroups).go_apart is None
    return is_outermost and not _ends_alike(context, op) and needs_only_its_subgroup(context, op)


def _in_two_forms(context: Context, lower: Callable[[], list[Value]]) -> list[Value]:
    """The driver drops one form before it sees the other's barriers."""
    subgroups = context.state(Subgroups)

    def form(go_apart: bool) -> list[Value]:
        subgroups.go_apart = go_apart
        results = guarded(context, lower) if go_apart else lower()
        subgroups.go_apart = None
        return results

    is_needed = unconditional_barriers.may_be_needed(context.spirv)
    return context.spirv.if_else(is_needed, lambda: form(False), lambda: form(True))


def has_barrier(block: Block) -> bool:
    """Tell whether the program promises that all threads run a block, or none."""
    return any(map(is_reached_by_all, ops_of(block)))


def _ends_alike(context: Context, op: Op) -> bool:
    """Tell whether all threads take the same number of steps."""
    if any(has_barrier(region.blocks[0]) for region in op.regions):
        return True
    return is_run_alike(context, op)


def _test_first(
    context: Context, op: Op, initial: list[Value], test: Test, body: Body, unrolls: bool
) -> list[Value]:
    """Emit the test twice: before the loop, and at its end."""
    starts, passed = test(initial)
    if starts.known == 0:
        return list(passed)
    with under(context, context.predicate if starts.known else context.narrowed(starts)):
        return _repeat(context, op, list(passed), lambda state: test(list(body(state))), unrolls)


def _repeat(
    context: Context, op: Op, initial: list[Value], once: Test, unrolls: bool
) -> list[Value]:
    """Take a step, and more while it asks for them. Idle threads keep their state."""
    spirv = context.spirv

    def step(state: list[Value]) -> tuple[Value, list[Value]]:
        again, following = once(state)
        if context.predicate is not None:
            following = _chosen(context.predicate, following, state)
        return context.narrowed(again), list(following)

    def step_if_busy(state: list[Value]) -> tuple[Value, list[Value]]:
        with under(context, state[0]):
            is_busy, following = step(state[1:])
        return is_busy, [is_busy, *following]

    if _ends_alike(context, op):
        return spirv.loop(initial, step, hints=LoopHints(Pace.LOCKSTEP, unrolls))
    starts = context.narrowed(spirv.boolean().constant(True))
    return repeat_while_any(context, [starts, *initial], step_if_busy)[1:]


def _chosen(condition: Value, if_true: Sequence[Value], if_false: Sequence[Value]) -> list[Value]:
    if any(value.type.family == "other" for value in if_true):  # Matrices cannot be selected.
        return condition.type.builder.if_else(condition, lambda: if_true, lambda: if_false)
    return [condition.select(*pair) for pair in zip(if_true, if_false, strict=True)]
