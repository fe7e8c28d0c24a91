"""Casts between scalar types, lane by lane."""

from __future__ import annotations

from collections.abc import Callable
from typing import cast

from gpuspv.host import scalars
from gpuspv.host.expressions import INT64, runtime
from gpuspv.host.function import HostFunction, rule
from gpuspv.host.host_types import HostType, UntranslatableError
from gpuspv.host.ops.arithmetic import FORMULAS, Reading, lanes_of
from gpuspv.host.scalars import HALVES, rounded, signed, unsigned, width, wrapped
from gpuspv.host.tree import (
    Cast,
    Constant,
    ConstantName,
    Expression,
)
from gpuspv.mlir.ir.op import Op

_INDEX_CASTS = ["i32", "index"], ["i64", "index"]


Conversion = Callable[[Expression, str, str], Expression]
"""Takes a value, its type and the result's type."""


def _resize(reading: Reading) -> Conversion:
    def conversion(value: Expression, source: str, target: str) -> Expression:
        read = reading(value, source)
        return Cast(INT64, read) if width(target) == 64 else wrapped(read, target)

    return conversion


def _to_float(reading: Reading, for_halves: str) -> Conversion:
    def conversion(value: Expression, source: str, target: str) -> Expression:
        if target in HALVES:
            return rounded(runtime(for_halves, reading(value, source)), target)
        return Cast(scalars.value_type(target), reading(value, source))

    return conversion


def _to_integer(form: str) -> Conversion:
    return lambda value, source, target: wrapped(runtime(form, value, width(target)), target)


def _bitcast(value: Expression, source: str, target: str) -> Expression:
    bits = scalars.to_bits(value, source)
    return Cast(INT64, bits) if target == "i64" else scalars.from_bits(bits, target)


_CONVERSIONS: dict[str, Conversion] = {
    **dict.fromkeys(
        ("arith.extsi", "arith.trunci", "arith.index_cast", "index.casts"), _resize(signed)
    ),
    **dict.fromkeys(("arith.extui", "arith.index_castui", "index.castu"), _resize(unsigned)),
    "arith.sitofp": _to_float(signed, "sitofp_odd"),
    "arith.uitofp": _to_float(unsigned, "uitofp_odd"),
    "arith.fptosi": _to_integer("fptosi"),
    "arith.fptoui": _to_integer("fptoui"),
    "arith.extf": lambda value, source, target: value,
    "arith.truncf": lambda value, source, target: rounded(value, target),
    "arith.bitcast": _bitcast,
}


@rule(*_CONVERSIONS)
def _convert(function: HostFunction, op: Op) -> None:
    (operand,), (result,) = op.inputs, op.results
    source, target = function.type_of(operand), function.type_of(result)
    lanes = function.parts(operand)
    if source.is_memref:
        _convert_memref(function, op)
    elif op.words("roundingmode"):
        function.define(result, *(_narrowed(op, lane, target.scalar) for lane in lanes))
    else:
        convert = _CONVERSIONS[op.name]
        function.define(result, *(convert(lane, source.scalar, target.scalar) for lane in lanes))


@rule("builtin.unrealized_conversion_cast")
def _change_signedness(function: HostFunction, op: Op) -> None:
    """C holds an integer in one way, whatever its type's signedness."""
    sides = [
        [function.type_of(value)._replace(unsigned=False) for value in values]
        for values in (op.inputs, op.results)
    ]
    scalar_types = [
        type.scalar for side in sides for type in side if type == HostType("value", type.scalar)
    ]
    if sides[0] == sides[1]:
        function.bind_all(op.results, function.parts(*op.inputs))
    elif len(op.inputs) == len(op.results) == 1 and sorted(scalar_types) in _INDEX_CASTS:
        function.define(op.results[0], _resize(signed)(function[op.inputs[0]], *scalar_types))
    else:
        raise UntranslatableError(
            f"'{op.name}' can only change signedness, or cast between index and i32 or i64",
            "finish the conversion that left it, then run --reconcile-unrealized-casts",
        )


def _narrowed(op: Op, value: Expression, target: str) -> Expression:
    for mode in op.words("roundingmode"):
        return runtime(f"round_{target}", value, Constant(cast("ConstantName", mode)))
    return rounded(value, target)


@rule("arith.scaling_extf", "arith.scaling_truncf")
def _scale(function: HostFunction, op: Op) -> None:
    source, target = function.type_of(op.inputs[0]).scalar, function.type_of(op.results[0]).scalar

    def scaled(value: Expression, scale: Expression) -> Expression:
        power = runtime("power_of_two", rounded(scale, "f32"))
        if op.name == "arith.scaling_extf":
            return FORMULAS["arith.mulf"](target, value, rounded(power, target))
        return _narrowed(op, FORMULAS["arith.divf"](source, value, rounded(power, source)), target)

    function.define(op.results[0], *(scaled(*lane) for lane in lanes_of(function, op)))


def _convert_memref(function: HostFunction, op: Op) -> None:
    """A cast between memrefs renames their elements, which it cannot resize."""
    (operand,), (result,) = op.inputs, op.results
    if width(function.type_of(operand).scalar) != width(function.type_of(result).scalar):
        raise op.error(f"'{op.name}' cannot change the width of a memref's elements")
    function.bind(result, function.parts(operand))
