"""The index dialect."""

from __future__ import annotations

from gpuspv.mlir.dialects.arith import CASTS_INDEX
from gpuspv.mlir.dialects.properties import BOOLEAN, enum, number
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.effects import Effect
from gpuspv.mlir.ir.rows import Row, rows, table

_BINARY = "lhs:index rhs:index -> index", "%lhs , %rhs attrs"

ROWS = table(
    rows("add sub mul maxs maxu mins minu shl shrs shru and or xor", "index", *_BINARY),
    rows(
        "divs divu rems remu ceildivs ceildivu floordivs", "index", *_BINARY, effect=Effect.GUARDED
    ),
    Row(
        "index.cmp",
        "lhs:index rhs:index -> i1",
        "@pred ( %lhs , %rhs ) attrs",
        properties={"pred": enum("index.cmp_predicate")},
    ),
    rows(
        "casts castu",
        "index",
        "input:Counter -> Counter2",
        "%input attrs : Counter to Counter2",
        check=CASTS_INDEX,
    ),
    Row("index.constant", "-> index", "attrs @value", properties={"value": number(types.INDEX)}),
    Row("index.bool.constant", "-> i1", "attrs @value", properties={"value": BOOLEAN}),
    Row("index.sizeof", "-> index", "attrs"),
    effect=Effect.PURE,
)
