"""What an op gives when its operands are constants, or make it trivial.

Only results that MLIR defines exactly are folded: no division by zero, no shift past the width,
and no float that is not finite.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable

from xdsl.dialects.builtin import FloatAttr, IntegerAttr, MemRefType
from xdsl.ir import Attribute, SSAValue

from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.constants import float_attribute, float_bits, integer_attribute
from gpuspv.mlir.ir.op import Op

Folded = SSAValue | Attribute | None
"""A value that an op equals, or a constant, or None if the op has to run."""

CONSTANTS = ("arith.constant", "index.constant", "index.bool.constant")

# Each has its names in `arith` and `index`, whether it takes its operands as signed, and its value.
_INTEGER_OPS: list[tuple[str, str, bool, Callable[[int, int], int]]] = [
    ("addi", "add", False, operator.add),
    ("subi", "sub", False, operator.sub),
    ("muli", "mul", False, operator.mul),
    ("andi", "and", False, operator.and_),
    ("ori", "or", False, operator.or_),
    ("xori", "xor", False, operator.xor),
    ("maxsi", "maxs", True, max),
    ("maxui", "maxu", False, max),
    ("minsi", "mins", True, min),
    ("minui", "minu", False, min),
    ("shli", "shl", False, operator.lshift),
    ("shrsi", "shrs", True, operator.rshift),
    ("shrui", "shru", False, operator.rshift),
    ("divsi", "divs", True, lambda a, b: abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)),
    ("divui", "divu", False, operator.floordiv),
    ("remsi", "rems", True, lambda a, b: abs(a) % abs(b) * (-1 if a < 0 else 1)),
    ("remui", "remu", False, operator.mod),
    ("floordivsi", "floordivs", True, operator.floordiv),
    ("ceildivsi", "ceildivs", True, lambda a, b: -(-a // b)),
    ("ceildivui", "ceildivu", False, lambda a, b: -(-a // b)),
]
_BINARY = {
    name: (arith, is_signed, compute)
    for arith, index, is_signed, compute in _INTEGER_OPS
    for name in (f"arith.{arith}", f"index.{index}")
}
_SHIFTS = ("shli", "shrsi", "shrui")
_DIVISIONS = ("divsi", "divui", "floordivsi", "ceildivsi", "ceildivui")
_REMAINDERS = ("remsi", "remui")
_COMMUTATIVE = ("addi", "muli", "andi", "ori", "xori")
_RIGHT_IDENTITY = {
    **dict.fromkeys(("addi", "subi", "ori", "xori", *_SHIFTS), 0),
    **dict.fromkeys(("muli", *_DIVISIONS), 1),
    "andi": -1,
}
_ABSORBING = {"muli": 0, "andi": 0, "ori": -1}

# An f64 has more than twice the digits of the narrower floats, so rounding twice changes nothing.
_FLOAT_OPS: dict[str, Callable[..., float]] = {
    "arith.addf": operator.add,
    "arith.subf": operator.sub,
    "arith.mulf": operator.mul,
    "arith.divf": lambda a, b: a / b if b else math.nan,
    "arith.negf": operator.neg,
    "arith.extf": float,
    "arith.truncf": float,
}
_EXACT_IN_F64 = 1 << 53


def constant_of(value: SSAValue) -> Attribute | None:
    op = value.owner
    return op.properties["value"] if isinstance(op, Op) and op.name in CONSTANTS else None


def integer_of(value: SSAValue) -> int | None:
    """Return a constant integer, taken as signed; `true` is -1."""
    constant = constant_of(value)
    return constant.value.data if type(constant) is IntegerAttr else None


def fold(op: Op) -> Folded:
    rule = RULES.get(op.name)
    return None if rule is None else rule(op)


def _integer_op(op: Op) -> Folded:
    name, is_signed, compute = _BINARY[op.name]
    value, other = op.inputs
    left, right, type = integer_of(value), integer_of(other), value.type
    if right is None and name in _COMMUTATIVE:
        value, left, right = other, right, left
    if right is None:
        return None
    if left is None:
        if right == _ABSORBING.get(name):
            return integer_attribute(right, type)
        if right == 1 and name in _REMAINDERS:
            return integer_attribute(0, type)
        return value if right == _RIGHT_IDENTITY.get(name) else None
    width = types.bit_width(type)
    if name in _SHIFTS and not 0 <= right < width:
        return None
    if right == 0 and name in (*_DIVISIONS, *_REMAINDERS):
        return None
    if not is_signed:
        left, right = left % (1 << width), right % (1 << width)
    return integer_attribute(compute(left, right), type)


def _compare(op: Op) -> Folded:
    left, right = map(integer_of, op.inputs)
    if left is None or right is None:
        return None
    (predicate,) = op.words("predicate") or op.words("pred")
    if predicate[0] == "u":
        left, right = left % (1 << 64), right % (1 << 64)
    return integer_attribute(getattr(operator, predicate[-2:])(left, right), types.I1)


def _select(op: Op) -> Folded:
    condition = integer_of(op.inputs[0])
    return None if condition is None else op.inputs[1 if condition else 2]


def _from_integer(is_signed: bool) -> Callable[[Op], Folded]:
    def cast(op: Op) -> Folded:
        number, type = integer_of(op.inputs[0]), op.results[0].type
        if number is None:
            return None
        if not is_signed:
            number %= 1 << types.bit_width(op.inputs[0].type)
        if not types.is_float(type):
            return integer_attribute(number, type)
        return _float(float(number), type) if abs(number) <= _EXACT_IN_F64 else None

    return cast


def _float_op(op: Op) -> Folded:
    numbers = []
    for value in op.inputs:
        constant = constant_of(value)
        if type(constant) is not FloatAttr or not math.isfinite(constant.value.data):
            return None
        numbers.append(constant.value.data)
    if "roundingmode" in op.properties:
        return None
    return _float(_FLOAT_OPS[op.name](*numbers), op.results[0].type)


def _float(number: float, type: Attribute) -> Folded:
    return float_attribute(float_bits(number, type.name), type) if math.isfinite(number) else None


def _dim(op: Op) -> Folded:
    memref, dimension = op.inputs[0].type, integer_of(op.inputs[1])
    shape = types.shape_of(memref) if isinstance(memref, MemRefType) else ()
    if dimension is None or not 0 <= dimension < len(shape) or shape[dimension] == types.DYNAMIC:
        return None
    return integer_attribute(shape[dimension], types.INDEX)


RULES: dict[str, Callable[[Op], Folded]] = {
    **dict.fromkeys(_BINARY, _integer_op),
    **dict.fromkeys(_FLOAT_OPS, _float_op),
    **dict.fromkeys(("arith.cmpi", "index.cmp"), _compare),
    **dict.fromkeys(
        ("arith.extsi", "arith.trunci", "arith.index_cast", "index.casts", "arith.sitofp"),
        _from_integer(is_signed=True),
    ),
    **dict.fromkeys(
        ("arith.extui", "arith.index_castui", "index.castu", "arith.uitofp"),
        _from_integer(is_signed=False),
    ),
    "arith.select": _select,
    "memref.dim": _dim,
}
