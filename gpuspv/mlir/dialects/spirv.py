"""The ops of the spirv dialect that kernels may hold: dot products of four bytes."""

from __future__ import annotations

from gpuspv.mlir.dialects.rules import require
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.effects import Effect
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.rows import rows, table

FOUR_BYTES = types.vector_type(types.I8, [4])


def _check_dot(op: Op) -> None:
    fits = op.inputs[0].type is FOUR_BYTES and op.results[0].type is types.I32
    require(op, fits, "is supported only from {} to i32", FOUR_BYTES)


ROWS = table(
    rows(
        "SDot SUDot UDot",
        "spirv",
        "vector1:Vector vector2:Vector -> Scalar",
        "%vector1 , %vector2 attrs : Vector -> Scalar",
        check=_check_dot,
    ),
    effect=Effect.PURE,
)
