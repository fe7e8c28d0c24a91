"""The arith dialect."""

from __future__ import annotations

from collections.abc import Callable

from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IntegerAttr,
    TensorType,
    VectorType,
)
from xdsl.ir import Attribute

from gpuspv.mlir.dialects.properties import FASTMATH, FLAG, enum, instance_of, numbered
from gpuspv.mlir.dialects.rules import ends, require, same_shape
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.attributes import Opaque
from gpuspv.mlir.ir.effects import Effect
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.rows import Draft, Row, rows, table
from gpuspv.mlir.ir.signatures import is_signless
from gpuspv.mlir.ir.types import bit_width, element_of
from gpuspv.mlir.syntax.enums import keywords
from gpuspv.mlir.syntax.regions import RegionParser

FAST = {"fastmath": FASTMATH}
FAST_SYNTAX = "(? fastmath @fastmath ?) attrs :"

_BINARY = "lhs:Int rhs:Int -> Int", "%lhs , %rhs attrs : Int"
_MAYBE_EXACT = "lhs:Int rhs:Int -> Int", "%lhs , %rhs (? exact !isExact ?) attrs : Int"
_EXACT = {"isExact": FLAG}
_TYPED = (IntegerAttr, FloatAttr, DenseIntOrFPElementsAttr)
_OVERFLOW = {"overflowFlags": enum("arith.overflow", True).optional(keywords("arith.overflow"))}
_CAST_FASTMATH = {"fastmath": FASTMATH._replace(default=None, omitted=FASTMATH.default)}
_ROUNDING = numbered("to_nearest_even downward upward toward_zero to_nearest_away", types.I32)
_ROUNDED = {**_CAST_FASTMATH, "roundingmode": _ROUNDING.optional()}
_INTEGER_PREDICATE = numbered("eq ne slt sle sgt sge ult ule ugt uge")
_FLOAT_PREDICATE = numbered("false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true")


def _constant(parser: RegionParser, draft: Draft) -> None:
    start = parser.pos
    parser.foreign_constant = None
    value = draft.properties["value"] = parser.attribute()
    if isinstance(value, Opaque) and parser.foreign_constant is not None:
        raise parser.refusal(parser.foreign_constant, start)
    if not isinstance(value, _TYPED):
        raise parser.error("expected a number or dense<...>, with its type", at=start)
    draft.variables["Any"] = value.type


def _check_constant(op: Op) -> None:
    written, type = op.properties["value"].type, op.results[0].type  # type: ignore[attr-defined]
    require(op, written is type, "has a value of type {}, but a result of {}", written, type)
    scalar = element_of(type)
    signless = scalar is types.INDEX or types.is_float(scalar) or is_signless(scalar)
    require(op, signless or scalar is not type, "needs a signless integer type, not {}", type)


def _rounding(parser: RegionParser, draft: Draft) -> None:
    if parser.peek(r"(?!fastmath)\w"):
        draft.properties["roundingmode"] = _ROUNDING.parse(parser)


def _cast(
    rule: str = "", test: Callable[[Attribute, Attribute], bool] | None = None
) -> Callable[[Op], None]:
    def check(op: Op) -> None:
        source, result = ends(op)
        same_shape(op, source, result)
        holds = test is None or test(element_of(source), element_of(result))
        require(op, holds, "cannot turn {} into {}: {}", source, result, rule)

    return check


def _reinterprets(source: Attribute, result: Attribute) -> bool:
    sized = all(types.is_float(type) or is_signless(type) for type in (source, result))
    return sized and bit_width(source) == bit_width(result)


def _check_bitcast(op: Op) -> None:
    source = op.inputs[0].type
    is_value = types.is_scalar(source) or isinstance(source, VectorType | TensorType)
    require(op, is_value, "needs a scalar or a vector, not {}", source)
    _cast("it needs integers or floats of one width", _reinterprets)(op)


def _select_types(parser: RegionParser, draft: Draft) -> None:
    condition, result = types.I1, parser.type()
    value = parser.values.get(draft.operands["condition"][0].key)
    by_lane = value is not None and isinstance(value.type, VectorType)
    if parser.take(","):
        draft.variables.update(Bool=result, Any=parser.type())
    elif by_lane and parser.printed_by("xDSL"):  # It never prints the condition's type.
        draft.variables.update(Bool=types.with_element(result, condition), Any=result)
    else:
        draft.variables.update(Bool=condition, Any=result)


def _check_select(op: Op) -> None:
    condition, result = ends(op)
    if condition is not types.I1:
        same_shape(op, condition, result)


def _scaling(check: Callable[[Op], None]) -> Callable[[Op], None]:
    def check_scale(op: Op) -> None:
        same_shape(op, op.inputs[0].type, op.inputs[1].type)
        check(op)

    return check_scale


def _check_overflow(op: Op) -> None:
    wanted, found = types.with_element(op.results[0].type, types.I1), op.results[1].type
    require(op, found is wanted, "needs {} for its overflow, not {}", wanted, found)


