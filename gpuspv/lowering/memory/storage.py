"""A piece of memory that memrefs look into."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from gpuspv.abi.signature import Space
from gpuspv.lowering.core.kinds import Kind
from gpuspv.spirv.requirements import MissingCapabilityError
from gpuspv.spirv.values import Type, Value

if TYPE_CHECKING:
    from gpuspv.lowering.core.context import Context


class Storage(ABC):
    """A buffer, a variable or a table, seen as an array of cells.

    A cell is the value of one element where the target can address that. Otherwise it is an
    integer, which may hold several elements or half of one.
    """

    def __init__(self, context: Context, space: Space) -> None:
        self.context = context
        self.space = space
        self.is_written = False
        self.alignment = 1
        """In bytes: what its start must be a multiple of."""

    @abstractmethod
    def holds(self, kind: Kind) -> bool:
        """Tell whether a cell of `kind.type` is exactly one element of that kind."""

    @abstractmethod
    def integer_cell(self, bits: int) -> Type:
        """Return the integer type that is nearest to `bits` among those that can be addressed."""

    @abstractmethod
    def pointer(self, cell: Type, index: Value) -> Value:
        """Return a pointer to a cell of a type that `holds` or `integer_cell` has offered."""

    def read(self, cell: Type, index: Value) -> Value:
        return self.context.spirv.load(self.pointer(cell, index))

    def from_whole_word(self, kind: Kind, index: Value) -> tuple[Storage, Value]:
        """Return the memory from the start of its first word, and an element's index there."""
        return self, index

    def address(self) -> Value:
        """Return where the memory starts, as an index."""
        raise MissingCapabilityError("needs an address, and Vulkan's memory has none")

    def atomic_cell(self, bits: int) -> Type:
        """Return the integer type for atomic updates of 32 or 64 bits."""
        return self.context.spirv.integer(bits)
