"""The complex dialect."""

from __future__ import annotations

from typing import Any, cast

from xdsl.dialects.builtin import ArrayAttr, FloatAttr

from gpuspv.mlir.dialects import properties as kinds
from gpuspv.mlir.dialects.arith import FAST, FAST_SYNTAX
from gpuspv.mlir.dialects.rules import ends, require
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.effects import Effect
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.rows import Row, rows, table

_PARTS = kinds.array_of("a list of floats", lambda item: isinstance(item, FloatAttr))


def _takes_complex(op: Op) -> None:
    type = op.inputs[0].type
    require(op, types.is_complex(type), "needs a complex number, not {}", type)


def _gives_complex(op: Op) -> None:
    type = op.results[0].type
    require(op, types.is_complex(type), "gives a complex number, not {}", type)


def _check_constant(op: Op) -> None:
    _gives_complex(op)
    part, given = types.element_of(op.results[0].type), cast("ArrayAttr[Any]", op.get("value"))
    require(op, [each.type for each in given.data] == [part] * 2, "needs two values of {}", part)


def _check_integer_power(op: Op) -> None:
    _takes_complex(op)
    power = op.inputs[1].type
    require(op, power is not types.INDEX, "needs a signless integer as its power, not {}", power)


def _check_bitcast(op: Op) -> None:
    source, result = ends(op)
    if source is result:
        return
    whole, plain = (source, result) if types.is_complex(source) else (result, source)
    fits = types.is_complex(whole) and types.is_scalar(plain) and plain is not types.INDEX
    fits = fits and types.bit_width(plain) == 8 * types.byte_size(whole)
    message = "needs a complex number and an integer or float as wide, not {} and {}"
    require(op, fits, message, source, result)


ROWS = table(
    rows(
        "conj cos exp expm1 log log1p neg rsqrt sign sin sqrt tan tanh",
        "complex",
        "complex:Any -> Any",
        f"%complex {FAST_SYNTAX} Any",
        properties=FAST,
        check=_takes_complex,
    ),
    rows(
        "abs angle im re",
        "complex",
        "complex:Any -> element(Any)",
        f"%complex {FAST_SYNTAX} Any",
        properties=FAST,
        check=_takes_complex,
    ),
    rows(
        "add atan2 div mul pow sub",
        "complex",
        "lhs:Any rhs:Any -> Any",
        f"%lhs , %rhs {FAST_SYNTAX} Any",
        properties=FAST,
        check=_takes_complex,
    ),
    rows(
        "eq neq",
        "complex",
        "lhs:Any rhs:Any -> i1",
        "%lhs , %rhs attrs : Any",
        check=_takes_complex,
    ),
    Row(
        "complex.powi",
        "lhs:Any rhs:Counter -> Any",
        f"%lhs , %rhs {FAST_SYNTAX} Any , Counter",
        properties={"fastmath": kinds.FASTMATH.optional()},
        check=_check_integer_power,
    ),
    Row(
        "complex.create",
        "real:element(Any) imaginary:element(Any) -> Any",
        "%real , %imaginary attrs : Any",
        check=_gives_complex,
    ),
    Row(
        "complex.constant",
        "-> Any",
        "@value attrs : Any",
        properties={"value": _PARTS},
        check=_check_constant,
    ),
    Row(
        "complex.bitcast",
        "operand:Any -> Any2",
        "%operand attrs : Any to Any2",
        check=_check_bitcast,
    ),
    effect=Effect.PURE,
)
