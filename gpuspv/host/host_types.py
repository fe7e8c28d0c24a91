"""What a value of each MLIR type is made of in C."""

from __future__ import annotations

from math import prod
from typing import NamedTuple

from xdsl.dialects.builtin import MemRefType, UnrankedMemRefType, VectorType
from xdsl.ir import Attribute

from gpuspv.abi.host import MAX_RANK
from gpuspv.abi.signature import Argument, Layout
from gpuspv.host import scalars
from gpuspv.host.data import TypeClass
from gpuspv.host.expressions import MEMREF
from gpuspv.host.tree import Type
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.attributes import AsyncValueType, HandleType
from gpuspv.mlir.ir.spelling import spell

MAX_LANES = 1024


class UntranslatableError(Exception):
    """Host code that has no C. The translator adds the place of the op."""


class HostType(NamedTuple):
    kind: TypeClass
    scalar: str = ""
    vector: tuple[int, ...] = ()
    """Of the value, or of a memref's elements."""
    layout: Layout = Layout(())
    unsigned: bool = False
    """Whether the type is a `uiN`, which matters only to those who call a public function."""
    is_complex: bool = False
    """Likewise, whether its vector of two was a complex number in the source."""
    encoding: str = ""
    """The 8-bit float whose bits an `i8` holds, which likewise matters only to them."""

    @property
    def is_memref(self) -> bool:
        return self.kind in ("memref", "unranked")

    @property
    def rank(self) -> int:
        return len(self.layout.sizes)

    @property
    def argument(self) -> Argument:
        return Argument(self.scalar, self.vector, self.layout if self.is_memref else None)

    @property
    def parts(self) -> list[Type]:
        """The C type of each variable that holds it. Running in order needs no tokens."""
        if self.kind == "value":
            return [scalars.value_type(self.scalar)] * prod(self.vector)
        return [MEMREF] if self.is_memref else []


def host_type(type: Attribute) -> HostType:
    if isinstance(type, AsyncValueType):
        return host_type(type.data)
    if isinstance(type, HandleType):
        return HostType("context" if type == types.CONTEXT else "token")
    is_memref = isinstance(type, MemRefType | UnrankedMemRefType)
    element = types.element_of(type) if is_memref else type
    scalar = types.element_of(element) if isinstance(element, VectorType) else element
    if not types.is_scalar(scalar):
        raise UntranslatableError(f"host code cannot use the type {spell(type)}")
    if not 1 <= types.bit_width(scalar) <= 64:
        raise UntranslatableError(f"host code has integers of 1 to 64 bits, not {spell(scalar)}")
    name = types.scalar_name(scalar)
    unsigned = types.is_unsigned(scalar) and name != "i1"
    value = HostType("value", name, types.shape_of(element), unsigned=unsigned)
    if name in types.BYTE_FLOATS:
        value = value._replace(scalar="i8", unsigned=True, encoding=name)
    if prod(value.vector) > MAX_LANES:
        raise UntranslatableError(f"a vector in host code has at most {MAX_LANES} elements")
    if isinstance(type, MemRefType):
        return value._replace(kind="memref", layout=_layout(type))
    return value._replace(kind="unranked") if is_memref else value


def _layout(type: MemRefType[Attribute]) -> Layout:
    layout = types.layout_of(type)
    if len(layout.sizes) > MAX_RANK:
        raise UntranslatableError(f"a memref in host code has at most {MAX_RANK} dimensions")
    return layout
