"""Rules that run an op at the width that `index_widths` has chosen for it.

Once anything in a module is wide, a lowered `index` may have 32 or 64 bits. Every op that takes one
then gets a rule here, which gives it the width that it needs.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from xdsl.ir import SSAValue

from gpuspv.lowering.core.context import Context
from gpuspv.lowering.core.rules import RULES, Rule, find_rule
from gpuspv.lowering.core.vectors import chunkwise
from gpuspv.lowering.numerics import integers
from gpuspv.lowering.numerics.index_widths import (
    DATA_OPERANDS,
    Form,
    Widths,
    choose_widths,
    is_comparison,
    is_unsigned,
)
from gpuspv.mlir.analysis.intervals import INT32, UINT32
from gpuspv.mlir.analysis.ranges import Ranges, arith_name, predicate_of
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.types import INDEX
from gpuspv.spirv.values import Value

_OPERATIONS = integers.ARITHMETIC | integers.COMPARISONS
_HANDED_ON_FROM = {"func.call": 0, "scf.for": 3, "scf.while": 0}
"""Where the operands start that keep their width, since a `Carrier` converts them."""


class _Rules:
    """Of one module."""

    by_op: dict[int, Rule] | None = None
    ranges: Ranges


def rules_by_op(context: Context) -> dict[int, Rule]:
    """Return the rules that take the place of some ops' own, by the id of the op."""
    backend = context.backend
    state = backend.state(_Rules)
    if state.by_op is None:
        widths, state.ranges = backend.state(Widths), Ranges(backend.module, context.index.bits)
        choose_widths(widths, backend.survey, state.ranges, context.index.bits)
        state.by_op = {}
        if widths.carried or Form.WIDE in widths.forms.values():
            ops = backend.module.op.nested()
            users = (id(op) for op in ops for value in op.inputs if value.type is INDEX)
            state.by_op = dict.fromkeys(users, _on_low_words)
        state.by_op |= {key: _BY_FORM[form] for key, form in widths.forms.items()}
    return state.by_op


def _own_rule(op: Op) -> Rule:
    return RULES.get(op.name) or find_rule(op.name)


def _converted(context: Context, op: Op, operands: Sequence[Any], exact: int = 0) -> list[Any]:
    """Give the indices among the first operands 64 bits, and the others 32."""
    converted, last = list(operands), _HANDED_ON_FROM.get(op.name)
    for position, (source, value) in enumerate(zip(op.inputs[:last], operands, strict=False)):
        if source.type is INDEX:
            is_exact = position < exact
            converted[position] = _extended(context, source, value) if is_exact else _word(value)
    return converted


def _word(value: Value) -> Value:
    return value.resize(value.type.builder.u32)


def _extended(context: Context, source: SSAValue, value: Value) -> Value:
    is_signed = not context.backend.state(_Rules).ranges.of(source).within(UINT32)
    return value.resize(context.spirv.integer(64), is_signed)


def _on_low_words(context: Context, op: Op, *operands: Any) -> Any:
    return _own_rule(op)(context, op, *_converted(context, op, operands))


def _wide(context: Context, op: Op, *operands: Any) -> Any:
    converted = _converted(context, op, operands, DATA_OPERANDS.get(op.name, len(operands)))
    if op.regions:  # A loop or a switch takes its width from its operands.
        return _own_rule(op)(context, op, *converted)
    unsigned = integers.WITHOUT_SIGNS.get(arith_name(op).removeprefix("arith."))
    ranges = context.backend.state(_Rules).ranges
    if unsigned and all(ranges.of(value).low >= 0 for value in op.inputs):
        return _OPERATIONS[unsigned](*converted)
    context.kinds[id(INDEX)] = context.backend.kind("i64")
    results = _own_rule(op)(context, op, *converted)
    context.kinds[id(INDEX)] = context.index
    return results


def _narrow(is_signed: bool, context: Context, op: Op, *operands: Any) -> Any:
    if op.name == "scf.for":
        start, stop, step, *initial = _converted(context, op, operands)
        if context.backend.state(_Rules).ranges.of(op.inputs[1]).low < 0:
            stop = integers.signed_maximum(stop, 0)
        return _own_rule(op)(context, op, start, stop, step, *initial, is_unsigned=True)
    name = arith_name(op).removeprefix("arith.")
    name = predicate_of(op) if name == "cmpi" else name
    compute = _OPERATIONS[name if is_signed else integers.WITHOUT_SIGNS.get(name, name)]
    type_ = context.kind(op.results[0].type).type

    def narrowed(a: Value, b: Value) -> Value:
        return compute(_word(a), _word(b)).resize(type_, is_signed)

    return chunkwise(narrowed, *operands)


def _saturated(context: Context, op: Op, position: Value, bound: Value) -> Any:
    first, second = map(context.backend.state(_Rules).ranges.of, op.inputs)
    is_natural = second.low >= 0 or is_unsigned(op)
    if is_natural:
        bound = integers.unsigned_minimum(bound, INT32.high)
    else:
        bound = integers.signed_maximum(integers.signed_minimum(bound, INT32.high), INT32.low)
    # A division is cheaper without signs.
    is_signed = is_comparison(op) or not is_natural or first.low < 0
    return _narrow(is_signed, context, op, position, bound)


_BY_FORM: dict[Form, Rule] = {
    Form.WIDE: _wide,
    Form.SIGNED: partial(_narrow, True),
    Form.UNSIGNED: partial(_narrow, False),
    Form.SATURATED: _saturated,
}
