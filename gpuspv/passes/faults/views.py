"""Which memory a view came from, and how much of it a memref spans."""

from __future__ import annotations

from functools import reduce
from math import prod
from typing import Any, NamedTuple, cast

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import BlockArgument, OpResult, SSAValue

from gpuspv.abi.signature import padded_shape
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.op import Op
from gpuspv.passes.expand.builder import Expander, Index, add, multiply, product
from gpuspv.passes.expand.views import Strided, row_major, strided
from gpuspv.passes.faults.arguments import capacity_of

_SAME_ELEMENTS = ("memref.memory_space_cast", "memref.assume_alignment", "memref.distinct_objects")
_OTHER_ELEMENTS = ("memref.reinterpret_cast", "memref.extract_strided_metadata", "vector.type_cast")


class Origin(NamedTuple):
    root: SSAValue
    """A memref that lies wholly in bounds: an argument, an allocation, or a checked view."""
    shift: Index
    """The bytes from the root's base to the view's."""
    is_reinterpreted: bool
    """Whether the source has a `reinterpret_cast` on the way, which may leave the root."""


def origin_of(b: Expander, memref: SSAValue) -> Origin | None:
    """Follow a view back, or return None if it cannot reach further than its source."""
    root: SSAValue = memref
    shift: Index = 0
    may_overhang = is_reinterpreted = False
    while isinstance(memref, OpResult):
        op = cast(Op, memref.op)
        source = (
            op.inputs[memref.index] if op.name in _SAME_ELEMENTS else next(iter(op.inputs), None)
        )
        if op.name == "memref.view":
            shift = add(shift, b.index(op.inputs[1]))
        elif op.name not in ("memref.cast", *_SAME_ELEMENTS, *_OTHER_ELEMENTS):
            break
        may_overhang |= op.name not in _SAME_ELEMENTS and not _only_forgets(op)
        is_reinterpreted |= op.written_name == "memref.reinterpret_cast"
        memref = cast(SSAValue, source)
        root = memref if isinstance(memref.type, MemRefType) else root
    if not may_overhang or _is_bare_base(root):
        return None
    return Origin(root, shift, is_reinterpreted)


def _only_forgets(op: Op) -> bool:
    """Tell whether a cast states no size, stride or offset that its source's type does not."""
    source, result = op.inputs[0].type, op.results[0].type
    if op.name != "memref.cast" or not isinstance(result, MemRefType):
        return op.name == "memref.cast"
    if not isinstance(source, MemRefType):
        return False
    return all(
        new is None or old is not None
        for old, new in zip(*map(_stated, (source, result)), strict=True)
    )


def _stated(type: MemRefType[Any]) -> list[int | None]:
    strides, offset = types.strides_of(type) or ((), 0)
    return [offset, *types.static(types.shape_of(type)), *strides]


def _is_bare_base(root: SSAValue) -> bool:
    """A base that `extract_strided_metadata` gave elsewhere does not say how large it is."""
    parent = root.block.parent_op() if isinstance(root, BlockArgument) else None
    return parent is not None and parent.name != "gpu.func" and not types.shape_of(root.type)


def limits(b: Expander, origin: Origin) -> tuple[Index, Index]:
    """Return the lowest position that a view may reach in its root, and how many it may."""
    start, count = span(b, strided(b, origin.root))
    if not origin.is_reinterpreted or (capacity := capacity_of(origin.root)) is None:
        return start, count
    is_known = b.wrap(capacity).gt(0)
    return b.index(is_known.select(0, start)), b.index(is_known.select(capacity, count))


def element_bytes(memref: SSAValue) -> int:
    element = types.element_of(memref.type)
    return types.byte_size(types.element_of(element)) * prod(padded_shape(types.shape_of(element)))


def span(b: Expander, layout: Strided) -> tuple[Index, Index]:
    """Return the lowest position that a memref has, and the number from there to its highest."""
    offset, sizes, strides = layout
    if all(isinstance(each, int) for each in sizes[1:]) and list(strides) == row_major(sizes):
        return offset, product(sizes)
    steps = [
        b.wrap(multiply(add(size, -1), stride)) for size, stride in zip(sizes, strides, strict=True)
    ]
    back = reduce(add, b.indices(step.min(0) for step in steps), cast(Index, 0))
    forward = reduce(add, b.indices(step.max(0) for step in steps), cast(Index, 1))
    count = b.wrap(add(forward, multiply(back, -1)))
    for size in sizes:
        count = b.wrap(size).le(0).select(0, count)
    return add(offset, back), b.index(count)
