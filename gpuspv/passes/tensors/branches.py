"""Frees the buffers that several blocks of a region use, on the paths that no longer need them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import cast

from xdsl.ir import Block, Region, SSAValue

from gpuspv.mlir.dialects import create
from gpuspv.mlir.dialects.cf import successor_arguments
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.constants import dense_array
from gpuspv.mlir.ir.op import SEGMENT_SIZES, Op
from gpuspv.passes.tensors.buffers import Buffer
from gpuspv.passes.tensors.graph import Graph


def split_edges(region: Region) -> None:
    """Give each way out of a conditional branch a block, for what happens only on that way."""
    if not any(types.is_tensor(value.type) for value in _values_in(region)):
        return
    for block in list(region.blocks):
        branch = cast(Op, block.last_op)
        if len(branch.successors) < 2:
            continue
        for position, passed in enumerate(successor_arguments(branch)):
            jump = create("cf.br", passed, at=branch)
            jump.successors = [branch.successors[position]]
            branch.successors[position] = Block([jump])
            region.add_block(branch.successors[position])
        branch.operands = branch.inputs[:1]
        branch.properties[SEGMENT_SIZES] = dense_array([1, 0, 0], types.I32)
        if branch.name == "cf.switch":
            cases = [0] * (len(branch.successors) - 1)
            branch.properties["case_operand_segments"] = dense_array(cases, types.I32)


def _values_in(region: Region) -> Iterator[SSAValue]:
    for block in region.blocks:
        yield from block.args
        yield from (result for op in block.ops for result in op.results)


def last_uses(graphs: Sequence[Graph]) -> Iterator[tuple[Graph, Buffer]]:
    """Yield each buffer that blocks share, with each block at whose end it is no longer needed."""
    before: dict[Graph, list[Graph]] = {graph: [] for graph in graphs}
    users: dict[Buffer, list[Graph]] = {}
    for graph in graphs:
        for buffer in graph.borrowed:
            if buffer.owner in before:
                users.setdefault(buffer, []).append(graph)
    by_block = {graph.block: graph for graph in graphs}
    after = {
        graph: [by_block[block] for block in cast(Op, graph.block.last_op).successors]
        for graph in (graphs if users else ())
    }
    for graph, successors in after.items():
        for successor in successors:
            before[successor].append(graph)
    for buffer, waiting in users.items():
        owner = cast(Graph, buffer.owner)
        needing: dict[Graph, None] = {}
        while waiting:
            if (graph := waiting.pop()) is not owner and graph not in needing:
                needing[graph] = None
                waiting += before[graph]
        for graph in (owner, *needing):
            ended = [successor for successor in after[graph] if successor not in needing]
            if len(ended) == len(after[graph]):
                yield graph, buffer
            else:
                yield from ((successor, buffer) for successor in ended)
