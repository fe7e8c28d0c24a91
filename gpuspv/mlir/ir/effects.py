"""What running an op does besides giving its results, which tells a pass what it may do with it."""

from __future__ import annotations

from enum import Enum, auto

from xdsl import traits


class Effect(Enum):
    PURE = auto()
    """Nothing, whatever its operands. It may be removed, merged with its twin, or moved."""
    GUARDED = auto()
    """Nothing, but it is undefined for some operands, so it stays behind the tests before it."""
    READS = auto()
    ALLOCATES = auto()
    CONVERGENT = auto()
    """Its result depends on which other threads run it. It may be removed, and nothing else."""
    NESTED = auto()
    """Whatever the ops in its regions do. It always ends."""
    WRITES = auto()
    UNKNOWN = auto()


_TRAITS: dict[Effect, tuple[traits.OpTrait, ...]] = {
    Effect.PURE: (traits.Pure(),),
    Effect.GUARDED: (traits.NoMemoryEffect(),),
    Effect.READS: (traits.MemoryReadEffect(),),
    Effect.ALLOCATES: (traits.MemoryAllocEffect(),),
    Effect.NESTED: (traits.RecursiveMemoryEffect(),),
    Effect.WRITES: (traits.MemoryReadEffect(), traits.MemoryWriteEffect()),
}


def xdsl_traits(effect: Effect) -> tuple[traits.OpTrait, ...]:
    """Say the same to xDSL's passes. They leave an op with no such trait alone."""
    return _TRAITS.get(effect, ())
