"""Where a vector's lanes lie, and where ops move them, for kernels and host code alike.

Lanes are numbered in row-major order.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import product
from math import prod
from typing import NamedTuple

from xdsl.ir import Attribute

from gpuspv.abi.signature import padded_shape, row_major_strides
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.types import element_of, shape_of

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


def check_type_cast(op: Op) -> None:
    """Refuse a `vector.type_cast` that would not leave every lane where it is."""
    old, new = (shape_of(element_of(value.type)) for value in (*op.inputs, *op.results))
    row = (old or new)[-1:]
    if bool(old) != bool(new) and padded_shape(row) != row:
        raise op.error(
            f"'{op.name}' mixes rows of {row[0]} scalars with vectors, which are padded to a "
            "power of two",
            "use vector.load and vector.store on the memref of scalars",
        )


class Window(NamedTuple):
    """Evenly spaced lanes of one of an op's operands or results."""

    value: int
    """The operand's or result's position."""
    strides: Sequence[int]
    start: int = 0

    def lanes(self, shape: Sequence[int]) -> list[int]:
        numbers = [self.start]
        for size, stride in zip(shape, self.strides, strict=True):
            numbers = [number + step * stride for number in numbers for step in range(size)]
        return numbers


class Move(NamedTuple):
    """A copy of a block of lanes from an operand to a result."""

    shape: Sequence[int]
    source: Window
    target: Window


def moves(op: Op) -> list[Move]:
    """Return the copies that make an op's results. A later one may overwrite an earlier one."""
    return MOVES[op.name](op, shape_of(op.inputs[0].type), shape_of(op.results[0].type))


def source_lanes(op: Op) -> list[list[int]]:
    """Return where each result's lanes come from, among the operands' lanes laid end to end."""
    shape = shape_of(op.results[0].type)
    if op.name == "vector.shuffle":
        length = prod(shape[1:])
        return [[row * length + lane for row in shuffled_rows(op) for lane in range(length)]]
    first_count = prod(shape_of(op.inputs[0].type))
    results = [[0] * prod(shape) for _ in op.results]
    for block, source, target in moves(op):
        result, skipped = results[target.value], source.value * first_count
        for to, origin in zip(target.lanes(block), source.lanes(block), strict=True):
            result[to] = skipped + origin
    return results


def shuffled_rows(shuffle: Op) -> list[int]:
    return [max(row, 0) for row in shuffle.integers("mask")]  # -1 gives poison: any row will do.


def part_lanes(op: Op, vector: Attribute) -> range:
    """Return the lanes that a `vector.extract` or `vector.insert` with a fixed position names."""
    shape, position = shape_of(vector), op.integers("static_position")
    length = prod(shape[len(position) :])
    start = length * lane_number([max(at, 0) for at in position], shape[: len(position)])
    return range(start, start + length)


def _whole(shape: Sequence[int], value: int = 0) -> Window:
    return Window(value, row_major_strides(shape))


def _broadcast(op: Op, source: Sequence[int], result: Sequence[int]) -> list[Move]:
    kept = zip(source, row_major_strides(source), strict=True)
    strides = [0] * (len(result) - len(source)) + [step * (size > 1) for size, step in kept]
    return [Move(result, Window(0, strides), _whole(result))]


def _transpose(op: Op, source: Sequence[int], result: Sequence[int]) -> list[Move]:
    strides = row_major_strides(source)
    origin = Window(0, [strides[axis] for axis in op.integers("permutation")])
    return [Move(result, origin, _whole(result))]


def _extract_slice(op: Op, source: Sequence[int], result: Sequence[int]) -> list[Move]:
    offsets = op.integers("offsets")
    start = lane_number(offsets + [0] * (len(source) - len(offsets)), source)
    return [Move(result, Window(0, row_major_strides(source), start), _whole(result))]


def _insert_slice(op: Op, part: Sequence[int], result: Sequence[int]) -> list[Move]:
    strides = row_major_strides(result)[len(result) - len(part) :]
    target = Window(0, strides, lane_number(op.integers("offsets"), result))
    return [Move(result, _whole(result, 1), _whole(result)), Move(part, _whole(part), target)]


def _interleave(op: Op, source: Sequence[int], result: Sequence[int]) -> list[Move]:
    return [Move([prod(source)], Window(odd, [1]), Window(0, [2], odd)) for odd in (0, 1)]


def _deinterleave(op: Op, source: Sequence[int], result: Sequence[int]) -> list[Move]:
    return [Move([prod(result)], Window(0, [2], odd), Window(odd, [1])) for odd in (0, 1)]


MOVES = {
    "vector.broadcast": _broadcast,
    "vector.deinterleave": _deinterleave,
    "vector.extract_strided_slice": _extract_slice,
    "vector.insert_strided_slice": _insert_slice,
    "vector.interleave": _interleave,
    "vector.transpose": _transpose,
}
REARRANGEMENTS = (*MOVES, "vector.shuffle")
"""The ops that `source_lanes` describes."""
