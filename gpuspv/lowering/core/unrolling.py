"""Which loops an OpenCL driver is asked to unroll.

PoCL unrolls only when asked. Otherwise it keeps a counter in memory for each work item.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice
from typing import Any, cast

from xdsl.ir import Block

from gpuspv.mlir.ir.op import Op, ops_of
from gpuspv.spirv.builder import Bounds, trip_count
from gpuspv.spirv.values import Value

_MOST_UNROLLED_OPS = 512
_MOST_LADDER_OPS = 64
_HALVES_OR_DOUBLES = frozenset({"shli", "shrsi", "shrui", "divsi", "divui", "shl", "shru", "divu"})


def is_short_count(body: Block, bounds: Bounds) -> bool:
    """Tell whether a counted loop is straight-line code that runs a few times."""
    trips, ops = trip_count(bounds) or 0, ops_of(body)
    is_straight = not any(op.regions or op.name == "func.call" for op in ops)
    return is_straight and 1 < trips <= _MOST_UNROLLED_OPS // len(ops)


def is_short_ladder(loop: Op, initial: Sequence[Any]) -> bool:
    """Tell whether a small `scf.while` halves or doubles a constant, as a tree reduction does."""
    if any(islice(loop.nested(), _MOST_LADDER_OPS, None)):
        return False
    body = loop.regions[1].blocks[0]
    for start, following in zip(initial, cast("Op", body.last_op).inputs, strict=True):
        step = following.owner
        is_constant = isinstance(start, Value) and start.known is not None
        is_scaled = isinstance(step, Op) and step.name.partition(".")[2] in _HALVES_OR_DOUBLES
        if is_constant and is_scaled:
            return True
    return False