_SAME_SHAPE = _cast()
_WIDENS = _cast("the result must be wider", lambda a, b: bit_width(a) < bit_width(b))
_NARROWS = _cast("the result must be narrower", lambda a, b: bit_width(a) > bit_width(b))
CASTS_INDEX = _cast(
    "exactly one side must be index", lambda a, b: (a is types.INDEX) != (b is types.INDEX)
)

ROWS = table(
    Row(
        "arith.constant",
        "-> Any",
        "attrs",
        _constant,
        properties={"value": instance_of("a number or dense<...>", *_TYPED)},
        check=_check_constant,
    ),
    rows(
        "addi subi muli shli",
        "arith",
        "lhs:Int rhs:Int -> Int",
        "%lhs , %rhs (? overflow @overflowFlags ?) attrs : Int",
        properties=_OVERFLOW,
    ),
    rows("divsi divui", "arith", *_MAYBE_EXACT, properties=_EXACT, effect=Effect.GUARDED),
    rows("shrsi shrui", "arith", *_MAYBE_EXACT, properties=_EXACT),
    rows("remsi remui ceildivsi ceildivui floordivsi", "arith", *_BINARY, effect=Effect.GUARDED),
    rows("andi ori xori maxsi maxui minsi minui", "arith", *_BINARY),
    rows(
        "mulsi_extended mului_extended",
        "arith",
        "lhs:Int rhs:Int -> Int Int",
        "%lhs , %rhs attrs : Int",
    ),
    Row(
        "arith.addui_extended",
        "lhs:Int rhs:Int -> Int Bool",
        "%lhs , %rhs attrs : Int , Bool",
        check=_check_overflow,
    ),
    rows(
        "addf subf mulf divf remf maximumf minimumf maxnumf minnumf",
        "arith",
        "lhs:Float rhs:Float -> Float",
        f"%lhs , %rhs {FAST_SYNTAX} Float",
        properties=FAST,
    ),
    Row("arith.negf", "operand:Float -> Float", f"%operand {FAST_SYNTAX} Float", properties=FAST),
    Row(
        "arith.cmpi",
        "lhs:Int rhs:Int -> bool(Int)",
        "@predicate , %lhs , %rhs attrs : Int",
        properties={"predicate": _INTEGER_PREDICATE},
    ),
    Row(
        "arith.cmpf",
        "lhs:Float rhs:Float -> bool(Float)",
        f"@predicate , %lhs , %rhs {FAST_SYNTAX} Float",
        properties={"predicate": _FLOAT_PREDICATE, **FAST},
    ),
    Row(
        "arith.select",
        "condition:Bool true_value:Any false_value:Any -> Any",
        "%condition , %true_value , %false_value attrs :",
        _select_types,
        check=_check_select,
    ),
    rows(
        "extsi extui", "arith", "in:Fixed -> Fixed2", "%in attrs : Fixed to Fixed2", check=_WIDENS
    ),
    Row(
        "arith.trunci",
        "in:Fixed -> Fixed2",
        "%in (? overflow @overflowFlags ?) attrs : Fixed to Fixed2",
        properties=_OVERFLOW,
        check=_NARROWS,
    ),
    Row(
        "arith.extf",
        "in:Float -> Float2",
        f"%in {FAST_SYNTAX} Float to Float2",
        properties=_CAST_FASTMATH,
        check=_WIDENS,
    ),
    Row(
        "arith.truncf",
        "in:Float -> Float2",
        "%in",
        _rounding,
        f"{FAST_SYNTAX} Float to Float2",
        properties=_ROUNDED,
        check=_NARROWS,
    ),
    Row(
        "arith.scaling_extf",
        "in:Float scale:Float3 -> Float2",
        f"%in , %scale {FAST_SYNTAX} Float , Float3 to Float2",
        properties=_CAST_FASTMATH,
        check=_scaling(_WIDENS),
    ),
    Row(
        "arith.scaling_truncf",
        "in:Float scale:Float3 -> Float2",
        "%in , %scale",
        _rounding,
        f"{FAST_SYNTAX} Float , Float3 to Float2",
        properties=_ROUNDED,
        check=_scaling(_NARROWS),
    ),
    rows(
        "sitofp uitofp",
        "arith",
        "in:Fixed -> Float",
        "%in attrs : Fixed to Float",
        check=_SAME_SHAPE,
    ),
    rows(
        "fptosi fptoui",
        "arith",
        "in:Float -> Fixed",
        "%in attrs : Float to Fixed",
        check=_SAME_SHAPE,
    ),
    rows(
        "index_cast index_castui",
        "arith",
        "in:Int -> Int2",
        "%in attrs : Int to Int2",
        check=CASTS_INDEX,
    ),
    Row("arith.bitcast", "in:Any -> Any2", "%in attrs : Any to Any2", check=_check_bitcast),
    effect=Effect.PURE,
)
