"""Constant `memref.global` tables, kept as 32-bit words in the host's layout."""

from __future__ import annotations

from array import array

from gpuspv.lowering.backend import Backend
from gpuspv.lowering.memory.opencl import ALIGNMENT
from gpuspv.lowering.memory.vulkan import ROW_WORDS
from gpuspv.spirv.values import Value


def declare_table(backend: Backend, data: bytes, name: str) -> Value:
    """Declare a variable that holds these bytes."""
    spirv = backend.spirv
    word_count = max(-(-len(data) // 4), 1)
    row_length = min(word_count, ROW_WORDS)
    row_count = -(-word_count // row_length)
    ids = spirv.constant_ids(spirv.u32, array("I", data.ljust(4 * row_count * row_length, b"\0")))
    row_type = spirv.array(spirv.u32, row_length)
    rows = [
        spirv.declare("ConstantComposite", row_type, *ids[start : start + row_length])
        for start in range(0, len(ids), row_length)
    ]
    contents = rows[0]
    if row_count > 1:
        table_type = spirv.array(row_type, row_count)
        contents = spirv.declare("ConstantComposite", table_type, *[row.id for row in rows])
    variable = spirv.global_variable(backend.table_storage_class, contents.type, name, contents)
    if spirv.is_opencl:
        spirv.decorate(variable.id, "Constant")
        spirv.decorate(variable.id, "Alignment", ALIGNMENT)
    return variable
