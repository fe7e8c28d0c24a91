"""Which values a block argument, or the result of a region or a call, can take on."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import cast

from xdsl.ir import BlockArgument, OpResult, Region, SSAValue

from gpuspv.mlir.analysis.device import DeviceModule
from gpuspv.mlir.dialects.cf import successor_arguments
from gpuspv.mlir.ir.op import Op

_YIELDING = frozenset(
    {"scf.if", "scf.index_switch", "scf.execute_region", "memref.alloca_scope", "vector.mask"}
)


class ValueFlow:
    def __init__(self, module: DeviceModule) -> None:
        self._module = module

    def sources(self, value: SSAValue) -> Sequence[SSAValue] | None:
        """Return all that control flow can hand on as a value, or None if it is computed."""
        if isinstance(value, BlockArgument):
            return self._passed_to(value)
        result = cast("OpResult", value)
        op, from_end = cast("Op", result.op), result.index - len(result.op.results)
        if op.name in _YIELDING:
            return _leaving(op.regions, from_end)
        if op.name == "scf.for":
            return [op.regions[0].block.args[from_end]]
        if op.name == "scf.while":
            return _leaving(op.regions[:1], from_end)
        if op.name == "func.call":
            return _leaving(self._module.symbols[op.string("callee") or ""].regions, from_end)
        return None

    def _passed_to(self, argument: BlockArgument) -> Sequence[SSAValue] | None:
        block, position = argument.block, argument.index
        region, op = cast("Region", block.parent), cast("Op", block.parent_op())
        from_end = position - len(block.args)
        if block is not region.first_block:
            edges = ((cast("Op", use.operation), use.index) for use in block.uses)
            return [successor_arguments(branch)[edge][position] for branch, edge in edges]
        if op.name == "func.func":
            return [call.inputs[position] for call in self.calls_of(op.string("sym_name"))]
        if op.name == "scf.while" and region is op.regions[1]:
            return _leaving(op.regions[:1], from_end)
        if op.name == "scf.while" or (op.name == "scf.for" and position):
            return [op.inputs[from_end], *_leaving(op.regions[-1:], from_end)]
        return None

    def calls_of(self, function: str | None) -> Sequence[Op]:
        return self._calls.get(function, ())

    @cached_property
    def _calls(self) -> dict[str | None, list[Op]]:
        calls: dict[str | None, list[Op]] = {}
        for op in self._module.op.nested():
            if op.name == "func.call":
                calls.setdefault(op.string("callee"), []).append(op)
        return calls


def _leaving(regions: Sequence[Region], from_end: int) -> list[SSAValue]:
    """Return one of the values that regions hand back, from each of their exits."""
    last_ops = (cast("Op", block.last_op) for region in regions for block in region.blocks)
    exits = (op for op in last_ops if not op.successors and op.name != "ub.unreachable")
    return [op.inputs[from_end] for op in exits]
