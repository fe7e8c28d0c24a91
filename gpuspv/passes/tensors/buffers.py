"""The memory that kernels load from and store to."""

from __future__ import annotations

from math import prod

from xdsl.dialects.builtin import VectorType
from xdsl.ir import Attribute, SSAValue

from gpuspv.abi.signature import padded_shape
from gpuspv.mlir.ir import types
from gpuspv.passes.tensors.indices import Index


class Buffer:
    """A flat array, or one of the program's own memrefs that has a layout."""

    def __init__(
        self,
        element: Attribute,
        size: Index,
        value: SSAValue | None = None,
        owner: object = None,
        data: bytes | None = None,
    ) -> None:
        self.element, self.size = element, size
        self.value = value
        """The memref. A temporary gets one when it is first used."""
        self.owner = owner
        """The graph that may write it and has to free it, or None if it is borrowed."""
        self.data = data
        """A constant's elements."""
        self.has_layout = False
        self.escapes = False
        """Whether it outlives its graph's block."""
        self.moved_to: Buffer | None = None
        """The buffer whose memory it takes over, where that saves a copy."""

    @property
    def type(self) -> Attribute:
        if self.has_layout and self.value is not None:
            return self.value.type
        size = self.size.number
        return types.memref_type(self.element, [types.DYNAMIC if size is None else max(0, size)])

    @property
    def root(self) -> Buffer:
        buffer = self
        while buffer.moved_to is not None:
            buffer = buffer.moved_to
        return buffer

    @property
    def element_bytes(self) -> int:
        return element_bytes(self.element)


def element_bytes(element: Attribute) -> int:
    if not isinstance(element, VectorType):
        return types.byte_size(element)
    return prod(padded_shape(types.shape_of(element))) * types.byte_size(element.element_type)
