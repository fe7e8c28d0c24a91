"""Vectors of any shape, held as a row of native vectors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from gpuspv.spirv.values import Type, Value

CHUNK = 4
"""The longest vector that both APIs have without a capability."""


class Vector:
    """An MLIR vector's lanes in row-major order, `CHUNK` to a value. A lone lane is a scalar."""

    __slots__ = ("chunks",)

    def __init__(self, chunks: Sequence[Value]) -> None:
        self.chunks = chunks

    @classmethod
    def of(cls, lanes: Sequence[Value]) -> Vector:
        join = lanes[0].type.builder.join
        return cls([join(lanes[start : start + CHUNK]) for start in range(0, len(lanes), CHUNK)])

    @classmethod
    def splat(cls, scalar: Value, count: int) -> Vector:
        whole, rest = divmod(count, CHUNK)
        chunks = [scalar.splat(CHUNK)] * whole if whole else []
        return cls([*chunks, scalar.splat(rest)] if rest else chunks)

    def lane(self, position: int) -> Value:
        return self.chunks[position // CHUNK].lane(position % CHUNK)

    def lanes(self) -> list[Value]:
        return [lane for chunk in self.chunks for lane in chunk.split()]

    def take(self, positions: Sequence[int]) -> list[Value]:
        """Return some lanes, extracting each only once."""
        found = {position: self.lane(position) for position in dict.fromkeys(positions)}
        return [found[position] for position in positions]

    def replaced(self, lanes: dict[int, Value]) -> Vector:
        """Return a copy with some lanes replaced, rebuilding only the chunks that change."""
        chunks = list(self.chunks)
        for index in dict.fromkeys(position // CHUNK for position in lanes):
            old, start = chunks[index], index * CHUNK
            parts = [lanes.get(start + i) or old.lane(i) for i in range(old.type.lanes)]
            chunks[index] = old.type.builder.join(parts)
        return Vector(chunks)


def chunk_types(scalar: Type, count: int) -> list[Type]:
    widths = (min(CHUNK, count - start) for start in range(0, count, CHUNK))
    return [scalar if width == 1 else scalar.builder.vector(scalar, width) for width in widths]


def lanes_of(value: Value | Vector) -> list[Value]:
    return value.lanes() if isinstance(value, Vector) else [value]


def chunkwise(compute: Callable[..., Any], *operands: Any) -> Any:
    """Apply an elementwise computation, with one or more results, to scalars or to vectors."""
    if not isinstance(operands[0], Vector):
        return compute(*operands)
    rows = [compute(*row) for row in zip(*[operand.chunks for operand in operands], strict=True)]
    if isinstance(rows[0], Value):
        return Vector(rows)
    return [Vector(column) for column in zip(*rows, strict=True)]


def pick(position: Value, choices: Sequence[Value]) -> Value:
    """Return the choice at a position. Out of range, where MLIR has poison, return the first."""
    if position.known is not None:
        return choices[position.known if position.known < len(choices) else 0]
    picked = choices[0]
    for number, choice in enumerate(choices[1:], 1):
        picked = position.eq(number).select(choice, picked)
    return picked
