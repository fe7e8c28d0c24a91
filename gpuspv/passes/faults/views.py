"""How much memory a memref spans."""

from __future__ import annotations

from functools import reduce
from math import prod
from typing import cast

from xdsl.ir import SSAValue

from gpuspv.abi.signature import padded_shape
from gpuspv.mlir.ir import types
from gpuspv.passes.expand.builder import Expander, Index, add, multiply, product
from gpuspv.passes.expand.views import Strided, row_major, strided
from gpuspv.passes.faults.arguments import capacity_of
from gpuspv.passes.faults.origins import Origin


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
