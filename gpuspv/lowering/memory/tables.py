"""Constant `memref.global` tables, kept in the host's layout.

A small table is part of the SPIR-V. A large one would stall a driver's compiler, so it is a buffer.
"""

from __future__ import annotations

from array import array
from binascii import b2a_base64
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, MemRefType

from gpuspv.abi.manifest import TableRecord
from gpuspv.lowering.core.kinds import Kind
from gpuspv.lowering.memory.storage import Storage
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.types import space_of
from gpuspv.spirv.values import Type, Value

if TYPE_CHECKING:
    from gpuspv.lowering.backends.backend import Backend

MAX_EMBEDDED_BYTES = 1024


def contents_of(declaration: Op) -> bytes | None:
    """Return a `memref.global`'s initial value. A splat has only one element."""
    contents = declaration.get("initial_value")
    return contents.data.data if isinstance(contents, DenseIntOrFPElementsAttr) else None


def _whole_words(data: bytes) -> bytes:
    return data.ljust(max(-(-len(data) // 4), 1) * 4, b"\0")


class LargeTables:
    """A module's tables that travel as buffers."""

    def __init__(self, symbols: Mapping[str, Op]) -> None:
        self._symbols = symbols
        self._large = {
            name: op
            for name, op in symbols.items()
            if op.name == "memref.global"
            and len(contents_of(op) or b"") > MAX_EMBEDDED_BYTES
            and space_of(cast("MemRefType[Any]", op.properties["type"])) != "workgroup"
        }
        self._positions: dict[Op, int] = {}
        self.records: list[TableRecord] = []
        """Those that a kernel has asked for."""

    def used_by(self, function: Op) -> dict[Op, int]:
        """Return the tables that a function or its callees name, with their places in `records`."""
        found: dict[Op, int] = {}
        waiting, seen = [function] * bool(self._large), {function}
        while waiting:
            for op in waiting.pop().nested():
                if op.name == "memref.get_global" and (name := op.string("name")) in self._large:
                    found[self._large[name]] = self._position(name)
                elif op.name == "func.call":
                    callee = self._symbols[op.string("callee") or ""]
                    waiting += {callee} - seen
                    seen.add(callee)
        return found

    @cached_property
    def are_named_by_functions(self) -> bool:
        """Whether a `func.func` uses one. It can only once it is inlined into its kernel."""
        functions = (op for op in self._symbols.values() if op.name == "func.func")
        ops = (op for function in functions for op in function.nested())
        names = (op.string("name") for op in ops if op.name == "memref.get_global")
        return bool(self._large) and not self._large.keys().isdisjoint(names)

    def _position(self, name: str) -> int:
        table = self._large[name]
        if table not in self._positions:
            self._positions[table] = len(self.records)
            data = b2a_base64(_whole_words(contents_of(table) or b""), newline=False)
            self.records.append({"name": name, "data": data.decode()})
        return self._positions[table]


class TableBuffers(dict[Op, Storage]):
    """The memory of the large tables that a kernel receives, by their `memref.global`."""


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


def declare_table(backend: Backend, data: bytes, name: str) -> Value:
    """Declare a variable that holds these bytes, as 32-bit words."""
    spirv, words = backend.spirv, array("I", _whole_words(data))
    ids = spirv.constant_ids(spirv.u32, words)
    contents = spirv.declare("ConstantComposite", spirv.array(spirv.u32, len(words)), *ids)
    return backend.constant_variable(contents, name)
