"""Unstructured branches, made structured as Vulkan demands.

The blocks are laid out one after another, within their loops. A variable holds the number of the
block that is to run next, and each block is skipped unless it is that one. So any exit, from any
depth, needs no more than a store, and invocations come together again as early as they can.
Values that pass between blocks go through variables, which drivers turn back into registers.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, cast

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr
from xdsl.ir import Block, Region, SSAValue

from gpuspv.lowering.collectives.active_count import repeat_while_any
from gpuspv.lowering.collectives.convergence import collectives
from gpuspv.lowering.collectives.loops import has_barrier
from gpuspv.lowering.collectives.predication import guarded, under
from gpuspv.lowering.core.context import Context, located
from gpuspv.lowering.core.flow_graph import Loop
from gpuspv.lowering.core.rules import rule
from gpuspv.lowering.memory.carrying import Carrier, map_parts
from gpuspv.mlir.ir.constants import element_bits
from gpuspv.mlir.ir.op import Op, ops_of
from gpuspv.mlir.ir.types import shape_of
from gpuspv.spirv.builder import LoopHints, Pace
from gpuspv.spirv.requirements import UnsupportedError
from gpuspv.spirv.values import Value

Destination = Block | None
"""None is the end of the region."""


@rule("cf.br", "cf.cond_br", "cf.switch", "ub.unreachable")
def lower_graph(
    context: Context, region: Region, arguments: Sequence[Any], results: Sequence[SSAValue]
) -> list[Any]:
    return _Graph(context, region, results).lower(arguments)


class _Graph:
    def __init__(self, context: Context, region: Region, results: Sequence[SSAValue]) -> None:
        self._context = context
        self._spirv = context.spirv
        self._graph = context.backend.survey.flow_graph(region)
        self._results = results
        self._next = self._spirv.variable(self._spirv.u32)
        self._inboxes: dict[Destination, tuple[Carrier, list[Value]]] = {}
        self._awaited: set[Destination] = set()
        """Where the branches so far can lead, apart from blocks that have been laid out."""
        self._spilled: dict[SSAValue, Any] = {}

    def lower(self, arguments: Sequence[Any]) -> list[Any]:
        context = self._context
        if context.predicate is not None:  # The other threads go straight to the end.
            self._go_to(self._await(None))
        self._run(self._graph.tree.header, arguments)
        with under(context, None):
            self._lay_out(self._graph.tree.members[1:])
        return guarded(context, lambda: self._receive(None))

    def _lay_out(self, members: Sequence[Block | Loop]) -> None:
        for member in members:
            block = member.header if isinstance(member, Loop) else member
            # Otherwise only branches on constants lead here, and they go the other way.
            if block in self._awaited:
                self._awaited.remove(block)
                self._when_next(block, member)

    def _when_next(self, block: Block, member: Block | Loop) -> None:
        emit = (
            partial(self._repeat, member)
            if isinstance(member, Loop)
            else partial(self._enter, block)
        )
        if not self._awaited:  # No branch goes past it.
            emit()
        elif self._is_collective(member):
            with under(self._context, self._is_next(block)):
                emit()
        else:
            self._spirv.if_else(self._is_next(block), emit)

    def _is_collective(self, member: Block | Loop) -> bool:
        wanted = collectives(self._context)
        blocks = member.blocks() if isinstance(member, Loop) else (member,)
        return bool(wanted) and any(not wanted.isdisjoint(ops_of(b)) for b in blocks)

    def _is_next(self, block: Block) -> Value:
        return self._spirv.load(self._next).eq(self._graph.numbers[block])

    def _repeat(self, loop: Loop) -> None:
        context, is_collective = self._context, self._is_collective(loop)
        ends_apart = is_collective and not any(map(has_barrier, self._graph.backbone(loop)))

        def once(state: list[Value]) -> tuple[Value, list[Value]]:
            self._when_next(loop.header, loop.header)
            self._lay_out(loop.members[1:])
            return self._is_next(loop.header), []

        # Threads that have left the loop, or are not to enter it, go past all of its blocks.
        has_idlers = ends_apart or context.predicate is not None
        outside, self._awaited = self._awaited, {loop.header} if has_idlers else set()
        with under(context, None):
            if ends_apart:
                repeat_while_any(context, [], once)
            else:
                pace = Pace.LOCKSTEP if is_collective else Pace.OWN
                self._spirv.loop([], once, hints=LoopHints(pace))
        self._awaited.discard(loop.header)
        self._awaited |= outside

    def _enter(self, block: Block) -> None:
        borrowed = self._graph.borrowed[block]

        def load() -> list[Any]:
            values = [map_parts(self._spilled[value], self._spirv.load) for value in borrowed]
            return values + self._receive(block) if block.args else values

        values = guarded(self._context, load)
        self._context.values.update(zip(borrowed, values, strict=False))
        self._run(block, values[len(borrowed) :])

    def _run(self, block: Block, arguments: Sequence[Any]) -> None:
        operands = self._context.lower_block(block, arguments)
        guarded(self._context, partial(self._finish, block, operands))

    def _finish(self, block: Block, operands: list[Any]) -> list[Any]:
        for value in self._graph.lent.get(block, ()):
            self._spilled[value] = map_parts(self._context.values[value], self._spirv.spill)
        terminator = cast("Op", block.last_op)
        try:
            self._leave(terminator, operands)
        except UnsupportedError as error:
            raise located(error, terminator) from None
        return []

    def _leave(self, op: Op, operands: list[Any]) -> None:
        if op.name == "ub.unreachable":
            self._go_to(self._await(None))
            return
        destinations: list[Destination] = list(op.successors) or [None]
        chooses = op.name in ("cf.cond_br", "cf.switch")
        passed = iter(operands[1:] if chooses else operands)
        edges = [
            partial(self._send, to, [next(passed) for _ in self._parameters(to)])
            for to in destinations
        ]
        if not chooses:
            self._go_to(*edges[0]())
        elif op.name == "cf.cond_br":
            if destinations[0] is destinations[1] or operands[0].known is not None:
                self._go_to(*self._spirv.if_else(operands[0], *edges))
            else:  # A block reads its arguments only when it is entered, so both may be sent.
                self._go_to(operands[0].select(*edges[0](), *edges[1]()))
        else:
            kind = self._context.kind(op.inputs[0].type)
            cases: dict[int, Any] = {}
            for pattern, edge in zip(_case_patterns(op), edges[1:], strict=True):
                cases.setdefault(pattern, edge)
            self._go_to(*self._spirv.switch(kind.unsigned(operands[0]), cases, edges[0]))

    def _parameters(self, destination: Destination) -> Sequence[SSAValue]:
        return self._results if destination is None else destination.args

    def _inbox(self, destination: Destination) -> tuple[Carrier, list[Value]]:
        if destination not in self._inboxes:
            carrier = Carrier(self._context, self._parameters(destination))
            self._inboxes[destination] = carrier, [self._spirv.variable(t) for t in carrier.types]
        return self._inboxes[destination]

    def _send(self, destination: Destination, values: list[Any]) -> list[Value]:
        """Pass a block its arguments, and return its number."""
        if values:
            carrier, variables = self._inbox(destination)
            for variable, part in zip(variables, carrier.flatten(values), strict=True):
                self._spirv.store(variable, part)
        return [self._await(destination)]

    def _await(self, destination: Destination) -> Value:
        self._awaited.add(destination)
        return self._spirv.u32.from_bits(self._graph.numbers[destination])

    def _go_to(self, number: Value) -> None:
        self._spirv.store(self._next, number)

    def _receive(self, destination: Destination) -> list[Any]:
        carrier, variables = self._inbox(destination)
        return carrier.rebuild([self._spirv.load(variable) for variable in variables])


def _case_patterns(op: Op) -> Sequence[int]:
    cases = op.get("case_values")
    if not isinstance(cases, DenseIntOrFPElementsAttr):
        return ()
    patterns = element_bits(cases)
    return list(patterns) * (shape_of(cases.type)[0] // len(patterns))
