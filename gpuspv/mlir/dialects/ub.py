"""The ub dialect."""

from __future__ import annotations

from gpuspv.mlir.dialects.properties import ANYTHING
from gpuspv.mlir.ir.attributes import Opaque
from gpuspv.mlir.ir.effects import Effect
from gpuspv.mlir.ir.rows import Row, table

ROWS = table(
    Row(
        "ub.poison",
        "-> Any",
        "attrs (? < @value > ?) : Any",
        properties={"value": ANYTHING.optional(Opaque("#ub.poison"))},
        effect=Effect.PURE,
    ),
    Row("ub.unreachable", "", "attrs", terminator=True, effect=Effect.UNKNOWN),
)
