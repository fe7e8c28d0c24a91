"""Where a vector's lanes lie, and where ops move them, for kernels and host code alike.

Lanes are numbered in row-major order.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import product
from math import prod

from gpuspv.abi.signature import padded_shape
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.types import shape_of

Position = tuple[int, ...]


def positions(shape: Sequence[int]) -> Iterable[Position]:
    """Return every position of a shape, in the order of its lanes."""
    return product(*map(range, shape))


def lane_number(position: Iterable[int], shape: Sequence[int]) -> int:
    number = 0
    for coordinate, size in zip(position, shape, strict=True):
        number = number * size + coordinate
    return number


def lane_offsets(shape: tuple[int, ...]) -> list[int]:
    """Return where each lane lies in a memref's element, which is padded, in scalars."""
    padded = padded_shape(shape)
    return [lane_number(position, padded) for position in positions(shape)]


def source_lanes(op: Op) -> list[int]:
    """Return where each lane of a result comes from, among the operands' lanes laid end to end."""
    return _SOURCE_LANES[op.name](op, shape_of(op.inputs[0].type), shape_of(op.results[0].type))


def inserted_lanes(op: Op) -> list[int]:
    """Return the lanes that a `vector.insert_strided_slice` replaces, in the order of its slice."""
    part, whole = shape_of(op.inputs[0].type), shape_of(op.results[0].type)
    start = lane_number(op.integers("offsets"), whole)
    inner = whole[len(whole) - len(part) :]
    return [start + lane_number(at, inner) for at in positions(part)]


def _broadcast(op: Op, source: Sequence[int], result: Sequence[int]) -> list[int]:
    added = len(result) - len(source)

    def origin(at: Position) -> list[int]:
        return [coordinate % size for coordinate, size in zip(at[added:], source, strict=True)]

    return [lane_number(origin(at), source) for at in positions(result)]


def _transpose(op: Op, source: Sequence[int], result: Sequence[int]) -> list[int]:
    order = op.integers("permutation")
    inverse = [order.index(axis) for axis in range(len(order))]
    return [lane_number([at[axis] for axis in inverse], source) for at in positions(result)]


def _slice(op: Op, source: Sequence[int], result: Sequence[int]) -> list[int]:
    offsets = op.integers("offsets")
    start = lane_number(offsets + [0] * (len(source) - len(offsets)), source)
    return [start + lane_number(at, source) for at in positions(result)]


def _shuffle(op: Op, source: Sequence[int], result: Sequence[int]) -> list[int]:
    length = prod(result[1:])
    rows = (max(row, 0) for row in op.integers("mask"))  # -1 gives poison, so any row will do.
    return [row * length + lane for row in rows for lane in range(length)]


_SOURCE_LANES = {
    "vector.broadcast": _broadcast,
    "vector.extract_strided_slice": _slice,
    "vector.shuffle": _shuffle,
    "vector.transpose": _transpose,
}
