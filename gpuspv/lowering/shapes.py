"""Positions in a vector's row-major lanes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import product

Position = tuple[int, ...]


def positions(shape: Sequence[int]) -> Iterable[Position]:
    """Return every position of a shape, in the order of its lanes."""
    return product(*map(range, shape))


def lane_number(position: Iterable[int], shape: Sequence[int]) -> int:
    number = 0
    for coordinate, size in zip(position, shape, strict=True):
        number = number * size + coordinate
    return number
