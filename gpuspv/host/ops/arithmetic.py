"""The constants and arithmetic of the `arith`, `index` and `math` dialects, lane by lane."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod

from gpuspv.host import scalars
from gpuspv.host.expressions import DOUBLE, runtime
from gpuspv.host.function import HostFunction, rule
from gpuspv.host.scalars import HALVES, rounded, signed, unsigned, width, wrapped
from gpuspv.host.tree import (
    Binary,
    BinaryOperator,
    Call,
    Cast,
    Expression,
    Items,
    Select,
    Unary,
    UnaryOperator,
)
from gpuspv.mlir.ir.combining import combining_op
from gpuspv.mlir.ir.constants import element_bits
from gpuspv.mlir.ir.op import Op

Formula = Callable[..., Expression]
"""Takes the scalar type that operands and result share, then the operands."""
Reading = Callable[[Expression, str], Expression]
_LEAST_NAMED_INDEX = 1 << 31
"""A smaller index constant is written where it is used, as a reader expects."""


def _integer(form: str, *readings: Reading, with_width: bool = False) -> Formula:
    def formula(scalar: str, *operands: Expression) -> Expression:
        read = [reading(each, scalar) for reading, each in zip(readings, operands, strict=True)]
        return wrapped(runtime(form, *read, *([width(scalar)] if with_width else [])), scalar)

    return formula


def _unary(operator: UnaryOperator) -> Formula:
    """For a result that needs neither wrapping nor rounding, as is the next."""
    return lambda scalar, operand: Unary(operand, operator)


def _binary(operator: BinaryOperator) -> Formula:
    return lambda scalar, left, right: Binary(left, right, operator)


def _float(operator: BinaryOperator) -> Formula:
    """Compute in the type itself, or for `f16` and `bf16` in double, and round once."""

    def formula(scalar: str, left: Expression, right: Expression) -> Expression:
        if scalar in HALVES:
            return rounded(Binary(Cast(DOUBLE, left), Cast(DOUBLE, right), operator), scalar)
        if operator == "times":  # The runtime's product cannot be fused into a sum.
            return runtime(f"mul_{scalar}", left, right)
        return Binary(left, right, operator)

    return formula


def _in_double(form: str) -> Formula:
    return lambda scalar, *operands: rounded(runtime(form, *operands), scalar)


def _library(name: str, for_halves: str | None = None) -> Formula:
    def formula(scalar: str, *operands: Expression) -> Expression:
        if for_halves and scalar in HALVES:
            return rounded(runtime(for_halves, *operands), scalar)
        call = Call(name, Items(operands), "math_float" if scalar == "f32" else "math_double")
        return rounded(call, scalar) if scalar in HALVES else call

    return formula


def _clamp(scalar: str, value: Expression, low: Expression, high: Expression) -> Expression:
    return rounded(runtime("maximumf", runtime("minimumf", value, high), low), scalar)


def _is_normal(scalar: str, value: Expression) -> Expression:
    return runtime("isnormal_f16", value) if scalar == "f16" else Unary(value, "is_normal")


_SIGNED = "addi subi muli divsi remsi ceildivsi floordivsi minsi maxsi"
_UNSIGNED = "divui remui ceildivui minui maxui shli shrui"
_SAME_IN_C = (
    "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 expm1 "
    "floor log log10 log1p log2 round sin sinh sqrt tan tanh trunc"
)

FORMULAS: dict[str, Formula] = {
    **{f"arith.{name}": _integer(name, signed, signed) for name in _SIGNED.split()},
    **{f"arith.{name}": _integer(name, unsigned, unsigned) for name in _UNSIGNED.split()},
    "arith.shrsi": _integer("shrsi", signed, unsigned),
    "arith.andi": _binary("bit_and"),
    "arith.ori": _binary("bit_or"),
    "arith.xori": _binary("bit_xor"),
    "arith.addf": _float("plus"),
    "arith.subf": _float("minus"),
    "arith.mulf": _float("times"),
    "arith.divf": _float("over"),
    "arith.remf": _library("fmod"),
    "arith.negf": _unary("negate"),
    "arith.minimumf": _in_double("minimumf"),
    "arith.maximumf": _in_double("maximumf"),
    "arith.minnumf": _in_double("minnumf"),
    "arith.maxnumf": _in_double("maxnumf"),
    **{f"math.{name}": _library(name) for name in _SAME_IN_C.split()},
    "math.absf": _library("fabs"),
    "math.powf": _library("pow"),
    "math.roundeven": _library("nearbyint"),
    "math.fma": _library("fma", for_halves="fma_odd"),
    "math.rsqrt": _in_double("reciprocal_root"),
    "math.clampf": _clamp,
    "math.absi": _integer("absi", signed),
    "math.ipowi": _integer("ipowi", signed, signed),
    "math.ctpop": _integer("ctpop", unsigned),
    "math.ctlz": _integer("ctlz", unsigned, with_width=True),
    "math.cttz": _integer("cttz", unsigned, with_width=True),
    "math.isnan": _unary("is_nan"),
    "math.isinf": _unary("is_infinite"),
    "math.isfinite": _unary("is_finite"),
    "math.isnormal": _is_normal,
}

_INDEX_OPS = (
    "add sub mul divs divu rems remu ceildivs ceildivu floordivs maxs maxu mins minu "
    "shl shrs shru and or xor"
)
FORMULAS.update({f"index.{name}": FORMULAS[f"arith.{name}i"] for name in _INDEX_OPS.split()})


def _carry(scalar: str, left: Expression, right: Expression) -> Expression:
    total = FORMULAS["arith.addi"](scalar, left, right)
    return Binary(unsigned(left, scalar), unsigned(total, scalar), "wraps")


_SEVERAL_RESULTS: dict[str, Sequence[Formula]] = {
    "arith.addui_extended": (FORMULAS["arith.addi"], _carry),
    "arith.mulsi_extended": (
        FORMULAS["arith.muli"],
        _integer("mulsi_high", signed, signed, with_width=True),
    ),
    "arith.mului_extended": (
        FORMULAS["arith.muli"],
        _integer("mului_high", unsigned, unsigned, with_width=True),
    ),
    "math.sincos": (FORMULAS["math.sin"], FORMULAS["math.cos"]),
}


@rule(*FORMULAS, *_SEVERAL_RESULTS)
def _elementwise(function: HostFunction, op: Op) -> None:
    scalar = function.type_of(op.inputs[0]).scalar
    formulas = _SEVERAL_RESULTS.get(op.name) or [FORMULAS[op.name]]
    for result, formula in zip(op.results, formulas, strict=True):
        function.define(result, *(formula(scalar, *lane) for lane in lanes_of(function, op)))


def lanes_of(function: HostFunction, op: Op) -> list[tuple[Expression, ...]]:
    return list(zip(*map(function.parts, op.inputs), strict=True))


@rule("math.fpowi")
def _integer_power(function: HostFunction, op: Op) -> None:
    scalar, integer = (function.type_of(operand).scalar for operand in op.inputs)
    powers = (
        runtime("fpowi", base, signed(power, integer)) for base, power in lanes_of(function, op)
    )
    function.define(op.results[0], *(rounded(power, scalar) for power in powers))


@rule("arith.constant", "index.constant", "index.bool.constant")
def _constant(function: HostFunction, op: Op) -> None:
    result = op.results[0]
    type_ = function.type_of(result)
    type = scalars.value_type(type_.scalar)
    elements = element_bits(op.properties["value"])

    def named(bits: int) -> Expression:
        literal = scalars.literal(bits, type_.scalar)
        if type_.scalar == "index" and bits < _LEAST_NAMED_INDEX:
            return literal
        return function.let(type, literal, "constant", optional=True)

    variables = {bits: named(bits) for bits in dict.fromkeys(elements)}
    repeats = prod(type_.vector) // len(elements)  # A splat holds only one.
    function.bind(result, [variables[bits] for bits in elements] * repeats)


@rule("index.sizeof")
def _index_width(function: HostFunction, op: Op) -> None:
    function.define(op.results[0], width("index"))


@rule("ub.poison")
def _poison(function: HostFunction, op: Op) -> None:
    function.reserve(op.results)


@rule("arith.select")
def _select(function: HostFunction, op: Op) -> None:
    conditions, chosen, others = map(function.parts, op.inputs)
    if len(conditions) == 1:
        conditions *= len(chosen)
    lanes = zip(conditions, chosen, others, strict=True)
    function.define(op.results[0], *(Select(test, a, b) for test, a, b in lanes))


def combine(kind: str, scalar: str, old: Expression, new: Expression) -> Expression:
    """Apply the combining kind of a reduction or of an atomic update."""
    if kind == "assign":
        return new
    return FORMULAS[combining_op(kind, scalars.is_float(scalar))](scalar, old, new)
