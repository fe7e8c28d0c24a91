"""Passes large vectors into and out of loops and branches through memory."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, cast

from xdsl.ir import Attribute, Block, Operation, SSAValue

from gpuspv.mlir.dialects import create
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.op import Op
from gpuspv.passes.expand.builder import Expander, terminator_of
from gpuspv.passes.expand.vectors.costs import is_large

CARRIERS = frozenset({"scf.for", "scf.while", "scf.if", "scf.index_switch", "scf.execute_region"})


class _Channel(NamedTuple):
    """A list of values that some ops pass on, and that some blocks and results then are."""

    senders: Sequence[Op]
    """The values are the last operands of each."""
    blocks: Sequence[Block]
    """They are the last arguments of each."""
    results: Sequence[SSAValue]


def _channels(op: Op) -> list[_Channel]:
    blocks = [block for region in op.regions for block in region.blocks]
    endings = list(map(terminator_of, blocks))
    if op.name == "scf.for":
        return [_Channel([op, *endings], blocks, op.results)]
    if op.name == "scf.while":
        return [
            _Channel([op, endings[1]], blocks[:1], ()),
            _Channel(endings[:1], blocks[1:], op.results),
        ]
    return [_Channel([each for each in endings if each.name == "scf.yield"], (), op.results)]


def carry_in_memory(b: Expander, op: Op) -> None:
    """Store each large vector where it is passed on, and load it where it arrives."""
    if not any(is_large(value.type) for value in (*op.inputs, *op.results)):
        return
    for senders, blocks, results in _channels(op):
        passed = [
            value.type for value in (results or (blocks[0].args if op.name == "scf.while" else ()))
        ]
        for position, type in enumerate(passed):
            if is_large(type):
                _through_memory(
                    b, op, _Channel(senders, blocks, results), position - len(passed), type
                )
    kept = [result for result in op.results if not is_large(result.type)]
    regions = [op.detach_region(0) for _ in op.regions]
    smaller = create(
        op.name, op.inputs, [r.type for r in kept], op.properties, op.attributes, regions, at=op
    )
    cast(Block, op.parent).insert_op_before(smaller, op)
    for old, new in zip(kept, smaller.results, strict=True):
        old.replace_all_uses_with(new)
    op.replace_by(())


def _through_memory(b: Expander, op: Op, channel: _Channel, place: int, type: Attribute) -> None:
    """`place` is negative: it counts from the end, which taking out earlier values leaves alone."""
    shape = types.shape_of(type)
    b.move_to(op)
    with b.at_entry():
        array = b.value("memref.alloca", type=types.memref_type(types.element_of(type), shape))
    origin = [0] * len(shape)

    def receive(value: SSAValue, block: Block, anchor: Operation | None) -> None:
        with b.inside(block, cast("Op | None", anchor)):
            value.replace_all_uses_with(b.value("vector.load", array, origin, type=type).ssa)

    for block in channel.blocks:
        receive(block.args[place], block, block.first_op)
        block.erase_arg(block.args[place])
    if channel.results:
        receive(channel.results[place], cast(Block, op.parent), op.next_op)
    for sender in channel.senders:
        operands = list(sender.inputs)
        with b.inside(cast(Block, sender.parent), sender):
            b.op("vector.store", operands.pop(place), array, origin)
        sender.operands = operands
