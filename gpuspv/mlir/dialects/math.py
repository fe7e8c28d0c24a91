"""The math dialect."""

from __future__ import annotations

from gpuspv.mlir.dialects.arith import FAST, FAST_SYNTAX
from gpuspv.mlir.dialects.rules import same_shape
from gpuspv.mlir.ir.effects import Effect
from gpuspv.mlir.ir.rows import Row, rows, table

ROWS = table(
    rows(
        "absf acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 floor "
        "log log10 log1p log2 round roundeven rsqrt sin sinh sqrt tan tanh trunc",
        "math",
        "operand:Float -> Float",
        f"%operand {FAST_SYNTAX} Float",
        properties=FAST,
    ),
    rows(
        "isfinite isinf isnan isnormal",
        "math",
        "operand:Float -> bool(Float)",
        f"%operand {FAST_SYNTAX} Float",
        properties=FAST,
    ),
    Row(
        "math.sincos",
        "operand:Float -> Float Float",
        f"%operand {FAST_SYNTAX} Float",
        properties=FAST,
    ),
    rows(
        "atan2 copysign powf",
        "math",
        "lhs:Float rhs:Float -> Float",
        f"%lhs , %rhs {FAST_SYNTAX} Float",
        properties=FAST,
    ),
    Row(
        "math.fma",
        "a:Float b:Float c:Float -> Float",
        f"%a , %b , %c {FAST_SYNTAX} Float",
        properties=FAST,
    ),
    Row(
        "math.clampf",
        "value:Float min:Float max:Float -> Float",
        f"%value to [ %min , %max ] {FAST_SYNTAX} Float",
        properties=FAST,
    ),
    Row(
        "math.fpowi",
        "lhs:Float rhs:Int -> Float",
        f"%lhs , %rhs {FAST_SYNTAX} Float , Int",
        properties=FAST,
        check=lambda op: same_shape(op, *op.operand_types),
    ),
    rows("absi ctlz cttz ctpop", "math", "operand:Int -> Int", "%operand attrs : Int"),
    Row("math.ipowi", "lhs:Int rhs:Int -> Int", "%lhs , %rhs attrs : Int", effect=Effect.GUARDED),
    effect=Effect.PURE,
)
