"""Structured control flow."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce
from operator import or_
from typing import Any, cast

from xdsl.ir import Region

from gpuspv.lowering.collectives import loops
from gpuspv.lowering.collectives.predication import must_predicate, under
from gpuspv.lowering.core.context import Context
from gpuspv.lowering.core.rules import rule
from gpuspv.lowering.memory.carrying import Carrier
from gpuspv.lowering.quirks import padding_barriers, unroll_hints
from gpuspv.mlir.ir.op import Op
from gpuspv.spirv.builder import Arm, Bounds
from gpuspv.spirv.values import Value


def _arm(context: Context, carrier: Carrier, region: Region) -> list[Value]:
    block = region.first_block
    return [] if block is None else carrier.flatten(context.lower_block(block))


def _predicated_arms(
    context: Context, op: Op, carrier: Carrier, conditions: Sequence[Value]
) -> list[Arm]:
    """Lower every region in turn, and return arms that only hand on what each yields."""
    arms: list[Arm] = []
    for region, is_taken in zip(op.regions, conditions, strict=True):
        with under(context, context.narrowed(is_taken)):
            arms.append(_arm(context, carrier, region).copy)
    return arms


@rule("scf.if")
def conditional(context: Context, op: Op, condition: Value) -> list[Any]:
    carrier = Carrier(context, op.results)
    arms: list[Arm] = [partial(_arm, context, carrier, region) for region in op.regions]
    if condition.known is None and must_predicate(context, op):
        arms = _predicated_arms(context, op, carrier, [condition, ~condition])
        if not op.results:
            return []
    has_else = op.regions[1].first_block is not None
    return carrier.rebuild(context.spirv.if_else(condition, arms[0], arms[1] if has_else else None))


@rule("scf.index_switch")
def switch(context: Context, op: Op, selector: Value) -> list[Any]:
    carrier = Carrier(context, op.results)
    arms: list[Arm] = [partial(_arm, context, carrier, region) for region in op.regions]
    cases = [selector.type.constant(case) for case in op.integers("cases")]
    if not cases:
        return carrier.rebuild(_arm(context, carrier, op.regions[0]))
    if selector.known is None and must_predicate(context, op):
        matches = [selector.eq(case) for case in cases]
        arms = _predicated_arms(context, op, carrier, [~reduce(or_, matches), *matches])
    by_pattern = {case.known or 0: arm for case, arm in zip(cases, arms[1:], strict=True)}
    return carrier.rebuild(context.spirv.switch(selector, by_pattern, arms[0]))


@rule("scf.execute_region", "memref.alloca_scope")
def execute_region(context: Context, op: Op) -> list[Any]:
    return context.lower_region(op.regions[0], [], op.results)


@rule("scf.for")
def counted_loop(context: Context, op: Op, *operands: Any, is_unsigned: bool = False) -> list[Any]:
    bounds, initial = cast("Bounds", operands[:3]), operands[3:]
    body = op.regions[0].block
    kind, carrier = context.kind(body.args[0].type), Carrier(context, body.args[1:])
    is_signed = not is_unsigned and op.get("unsignedCmp") is None
    is_narrow = kind.bits < 32 or kind.is_emulated
    if is_narrow:  # Counting in a wider type, the last step cannot wrap round.
        wide = kind.type if kind.bits > 32 else context.spirv.u32
        start, stop, step = (kind.widen(b, is_signed).resize(wide, is_signed) for b in bounds)
        bounds = start, stop, step

    def iterate(counter: Value, state: list[Value]) -> list[Value]:
        position = kind.from_integer(counter) if is_narrow else counter
        return carrier.flatten(context.lower_block(body, [position, *carrier.rebuild(state)]))

    steps, state = unroll_hints.counted_steps(context, body, bounds), carrier.flatten(initial)
    with padding_barriers.unrolled(context.spirv, steps):
        flat = loops.count(context, op, bounds, state, iterate, is_signed, steps > 0)
    return carrier.rebuild(flat)


@rule("scf.while")
def while_loop(context: Context, op: Op, *initial: Any) -> list[Any]:
    before, after = (region.block for region in op.regions)
    looping, passing = Carrier(context, before.args), Carrier(context, after.args)

    def test(state: list[Value]) -> tuple[Value, list[Value]]:
        goes_on, *passed = context.lower_block(before, looping.rebuild(state))
        return goes_on, passing.flatten(passed)

    def body(passed: list[Value]) -> list[Value]:
        return looping.flatten(context.lower_block(after, passing.rebuild(passed)))

    steps, state = unroll_hints.geometric_steps(context, op, initial), looping.flatten(initial)
    with padding_barriers.unrolled(context.spirv, steps):
        flat = loops.loop(context, op, state, passing.types, test, body, steps > 0)
    return passing.rebuild(flat)
