"""Turns `cf.assert`, and the faults of bounds checks, into ordinary code.

Neither API can stop a thread. So after a failed assertion the thread runs on, but skips every op
that touches memory or might not end. After a failed bounds check it skips nothing more, and only
leaves the loops that could otherwise wait for ever on what it did not load or store.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Set
from typing import cast

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Block, Region, SSAValue

from gpuspv.mlir.analysis.device import described
from gpuspv.mlir.analysis.dominance import Dominators
from gpuspv.mlir.analysis.lookup import ancestors
from gpuspv.mlir.analysis.value_flow import ValueFlow
from gpuspv.mlir.builder import Builder, Value
from gpuspv.mlir.ir.effects import Effect
from gpuspv.mlir.ir.op import Op, ops_of
from gpuspv.mlir.ir.symbols import symbol_table
from gpuspv.passes.cse import merge_common_subexpressions
from gpuspv.passes.dead_code import remove_dead_code
from gpuspv.passes.faults.messages import is_fault, number_messages
from gpuspv.passes.faults.reports import (
    CHECK,
    CHECKED,
    Thread,
    declare_record,
    open_channel,
    open_region_channel,
)
from gpuspv.passes.hoist import hoist_invariants

PARTIAL = "gpuspv.partial"
"""Marks a barrier that some threads may miss. The lowering brings them to it all the same."""

_FEW_CHECKS = 32
_HARMLESS = (Effect.PURE, Effect.ALLOCATES, Effect.CONVERGENT)
_DIVISIONS = ("div", "rem", "ceildiv", "floordiv")
_WAITING = ("gpu.barrier", "gpu.all_reduce", "memref.atomic_rmw", "memref.generic_atomic_rmw")


def lower_faults(module: Op) -> None:
    symbols, ops = symbol_table(module), module.nested()
    failing = _leading_to(filter(is_fault, ops), ops)
    if any(op.name == "gpu.all_reduce" for op in failing):
        declare_record(module)
    functions = {name: op for name, op in symbols.items() if op in failing}
    numbers = number_messages(functions)
    flow = ValueFlow(described(module))
    stops = any(op.name == "cf.assert" for op in ops)
    rewrites = [_Rewrite(function, failing, flow, stops) for function in functions.values()]
    waits = (test for rewrite in rewrites for test in rewrite.waits)
    keeps_notes = any(_has_many_checks(op, functions) for op in functions.values())
    meetings = _leading_to([*filter(_is_meeting, ops), *waits], ops) if keeps_notes else set()
    for rewrite in rewrites:
        rewrite.run(numbers, meetings, keeps_notes)
        rewrite.function.attributes.pop(CHECKED, None)
    if stops or any(rewrite.leaves_loops for rewrite in rewrites):
        _let_threads_part(ops, {op for op in symbols.values() if op.name == "func.func"} | failing)
    if CHECK in symbols:
        symbols[CHECK].replace_by(())
    hoist_invariants(module)
    merge_common_subexpressions(module)
    remove_dead_code(module)


def _leading_to(ends: Iterable[Op], ops: Iterable[Op]) -> set[Op]:
    """Return some ops, and the regions, calls and functions on the way to them."""
    calls = defaultdict(list)
    for op in ops:
        if op.name == "func.call":
            calls[op.string("callee")].append(op)
    found: set[Op] = set()
    waiting = list(ends)
    while waiting:
        op = waiting.pop()
        if op not in found:
            found.add(op)
            is_function = op.name in ("func.func", "gpu.func")
            waiting += calls[op.string("sym_name")] if is_function else [cast(Op, op.enclosing)]
    return found


def _has_many_checks(function: Op, failing: Mapping[str, Op]) -> bool:
    """The lowering inlines each call that may fail, so a callee's checks count at every call."""
    waiting, count = [function], 0
    while waiting and count <= _FEW_CHECKS:
        for op in waiting.pop().nested():
            callee = failing.get(op.string("callee") or "") if op.name == "func.call" else None
            waiting += [callee] if callee else []
            count += callee is not None or is_fault(op)
    return count > _FEW_CHECKS


def _is_meeting(op: Op) -> bool:
    return op.effect is Effect.CONVERGENT or op.name in ("gpu.barrier", "gpu.all_reduce")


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
        loops = {cast(Op, test.enclosing) for test in self._endless}
        waiting = {loop for loop in loops if any(map(_may_wait, loop.nested()))}
        self.waits = {test for test in self._endless if test.enclosing in waiting}
        """Those of the tests whose loops may be waiting for another thread."""

    def run(self, numbers: Mapping[Op, int], meetings: Set[Op], keeps_notes: bool) -> None:
        """A thread reports its note before it meets others, which may fail because of it."""
        self._numbers, self._meetings = numbers, meetings
        self._channel = open_channel(self.function, keeps_notes)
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
        thread, has_meetings = Thread(self._channel), block.parent_op() in self._meetings
        is_reported = True
        for op in ops_of(block):
            b, can_fail = Builder.before(op), op in self._failing
            if can_fail and is_fault(op):
                thread.check(b, op, self._numbers[op])
                may_have_failed, is_reported = True, False
                continue
            meets = op in self._meetings or (has_meetings and op.row.terminator)
            if can_fail or meets or op.row.terminator:
                thread.save(b)
            if meets and not is_reported:
                self._channel.report_note(b)
                self._channel.write_note(b)  # So no driver keeps it across a barrier.
                is_reported = True
            elif op.name == "gpu.return" and not has_meetings:
                self._channel.report_note(b)
            if op.name == "scf.condition" and op in self._endless:
                op.operands[0] = (b.wrap(op.inputs[0]) & self._may_go_on(b, op)).ssa
            is_skipped = self._stops and may_have_failed and not _is_harmless(op)
            if is_skipped:
                b.guard(op, thread.is_sound(b))
            repeats = op.name in ("scf.for", "scf.while") and can_fail
            for region in () if op.row.regions.isolated else op.regions:
                self._region(region, repeats or (may_have_failed and not is_skipped))
            if can_fail:
                if op.name == "gpu.all_reduce":
                    self._reduction(op)
                elif op.name == "func.call":
                    op.operands = [*op.inputs, *self._channel.memrefs]
                    op.properties.pop("arg_attrs", None)
                thread, may_have_failed, is_reported = Thread(self._channel), True, meets
        return may_have_failed

    def _reduction(self, op: Op) -> None:
        """Any thread may combine two terms, so a fault there is the launch's and no thread's."""
        outer = self._channel
        self._channel = open_region_channel(op, keeps_notes=bool(outer.note))
        self._region(op.body, may_have_failed=False)
        self._channel = outer

    def _may_go_on(self, b: Builder, test: Op) -> Value:
        """A loop that waits for other threads must also end when one of those fails."""
        if test in self.waits:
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
            if owner.name == "gpu.func" and owner not in self._meetings:
                self._channel.report_note(b)
            b.op(owner.row.regions.terminators[0], [b.value("ub.poison", type=t) for t in results])


def _may_wait(op: Op) -> bool:
    return op.name in _WAITING or (op.name == "func.call" and not is_fault(op))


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
