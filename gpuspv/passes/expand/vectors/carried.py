"""Passes large vectors through memory: into and out of loops, branches and functions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

from xdsl.ir import Attribute, Block, BlockArgument, SSAValue
from xdsl.rewriter import Rewriter

from gpuspv.mlir.builder import Builder, Value
from gpuspv.mlir.dialects.cf import successor_arguments
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.op import Op, ops_of
from gpuspv.passes.expand.builder import Expander, terminator_of
from gpuspv.passes.expand.vectors.costs import is_large

_YIELDING = ("scf.if", "scf.index_switch", "scf.execute_region", "memref.alloca_scope")


class _Channel(NamedTuple):
    """A list of values that ops pass on, and that blocks or results then are."""

    senders: Sequence[tuple[Op, int]]
    """Each with the position of the first of those operands."""
    receivers: Sequence[Sequence[SSAValue]]


def _endings(op: Op) -> list[Op]:
    return [terminator_of(block) for region in op.regions for block in region.blocks]


def _exits(op: Op) -> list[tuple[Op, int]]:
    return [(ending, 0) for ending in _endings(op) if ending.inputs and not ending.successors]


def _channels(op: Op) -> Iterator[_Channel]:
    if op.name == "scf.for":
        yield _Channel([(op, 3), *_exits(op)], [op.results, op.body.block.args[1:]])
    elif op.name == "scf.while":
        (before, after), (test, repeat) = op.regions, _endings(op)
        yield _Channel([(op, 0), (repeat, 0)], [before.block.args])
        yield _Channel([(test, 1)], [op.results, after.block.args])
    elif op.name in _YIELDING:
        yield _Channel(_exits(op), [op.results])
    if len(op.body.blocks) > 1:
        yield from _branch_channels(op)


def _branch_channels(op: Op) -> Iterator[_Channel]:
    senders: defaultdict[Block, list[tuple[Op, int]]] = defaultdict(list)
    for branch in (ending for ending in _endings(op) if ending.successors):
        passed = successor_arguments(branch)
        first = len(branch.inputs) - sum(map(len, passed))
        for block, arguments in zip(branch.successors, passed, strict=True):
            senders[block].append((branch, first))
            first += len(arguments)
    for block, edges in senders.items():
        # A branch stores for all its edges, so two that lead to one block cannot share an array.
        if len({branch for branch, _ in edges}) == len(edges):
            yield _Channel(edges, [block.args])


def carry_in_memory(b: Expander, op: Op) -> None:
    """Store each large vector where it is passed on, and load it where it arrives.

    `false` is passed in its place, which spares rebuilding the ops.
    """
    for channel in list(_channels(op)):
        for position, type in enumerate([value.type for value in channel.receivers[0]]):
            if not is_large(type):
                continue
            b.move_to(op)
            with b.at_entry():
                array = b.value("memref.alloca", type=_array_type(type))
            for receivers in channel.receivers:
                _receive(receivers[position], types.I1, array.ssa, op)
            for sender, first in channel.senders:
                _send(sender, first + position, array, b.constant(0, types.I1))


def pass_in_memory(module: Op) -> None:
    """Make a `gpu.module`'s functions take and return an array for each large vector."""
    functions = {
        op.string("sym_name"): op
        for op in ops_of(module.body.block)
        if op.name == "func.func" and op.body.blocks
        if any(map(is_large, (*op.function_type.inputs, *op.function_type.outputs)))
    }
    calls = defaultdict(list)
    for op in module.nested() if functions else ():
        if op.name == "func.call":
            calls[op.string("callee")].append(op)
    for name, function in functions.items():
        arguments = _Channel([(call, 0) for call in calls[name]], [function.body.blocks[0].args])
        results = _Channel(_exits(function), [call.results for call in calls[name]])
        sides = function.function_type.inputs.data, function.function_type.outputs.data
        for channel, side in zip((arguments, results), sides, strict=True):
            for position in (position for position, type in enumerate(side) if is_large(type)):
                _pass_array(function, channel, position, _array_type(side[position]))
        changed = (
            [_array_type(type) if is_large(type) else type for type in side] for side in sides
        )
        function.properties["function_type"] = types.function_type(*changed)


def _pass_array(function: Op, channel: _Channel, position: int, type: Attribute) -> None:
    for receivers in channel.receivers:
        _receive(receivers[position], type, None, function)
    for sender, _ in channel.senders:
        array = Builder.before(sender).value("memref.alloc", type=type)
        _send(sender, position, array, array)


def _array_type(vector: Attribute) -> Attribute:
    return types.memref_type(types.element_of(vector), types.shape_of(vector))


def _send(sender: Op, position: int, array: Value, instead: Value) -> None:
    origin = [0] * len(types.shape_of(array.type))
    Builder.before(sender).op("vector.store", sender.inputs[position], array, origin)
    sender.operands[position] = instead.ssa


def _receive(value: SSAValue, type: Attribute, array: SSAValue | None, place: Op) -> None:
    """Give a value another type, and its users a load from `array`, or from the value itself."""
    if isinstance(value, BlockArgument):
        b = Builder(place, value.block, cast("Op | None", value.block.first_op))
    else:
        b = Builder.after(cast(Op, value.owner))
    vector, uses = value.type, list(value.uses)
    retyped = Rewriter.replace_value_with_new_type(value, type)
    loaded = b.value(
        "vector.load", array or retyped, [0] * len(types.shape_of(vector)), type=vector
    )
    for use in uses:
        use.operation.operands[use.index] = loaded.ssa
