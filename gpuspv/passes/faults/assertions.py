"""Turns `cf.assert`, and the faults of bounds checks, into ordinary code.

Neither API can stop a thread. So after a failed assertion the thread runs on, but skips every op
that touches memory or might not end. After a failed bounds check it skips nothing more, and only
leaves the loops that could otherwise wait for ever on what it did not load or store.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import cast

from xdsl.dialects.builtin import ArrayAttr, StringAttr, UnitAttr
from xdsl.ir import Block, Region, SSAValue

from gpuspv.mlir.analysis.device import described
from gpuspv.mlir.analysis.dominance import Dominators
from gpuspv.mlir.analysis.kernels import FAULTS
from gpuspv.mlir.analysis.lookup import ancestors, innermost
from gpuspv.mlir.analysis.value_flow import ValueFlow
from gpuspv.mlir.builder import Builder, Value
from gpuspv.mlir.ir.effects import Effect
from gpuspv.mlir.ir.op import Op, ops_of
from gpuspv.mlir.ir.symbols import symbol_table
from gpuspv.passes.cse import merge_common_subexpressions
from gpuspv.passes.dead_code import remove_dead_code
from gpuspv.passes.faults.reports import (
    CHECKED,
    FAULT,
    is_fault,
    message_of,
    open_channel,
)
from gpuspv.passes.hoist import hoist_invariants

PARTIAL = "gpuspv.partial"
"""Marks a barrier that some threads may miss. The lowering brings them to it all the same."""

_HARMLESS = (Effect.PURE, Effect.ALLOCATES, Effect.CONVERGENT)
_DIVISIONS = ("div", "rem", "ceildiv", "floordiv")
_WAITING = ("gpu.barrier", "gpu.all_reduce", "memref.atomic_rmw", "memref.generic_atomic_rmw")


def lower_faults(module: Op) -> None:
    symbols, ops = symbol_table(module), module.nested()
    faults = list(filter(is_fault, ops))
    failing = _leading_to(faults, ops)
    functions = [op for op in symbols.values() if op in failing]
    # Every kernel's list starts with the messages of the functions that they share.
    shared = [op for op in faults if innermost(op, "gpu.func") is None]
    flow = ValueFlow(described(module))
    stops = any(op.name == "cf.assert" for op in faults)
    rewrites = [_Rewrite(function, failing, flow, stops) for function in functions]
    for rewrite in rewrites:
        function = rewrite.function
        own = list(filter(is_fault, function.nested())) if function.name == "gpu.func" else []
        numbers = dict.fromkeys(map(message_of, [*shared, *own]))
        rewrite.run({message: number for number, message in enumerate(numbers, 1)})
        function.attributes.pop(CHECKED, None)
        if function.name == "gpu.func":
            function.attributes[FAULTS] = ArrayAttr(map(StringAttr, numbers))
    if stops or any(rewrite.leaves_loops for rewrite in rewrites):
        _let_threads_part(ops, {op for op in symbols.values() if op.name == "func.func"} | failing)
    if FAULT in symbols:
        symbols[FAULT].replace_by(())
    hoist_invariants(module)
    merge_common_subexpressions(module)
    remove_dead_code(module)


def _leading_to(faults: Sequence[Op], ops: Iterable[Op]) -> set[Op]:
    """Return the faults, and the regions, calls and functions on the way to them."""
    calls = defaultdict(list)
    for op in ops:
        if op.name == "func.call":
            calls[op.string("callee")].append(op)
    found: set[Op] = set()
    waiting = list(faults)
    while waiting:
        op = waiting.pop()
        if op.name == "gpu.all_reduce":
            note = "test the result after the reduction"
            raise op.error("the region of a gpu.all_reduce cannot assert or be checked", note)
        if op not in found:
            found.add(op)
            is_function = op.name in ("func.func", "gpu.func")
            waiting += calls[op.string("sym_name")] if is_function else [cast(Op, op.enclosing)]
    return found


def _let_threads_part(ops: Iterable[Op], functions: set[Op]) -> None:
    """Take back the program's promise that all threads reach an op, unless they still must."""
    for op in ops:
        if op.name == "gpu.barrier" or "uniform" in op.properties:
            is_certain = op.enclosing.name == "gpu.func" and op.parent.prev_block is None  # type: ignore[union-attr]
            if not is_certain and not functions.isdisjoint(ancestors(op)):
                op.properties.pop("uniform", None)
                op.attributes.update({PARTIAL: UnitAttr()} if op.name == "gpu.barrier" else {})


