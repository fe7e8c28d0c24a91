"""What a kernel's writes can do to the buffers that it only reads, if two arguments are one.

A driver may move a load from a `NonWritable` buffer past any store, and serve it from a cache that
stores do not reach. So an artefact says `NonWritable` only where even that is harmless. The runtime
adds it to the other buffers when a launch shows that nothing writes them.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

from gpuspv.mlir.ir.op import Op

if TYPE_CHECKING:
    from gpuspv.lowering.core.context import Context

_PLAIN_STORES = frozenset({"memref.store", "vector.store"})
RUN_ONCE = frozenset({"scf.if", "scf.index_switch", "scf.execute_region", "memref.alloca_scope"})
_FUNCTIONS = frozenset({"gpu.func", "func.func"})


class BufferWrites:
    """A kernel's writes to buffers, in the order in which they are lowered."""

    def __init__(self) -> None:
        self._count = 0
        self._are_plain = True
        self._may_repeat = False
        self._precede_barrier = False

    def add(self, context: Context, is_one_instruction: bool) -> None:
        self._count += 1
        self._are_plain &= is_one_instruction and context.op.name in _PLAIN_STORES
        if not self._may_repeat:
            self._may_repeat = any(map(_may_repeat, (*context.call_stack, context.op)))

    def add_barrier(self) -> None:
        self._precede_barrier |= self._count > 0

    def come_last(self, context: Context) -> bool:
        """Tell whether no thread does anything that shows, once a write may have happened."""
        if not self._count:
            return True
        is_one_store = self._count == 1 and self._are_plain and not self._may_repeat
        prints = context.spirv.imports("NonSemantic.DebugPrintf")
        return is_one_store and not context.has_barrier and not prints

    def reach_other_threads(self, context: Context) -> bool:
        """Tell whether a barrier may follow a write."""
        return self._precede_barrier or (self._may_repeat and context.has_barrier)


def _may_repeat(op: Op) -> bool:
    """Tell whether an op may run twice in one run of its function."""
    while op.name not in _FUNCTIONS:
        region, op = op.parent_region(), cast("Op", op.enclosing)
        assert region is not None
        is_graph = region.first_block is not region.last_block
        if is_graph or not (op.name in RUN_ONCE or op.name in _FUNCTIONS):
            return True
    return False
