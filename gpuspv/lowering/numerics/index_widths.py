"""Which ops on `index` and `i64` take 64 bits, and which provably give the same in 32.

On Vulkan an `index` is its low word unless something observes the rest. Adding, multiplying and
addressing memory do not; comparing, dividing and storing do. If the range of an observed value does
not fit a word, the ops that lead to it are computed in 64 bits.

A value that has 64 bits anyway is narrowed just for a comparison or a division.
"""

from __future__ import annotations

from enum import Enum, auto
from typing import cast

from xdsl.ir import BlockArgument, SSAValue

from gpuspv.lowering.core.survey import Survey
from gpuspv.mlir.analysis.intervals import ARITH_NAMES, INT32, NATURAL_INT32, UINT32, Range
from gpuspv.mlir.analysis.ranges import Ranges, arith_name, predicate_of
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.types import INDEX, bit_width, element_of, is_scalar


class Form(Enum):
    WIDE = auto()
    """In 64 bits."""
    SIGNED = auto()
    """In 32 bits, as written."""
    UNSIGNED = auto()
    """In 32 bits, without signs."""
    SATURATED = auto()
    """A comparison or division in 32 bits, after clamping its second operand to them."""


def _names(*names: str) -> tuple[str, ...]:
    """Return ops of `arith` with their twins in `index`."""
    full = [f"arith.{name}" for name in names]
    return (*full, *(twin for twin, name in ARITH_NAMES.items() if name in full))


_SIGNED_DIVISIONS = _names("divsi", "remsi", "floordivsi", "ceildivsi")
_UNSIGNED_DIVISIONS = _names("divui", "remui", "ceildivui")
_SHIFTS = _names("shli", "shrsi", "shrui")
_COMPARISONS = _names("cmpi")
_WORTH_NARROWING = (*_COMPARISONS, *_SIGNED_DIVISIONS, *_UNSIGNED_DIVISIONS)
_OBSERVERS = (*_WORTH_NARROWING, *_SHIFTS, *_names("minsi", "maxsi", "minui", "maxui"))
_CASTS = (*_names("index_cast", "index_castui"), "builtin.unrealized_conversion_cast")
_ALWAYS_WIDE = (
    *_names("addui_extended", "mulsi_extended", "mului_extended"),
    *(f"math.{name}" for name in ("absi", "ctlz", "ctpop", "cttz", "fpowi", "ipowi")),
)
_PRINTS = ("gpu.printf", "vector.print")

DATA_OPERANDS = {
    "gpu.subgroup_broadcast": 1,
    "memref.load": 0,
    "memref.store": 1,
    "scf.for": 3,
    "vector.extract": 0,
    "vector.insert": 1,
}
"""How many of a wide op's operands are more than positions, where not all of them are."""
_GIVE_ELEMENTS = ("memref.load", "vector.extract", "vector.to_elements")
_TAKE_ELEMENTS = ("memref.store", "vector.broadcast", "vector.from_elements", "vector.insert")
_CAN_WIDEN = ("arith.", "index.", "math.", "builtin.", "scf.for", "gpu.subgroup_broadcast")
"""Any other op gives an `index` that has 64 bits already, or that fits 32."""

_INSIDE_INT32 = Range(INT32.low + 1, INT32.high - 1)
_SHIFT_COUNTS = Range(0, 31)


class Widths:
    """What has been decided for one module on one API."""

    def __init__(self) -> None:
        self.forms: dict[int, Form] = {}
        """By the id of an op. One that is not here has the width of its operands."""
        self.carried: set[int] = set()
        """The ids of the block arguments and results that take an `index` in 64 bits."""


def choose_widths(widths: Widths, survey: Survey, ranges: Ranges, index_bits: int) -> None:
    for op in survey.named(_WORTH_NARROWING):
        type_ = op.inputs[0].type
        is_wide = (index_bits if type_ is INDEX else bit_width(element_of(type_))) == 64
        if is_wide and (form := _narrow_form(op, ranges) or _saturated_form(op, ranges)):
            widths.forms[id(op)] = form
    if index_bits == 32:
        _Widening(widths, ranges).run(survey)


def _narrow_form(op: Op, ranges: Ranges) -> Form | None:
    """Return a way to compute a binary op in 32 bits that gives what 64 give."""
    a, b = map(ranges.of, op.inputs)
    if op.name in _SHIFTS:
        if not b.within(_SHIFT_COUNTS):
            return None
        if arith_name(op) == "arith.shli":
            return Form.SIGNED
    is_division = op.name in _SIGNED_DIVISIONS
    is_signed = a.within(INT32) and b.within(INT32)
    if a.within(UINT32) and b.within(UINT32):  # A division is cheaper without signs.
        return Form.SIGNED if is_signed and not is_division else Form.UNSIGNED
    if op.name in _UNSIGNED_DIVISIONS or arith_name(op) == "arith.shrui":
        is_signed &= a.low >= 0  # A negative divisor is larger than that at either width.
    may_overflow = is_division and a.low == INT32.low and b.low < 0
    return Form.SIGNED if is_signed and not may_overflow else None


