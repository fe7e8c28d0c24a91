"""Asks for short loops to be unrolled."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice
from typing import Any, cast

from xdsl.ir import Block

from gpuspv.lowering.quirks import Quirk
from gpuspv.mlir.ir.op import Op, ops_of
from gpuspv.spirv.builder import Bounds, trip_count
from gpuspv.spirv.values import Value

QUIRK = Quirk(
    "opencl", "PoCL 7.1", "Unrolls only when asked, and else keeps a counter for each thread"
)

_MOST_UNROLLED_OPS = 512
_MOST_GEOMETRIC_OPS = 64
_HALVES_OR_DOUBLES = frozenset({"shli", "shrsi", "shrui", "divsi", "divui", "shl", "shru", "divu"})


def is_short_counted_loop(body: Block, bounds: Bounds) -> bool:
    """Tell whether a counted loop is straight-line code that runs a few times."""
    trips, ops = trip_count(bounds) or 0, ops_of(body)
    is_straight = not any(op.regions or op.name == "func.call" for op in ops)
    return is_straight and 1 < trips <= _MOST_UNROLLED_OPS // len(ops)


def is_short_geometric_loop(loop: Op, initial: Sequence[Any]) -> bool:
    """Tell whether a small `scf.while` halves or doubles a constant, as a tree reduction does."""
    if any(islice(loop.nested(), _MOST_GEOMETRIC_OPS, None)):
        return False
    body = loop.regions[1].blocks[0]
    for start, following in zip(initial, cast("Op", body.last_op).inputs, strict=True):
        step = following.owner
        is_constant = isinstance(start, Value) and start.known is not None
        is_scaled = isinstance(step, Op) and step.name.partition(".")[2] in _HALVES_OR_DOUBLES
        if is_constant and is_scaled:
            return True
    return False
