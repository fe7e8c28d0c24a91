"""Asks for short loops to be unrolled."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, cast

from xdsl.ir import Block

from gpuspv.lowering.quirks import Quirk
from gpuspv.mlir.analysis.lookup import constant_value
from gpuspv.mlir.ir.op import Op, ops_of
from gpuspv.spirv.builder import Bounds, trip_count
from gpuspv.spirv.values import Value

if TYPE_CHECKING:
    from gpuspv.lowering.core.context import Context

QUIRK = Quirk(
    "opencl", "PoCL 7.1", "Unrolls only when asked, and else keeps a counter for each thread"
)

_MOST_UNROLLED_OPS = 512
_MOST_GEOMETRIC_OPS = 64
_HALVES_OR_DOUBLES = frozenset({"shli", "shrsi", "shrui", "divsi", "divui", "shl", "shru", "divu"})


def counted_steps(context: Context, body: Block, bounds: Bounds) -> int:
    """Return the steps of a counted loop that is straight-line code and runs a few times, or 0."""
    if not QUIRK.applies(context.spirv):
        return 0
    trips, ops = trip_count(bounds) or 0, ops_of(body)
    is_straight = not any(op.regions or op.name == "func.call" for op in ops)
    return trips if is_straight and 1 < trips <= _MOST_UNROLLED_OPS // len(ops) else 0


def geometric_steps(context: Context, loop: Op, initial: Sequence[Any]) -> int:
    """Bound the steps of a small `scf.while` that halves or doubles a constant, or return 0.

    A tree reduction is such a loop. The bound holds if the loop's test compares with a constant.
    """
    if not (QUIRK.applies(context.spirv) and _is_short_geometric(loop, initial)):
        return 0
    tested = [value for op in ops_of(loop.regions[0].blocks[0]) for value in op.inputs]
    lowered = (*initial, *(context.values.get(value) for value in tested))
    known = [value.known for value in lowered if isinstance(value, Value)]
    return 1 + max((number or 0).bit_length() for number in (*known, *map(constant_value, tested)))


def _is_short_geometric(loop: Op, initial: Sequence[Any]) -> bool:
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
