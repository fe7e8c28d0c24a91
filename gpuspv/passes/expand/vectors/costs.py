"""Which vector ops are too long to write out.

The time that a driver's compiler takes grows faster than the code that it is given. Loops cost
time when the kernel runs, so anything that a GPU could keep in registers is written out.
"""

from __future__ import annotations

from math import prod

from xdsl.dialects.builtin import VectorType
from xdsl.ir import Attribute

from gpuspv.mlir.dialects.vector_algebra import iteration_space
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.op import Op

_MOST_LANES = 256
"""A GPU's thread has no more registers."""
_MOST_WORK = 1024

# How many times longer the code for one lane is, roughly.
_NARROW_FLOAT = 4  # A target may have to emulate its rounding.
_BRANCH = 4
_FUNCTION = 16

_BRANCHING = ("maskedload", "maskedstore", "expandload", "compressstore", "gather", "scatter")
_FUNCTIONS = (
    "acos acosh asin asinh atan atan2 atanh cbrt cos cosh erf erfc expm1 fpowi ipowi log log10 "
    "log1p log2 powf sin sincos sinh tan tanh"
)
_LANE_WEIGHTS = {
    **{f"vector.{name}": _BRANCH for name in _BRANCHING},
    **{f"math.{name}": _FUNCTION for name in _FUNCTIONS.split()},
    "arith.remf": _FUNCTION,
}
_LONG_IN_64_BITS = ("math.exp", *(f"arith.{name}" for name in ("div", "rem", "ceil", "floor")))

_sizes: dict[int, int] = {}
"""By the id of a type. Types are interned for good, and slow to take apart."""


def _scalar_weight(type: Attribute) -> int:
    scalar = types.element_of(type)
    return _NARROW_FLOAT if types.is_float(scalar) and types.bit_width(scalar) < 32 else 1


def _size(type: Attribute) -> int:
    if type.__class__ is not VectorType:
        return 0
    if id(type) not in _sizes:
        _sizes[id(type)] = prod(types.shape_of(type)) * _scalar_weight(type)
    return _sizes[id(type)]


def is_large(type: Attribute) -> bool:
    """Tell whether a type is a vector that is best kept in memory."""
    return _size(type) > _MOST_LANES


def is_short_copy(lanes: int, type: Attribute) -> bool:
    """Tell whether so many lanes of a large vector are best moved without a loop."""
    return lanes * _scalar_weight(type) * _BRANCH <= _MOST_LANES


def needs_loops(op: Op, is_masked: bool = False) -> bool:
    size = 0
    for value in (*op.inputs, *op.results):
        if (type := value.type).__class__ is VectorType:
            size = max(size, _size(type))
    if size * _FUNCTION <= _MOST_WORK and op.name != "vector.contract":
        return False
    if size > _MOST_LANES:
        return True
    if op.name == "vector.contract":
        return prod(iteration_space(op)) * _scalar_weight(op.results[0].type) > _MOST_WORK
    weight = _LANE_WEIGHTS.get(op.name, 1)
    if op.name in ("vector.transfer_read", "vector.transfer_write"):
        is_plain = all(op.integers("in_bounds")) and not (is_masked or op.group("mask"))
        weight = 1 if is_plain else _BRANCH
    elif size and op.name.startswith(_LONG_IN_64_BITS):
        weight = (
            _FUNCTION if types.bit_width(types.element_of(op.results[0].type)) == 64 else weight
        )
    return size * weight > _MOST_WORK