def _saturated_form(op: Op, ranges: Ranges) -> Form | None:
    """To a small number, all large ones are alike.

    A comparison gains only from a bound that all threads share, which is clamped once for many.
    """
    position = ranges.of(op.inputs[0])
    is_inside = position.within(_INSIDE_INT32) and (position.low >= 0 or not is_unsigned(op))
    pays = is_scalar(op.inputs[0].type) and (not is_comparison(op) or _is_shared(op.inputs[1]))
    return Form.SATURATED if is_inside and pays else None


def is_comparison(op: Op) -> bool:
    return op.name in _COMPARISONS


def is_unsigned(op: Op) -> bool:
    """Take a comparison or a division."""
    return predicate_of(op)[0] == "u" if is_comparison(op) else op.name in _UNSIGNED_DIVISIONS


def _is_shared(value: SSAValue, depth: int = 3) -> bool:
    if isinstance(value, BlockArgument):
        return cast("Op", value.block.parent_op()).name == "gpu.func" and not value.block.prev_block
    op = cast("Op", value.owner)
    if op.name.startswith(("arith.", "index.")) and depth:
        return all(_is_shared(operand, depth - 1) for operand in op.inputs)
    return op.name in ("memref.dim", "memref.extract_strided_metadata", "arith.constant")


class _Widening:
    """Works back from the ops that observe an `index`, on an API whose `index` has 32 bits."""

    def __init__(self, widths: Widths, ranges: Ranges) -> None:
        self._forms = widths.forms
        self._carried = widths.carried
        self._ranges = ranges
        self._observed: list[tuple[SSAValue, bool]] = []
        """Each value, and whether control flow hands it on, which can only extend its sign."""

    def run(self, survey: Survey) -> None:
        for op in survey.named(_OBSERVERS):
            if op.inputs[0].type is INDEX:
                self._choose(op, _narrow_form(op, self._ranges))
        for op in survey.named(["scf.for"]):
            if op.inputs[0].type is INDEX:
                self._choose(op, self._counter_form(op))
        for op in self._wide_ops(survey):
            self._widen(op)
        while self._observed:
            self._observe(*self._observed.pop())

    def _choose(self, op: Op, form: Form | None) -> None:
        if form is None:
            self._widen(op)
        elif form is not Form.SIGNED:
            self._forms[id(op)] = form

    def _counter_form(self, loop: Op) -> Form | None:
        start, stop, step = map(self._ranges.of, loop.inputs[:3])
        if loop.get("unsignedCmp") is not None and min(start.low, stop.low, step.low) < 0:
            return None
        counter = Range(start.low, max(start.high, stop.high - 1 + step.high, step.high))
        if counter.within(INT32) and stop.within(INT32):
            return Form.SIGNED
        fits = counter.within(UINT32) and (stop.within(UINT32) or stop.within(INT32))
        return Form.UNSIGNED if fits else None

    def _wide_ops(self, survey: Survey) -> list[Op]:
        """Return the other ops that see all of an `index`, or give one from a memref or vector."""
        of = self._ranges.of
        ops = [op for op in survey.named(_GIVE_ELEMENTS) if op.results[0].type is INDEX]
        ops += [op for op in survey.named(_TAKE_ELEMENTS) if op.inputs[0].type is INDEX]
        ops += [op for op in survey.named(_ALWAYS_WIDE) if op.inputs[-1].type is INDEX]
        for op in survey.named(_CASTS):
            if op.inputs and op.results and op.inputs[0].type is INDEX:
                result = op.results[0].type
                ops += [op] * (is_scalar(result) and bit_width(result) > 32)
        for op in survey.named(_PRINTS):
            indices = (value for value in op.inputs if value.type is INDEX)
            ops += [op] * any(not of(value).within(NATURAL_INT32) for value in indices)
        for op in survey.named(["scf.index_switch"]):
            cases = (Range(case, case) for case in op.integers("cases"))
            ops += [op] * any(not each.within(INT32) for each in (of(op.inputs[0]), *cases))
        return ops

    def _widen(self, op: Op) -> None:
        if self._forms.get(id(op)) is not Form.WIDE:
            self._forms[id(op)] = Form.WIDE
            operands = op.inputs[: DATA_OPERANDS.get(op.name)]
            self._observed += [(value, False) for value in operands if value.type is INDEX]

    def _observe(self, value: SSAValue, is_handed_on: bool) -> None:
        found = self._ranges.of(value)
        fits = found.within(INT32) or (found.within(UINT32) and not is_handed_on)
        if fits or id(value) in self._carried:
            return
        op = cast(
            "Op", value.block.parent_op() if isinstance(value, BlockArgument) else value.owner
        )
        sources = self._ranges.flow.sources(value)
        if sources is not None:
            self._carried.update(map(id, self._carried_alike(value, op)))
            self._observed += [(source, True) for source in sources]
        elif op.name.startswith(_CAN_WIDEN):
            self._widen(op)

    def _carried_alike(self, value: SSAValue, op: Op) -> list[SSAValue]:
        """Return a value and those that take their width from the same place."""
        if value.owner is op and op.name == "func.call":
            position = op.results.index(value)
            return [
                each.results[position] for each in self._ranges.flow.calls_of(op.string("callee"))
            ]
        if value.owner is op and op.name == "scf.while":
            return [value, op.regions[1].block.args[op.results.index(value)]]
        return [value]
