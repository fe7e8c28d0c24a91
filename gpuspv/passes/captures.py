"""Which of a `gpu.launch`'s outer values its kernel is passed, and which it computes again."""

from __future__ import annotations

from typing import NamedTuple

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import BlockArgument, SSAValue

from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.types import I1, I32, INDEX

_CONSTANTS = frozenset(("arith.constant", "index.constant", "index.bool.constant", "ub.poison"))

# Divisions stay on the host, where they are done once and in 64 bits.
_CHEAP = frozenset(
    (
        *(f"arith.{name}" for name in ("addi", "subi", "muli", "cmpi", "select", "index_cast")),
        *(f"arith.{name}" for name in ("minsi", "minui", "maxsi", "maxui")),
        *(f"index.{name}" for name in ("add", "sub", "mul", "cmp", "mins", "minu", "maxs", "maxu")),
        *("affine.apply", "affine.min", "affine.max", "memref.dim"),
    )
)
_CHEAP_TYPES = (INDEX, I1, I32)
_LONGEST_CHAIN = 8


class Captures(NamedTuple):
    arguments: list[SSAValue]
    """The function's own arguments in their order, then other values in order of first use."""
    sunk: list[Op]
    """Ops to copy into the kernel, each after those whose results it uses."""


def find_captures(launch: Op, function: Op | None) -> Captures:
    used = _used_from_outside(launch)
    sinking = _Sinking(used)
    passed = [value for value in used if not sinking.sink(value)]
    entry = None if function is None else function.regions[0].first_block

    def rank(value: SSAValue) -> tuple[int, int]:
        if isinstance(value, BlockArgument) and value.owner is entry:
            return 0, value.index
        return 1, 0

    return Captures(sorted(passed, key=rank), list(sinking.sunk))


def _used_from_outside(launch: Op) -> dict[SSAValue, None]:
    _, *body = launch.nested()
    defined: set[SSAValue] = {arg for block in launch.walk_blocks() for arg in block.args}
    defined.update(result for op in body for result in op.results)
    return dict.fromkeys(value for op in body for value in op.inputs if value not in defined)


class _Sinking:
    """Sinks a value only if that gives the kernel no further argument."""

    def __init__(self, used: dict[SSAValue, None]) -> None:
        self.used = used
        self.sunk: dict[Op, None] = {}
        self.depths: dict[SSAValue, int | None] = {}

    def sink(self, value: SSAValue) -> bool:
        op = value.owner
        if not isinstance(op, Op) or self._depth(value, _LONGEST_CHAIN) is None:
            return False
        if op not in self.sunk:
            for operand in op.inputs:
                self.sink(operand)
            self.sunk[op] = None
        return True

    def _depth(self, value: SSAValue, allowed: int) -> int | None:
        """Return the length of the chain that computes a value, or None if it is not cheap."""
        if value not in self.depths:
            self.depths[value] = self._measure(value, allowed)
        return self.depths[value]

    def _measure(self, value: SSAValue, allowed: int) -> int | None:
        op = value.owner
        if not isinstance(op, Op):
            return None
        if op.name in _CONSTANTS:
            return 0
        if not allowed or not _is_cheap(op):
            return None
        longest = 0
        for operand in op.inputs:
            depth = self._depth(operand, allowed - 1)
            if depth is None and operand not in self.used:
                return None
            longest = max(longest, depth or 0)
        return longest + 1 if longest < _LONGEST_CHAIN else None


def _is_cheap(op: Op) -> bool:
    if op.name == "memref.dim":
        return isinstance(op.inputs[0].type, MemRefType)
    return op.name in _CHEAP and all(v.type in _CHEAP_TYPES for v in (*op.inputs, *op.results))
