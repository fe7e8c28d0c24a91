"""Loop-invariant code motion."""

from __future__ import annotations

from xdsl.ir import Region

from gpuspv.mlir.analysis.contents import may_hold
from gpuspv.mlir.ir.effects import Effect
from gpuspv.mlir.ir.folding import integer_of
from gpuspv.mlir.ir.op import Op, home_of, ops_of

LOOPS = ("scf.for", "scf.while")

_DIVISIONS = tuple(f"arith.{name}" for name in ("div", "rem", "ceildiv", "floordiv"))


def hoist_invariants(module: Op) -> None:
    """Move what is the same in every step out of each loop. What a branch holds stays in it."""
    ops = module.nested() if may_hold(module, LOOPS) else []
    loops = [op for op in ops if op.regions and op.name in LOOPS]
    for loop in reversed(loops):  # Inner ones first, so that an op can leave several.
        for region in loop.regions:
            for op in ops_of(region.block)[:-1]:
                if _is_invariant(op, region) and _is_speculatable(op):
                    op.move_before(loop)


def _is_invariant(op: Op, body: Region) -> bool:
    for value in op.inputs:  # noqa: SIM110 - most ops fail at once, and a generator costs more
        if home_of(value).parent is body:
            return False
    return True


def _is_speculatable(op: Op) -> bool:
    """The loop may take no step at all, so the op must be harmless for any operands."""
    if op.effect is Effect.GUARDED and op.name.startswith(_DIVISIONS):
        return (integer_of(op.inputs[1]) or 0) > 0
    return op.effect is Effect.PURE
