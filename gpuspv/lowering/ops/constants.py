"""Constants and poison."""

from __future__ import annotations

from collections.abc import Iterator
from math import prod
from typing import Any

from gpuspv.lowering.core.context import Context
from gpuspv.lowering.core.rules import rule
from gpuspv.lowering.core.vectors import Vector
from gpuspv.lowering.memory.carrying import Carrier
from gpuspv.lowering.numerics import floats
from gpuspv.mlir.ir.constants import element_bits
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.types import DYNAMIC, is_scalar, shape_of
from gpuspv.spirv.values import Value


def mixed_indices(op: Op, name: str, dynamic: Iterator[Value]) -> list[int | Value]:
    """Return a property's numbers, with operands in place of the dynamic ones."""
    return [next(dynamic) if number == DYNAMIC else number for number in op.integers(name)]


@rule("arith.constant", "index.constant", "index.bool.constant")
def constant(context: Context, op: Op) -> Value | Vector:
    type_ = op.results[0].type
    kind, patterns = context.kind(type_), element_bits(op.properties["value"])
    if is_scalar(type_):
        return floats.constant(kind, patterns[0])
    if len(patterns) == 1:
        return Vector.splat(floats.constant(kind, patterns[0]), prod(shape_of(type_)))
    return Vector.of([floats.constant(kind, pattern) for pattern in patterns])


@rule("index.sizeof")
def index_width(context: Context, op: Op) -> Value:
    return context.index.type.constant(64)


@rule("ub.poison")
def poison(context: Context, op: Op) -> Any:
    """Poison may be any value, and zero is the one that no driver trips over."""
    carrier = Carrier(context, op.results)
    return carrier.rebuild([context.spirv.null(part) for part in carrier.types])
