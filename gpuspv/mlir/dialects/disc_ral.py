"""Calls through the DISC runtime's ABI. These ops have only the generic form."""

from __future__ import annotations

from gpuspv.mlir.dialects.properties import BOOLEAN, STRING
from gpuspv.mlir.ir.rows import Row, table

ROWS = table(
    Row(
        "disc_ral.dispatch",
        "context:context args:Types -> Types2",
        properties={
            "call_target_name": STRING,
            "backend_config": STRING.optional(),
            "device": STRING.optional(),
            "has_side_effect": BOOLEAN.optional(),
        },
    ),
    Row("disc_ral.recv_input", "context:context index:index -> Any"),
    Row("disc_ral.send_output", "context:context index:index value:Any"),
)