class _Rewrite:
    """Of one function."""

    def __init__(self, function: Op, failing: set[Op], flow: ValueFlow, stops: bool) -> None:
        self.function = function
        self._failing = failing
        self._stops = stops
        """Whether a failed thread must touch no more memory."""
        ops = function.nested()
        self._endless = {
            op
            for op in ops
            if (op.name == "scf.condition" or len(op.successors) > 1)
            and (stops or _depends_on_memory(op.inputs[0], flow))
        }
        """The tests that may keep a loop going for ever."""
        self.leaves_loops = bool(self._endless)
        self._waits = any(op.name in (*_WAITING, "func.call") and not is_fault(op) for op in ops)

    def run(self, numbers: dict[str, int]) -> None:
        self._numbers = numbers
        self._channel = open_channel(self.function)
        self._region(self.function.body, may_have_failed=False)

    def _region(self, region: Region, may_have_failed: bool) -> None:
        blocks = list(region.blocks)
        if any(block.last_op in self._endless for block in blocks) and len(blocks) > 1:
            self._graph(region, may_have_failed)
        else:
            for block in blocks:
                self._block(block, may_have_failed or block is not blocks[0])

    def _block(self, block: Block, may_have_failed: bool) -> bool:
        """Return whether the thread may have failed by the end."""
        is_sound = None
        for op in ops_of(block):
            b, can_fail = Builder.before(op), op in self._failing
            if op.name == "scf.condition" and op in self._endless:
                op.operands[0] = (b.wrap(op.inputs[0]) & self._may_go_on(b, op)).ssa
            is_skipped = self._stops and may_have_failed and not _is_harmless(op)
            if is_skipped:
                is_sound = self._channel.thread_is_sound(b) if is_sound is None else is_sound
                b.guard(op, is_sound.ssa)
            repeats = op.name in ("scf.for", "scf.while") and can_fail
            for region in () if op.row.regions.isolated else op.regions:
                self._region(region, repeats or (may_have_failed and not is_skipped))
            if can_fail:
                self._fail(op)
                may_have_failed, is_sound = True, None
        return may_have_failed

    def _fail(self, op: Op) -> None:
        b = Builder.before(op)
        if is_fault(op):
            number = self._numbers[message_of(op)]
            if op.name == "cf.assert":
                b.if_else(~b.wrap(op.inputs[0]), lambda: self._channel.report(b, number, ()))
            else:
                self._channel.report(b, number, op.inputs)
            b.replace(op)
        elif op.name == "func.call":
            op.operands = [*op.inputs, *self._channel]
            op.properties.pop("arg_attrs", None)

    def _may_go_on(self, b: Builder, test: Op) -> Value:
        """A loop that waits for other threads must also end when one of those fails."""
        loop = cast(Op, test.enclosing)
        if self._waits and any(op.name in _WAITING or _is_plain_call(op) for op in loop.nested()):
            return self._channel.all_are_sound(b)
        return self._channel.thread_is_sound(b)

    def _graph(self, region: Region, may_have_failed: bool) -> None:
        """Leave a graph of blocks from each that can fail, and from each that closes a loop."""
        owner, position = cast(Op, region.parent), Dominators(region).number
        is_function = owner is self.function
        results = owner.function_type.outputs.data if is_function else owner.result_types
        way_out = Block()
        for block in list(region.blocks):
            last = cast(Op, block.last_op)
            goes_back = any(position.get(to, 0) <= position.get(block, 0) for to in last.successors)
            can_fail = self._block(block, may_have_failed and block is region.first_block)
            if last.successors and (goes_back or can_fail):
                b = Builder(last, block)
                rest = block.split_before(last)
                goes_on = (
                    self._may_go_on(b, last) if goes_back else self._channel.thread_is_sound(b)
                )
                b.op("cf.cond_br", goes_on, successors=[rest, way_out])
        if way_out.first_use is not None:
            region.add_block(way_out)
            b = Builder(owner, way_out)
            b.op(owner.row.regions.terminators[0], [b.value("ub.poison", type=t) for t in results])


def _is_plain_call(op: Op) -> bool:
    return op.name == "func.call" and not is_fault(op)


def _is_harmless(op: Op) -> bool:
    if op.effect is Effect.GUARDED:
        return not op.name.partition(".")[2].startswith(_DIVISIONS)
    if op.name == "gpu.subgroup_mma_load_matrix":
        return False
    return op.row.terminator or op.effect in _HARMLESS or op.name == "gpu.barrier"


def _depends_on_memory(value: SSAValue, flow: ValueFlow) -> bool:
    waiting, seen = [value], {value}
    while waiting:
        value = waiting.pop()
        owner = value.owner
        op = cast(Op, owner.parent_op() if isinstance(owner, Block) else owner)
        sources = flow.sources(value)
        if sources is None and op is owner and op.effect not in (Effect.PURE, Effect.GUARDED):
            return True
        # A region's results also depend on what steers it.
        causes = [*(sources or ()), *op.inputs]
        if op.name == "scf.while":
            causes.append(cast(Op, op.body.block.last_op).inputs[0])
        waiting += (cause for cause in causes if cause not in seen)
        seen.update(causes)
    return False
