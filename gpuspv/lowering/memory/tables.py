"""Constant `memref.global` tables, kept in the host's layout."""

from __future__ import annotations

from array import array
from typing import TYPE_CHECKING, NamedTuple

from gpuspv.lowering.core.kinds import Kind
from gpuspv.lowering.memory.storage import Storage
from gpuspv.spirv.values import Type, Value

if TYPE_CHECKING:
    from gpuspv.lowering.backends.backend import Backend

# One instruction can list only so many constants, so a long table has rows.
_ROW_CELLS = 1 << 15
# Each distinct word takes an instruction and an id, and a module's ids are limited.
_MAX_DISTINCT_WORDS = 1 << 18


class Table(NamedTuple):
    variable: Value
    row_length: int | None
    """None if the variable is one row."""
    has_halves: bool
    """Whether each cell holds 16 bits of the table, rather than 32."""


class Splat(Storage):
    """A table of any size whose elements are all the same, kept as its first two cells."""

    BYTES = 16
    """Two of the widest cells. It takes two when an element is wider than a cell."""

    def __init__(self, start: Storage) -> None:
        super().__init__(start.context, "constant")
        self._start = start

    def holds(self, kind: Kind) -> bool:
        return self._start.holds(kind)

    def integer_cell(self, bits: int) -> Type:
        return self._start.integer_cell(bits)

    def pointer(self, cell: Type, index: Value) -> Value:
        return self._start.pointer(cell, index & 1)

    def address(self) -> Value:
        return self._start.address()


def declare_table(backend: Backend, data: bytes, name: str) -> Table:
    """Declare a variable that holds these bytes."""
    spirv = backend.spirv
    cells = array("I", data.ljust(max(-(-len(data) // 4), 1) * 4, b"\0"))
    has_halves = len(set(cells)) > _MAX_DISTINCT_WORDS
    if has_halves:
        cells = array("H", cells.tobytes())
    # OpenCL reads a table through pointer casts, so its cells must be packed.
    cell = spirv.integer(16) if has_halves and spirv.is_opencl else spirv.u32
    row_length = min(len(cells), _ROW_CELLS)
    cells.extend([0] * (-len(cells) % row_length))
    ids, row_type = spirv.constant_ids(cell, cells), spirv.array(cell, row_length)
    rows = [
        spirv.declare("ConstantComposite", row_type, *ids[start : start + row_length])
        for start in range(0, len(ids), row_length)
    ]
    contents = rows[0]
    if len(rows) > 1:
        table_type = spirv.array(row_type, len(rows))
        contents = spirv.declare("ConstantComposite", table_type, *[row.id for row in rows])
    variable = backend.constant_variable(contents, name)
    return Table(variable, row_length if len(rows) > 1 else None, has_halves)
