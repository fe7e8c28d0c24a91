"""The shape of a region's control-flow graph, which is the same for every target."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple, cast

from xdsl.ir import Block, Region, SSAValue

from gpuspv.mlir.analysis.dominance import Dominators
from gpuspv.mlir.ir.op import Op, ops_of


class Loop(NamedTuple):
    """Blocks and inner loops, the header first, in an order where only back edges go back."""

    header: Block
    members: list[Block | Loop]

    def blocks(self) -> Iterator[Block]:
        for member in self.members:
            yield from member.blocks() if isinstance(member, Loop) else (member,)


class FlowGraph:
    def __init__(self, region: Region) -> None:
        self._dominators = Dominators(region)
        self.tree = _loop_tree(self._dominators)
        self.numbers: dict[Block | None, int] = {b: i for i, b in enumerate([*region.blocks, None])}
        self.borrowed: dict[Block, dict[SSAValue, None]] = {}
        """The values that each block uses from the others, apart from the entry block's."""
        self.lent: dict[Block, dict[SSAValue, None]] = {}
        """The same values, by the block that defines them."""
        for block in region.blocks:
            self.borrowed[block] = {}
            users = (inner for op in ops_of(block) for inner in op.nested())
            for value in (value for user in users for value in user.inputs):
                owner = value.owner
                home = owner.parent if isinstance(owner, Op) else cast("Block", owner)
                if home is not block and home in self.numbers and home is not region.first_block:
                    self.borrowed[block][value] = None
                    self.lent.setdefault(cast("Block", home), {})[value] = None

    def backbone(self, loop: Loop) -> list[Block]:
        """Return blocks that nothing can go round a loop without. It must have just one exit."""
        inside = set(loop.blocks())
        if sum(not inside.issuperset(_successors(block)) for block in inside) != 1:
            return []
        latches = [block for block in inside if loop.header in _successors(block)]
        own = (member for member in loop.members if not isinstance(member, Loop))
        return [b for b in own if all(self._dominators.dominates(b, latch) for latch in latches)]


def _successors(block: Block) -> list[Block]:
    return list(cast("Op", block.last_op).successors)


def _loop_tree(dominators: Dominators) -> Loop:
    """Return the reachable blocks as one outermost loop, which nothing branches back to."""
    order = dominators.order
    rank = {block: number for number, block in enumerate(order)}
    predecessors: dict[Block, list[Block]] = {block: [] for block in order}
    latches: dict[Block, list[Block]] = {}
    for block in order:
        for successor in _successors(block):
            if rank[successor] > rank[block]:
                predecessors[successor].append(block)
            elif dominators.dominates(successor, block):
                latches.setdefault(successor, []).append(block)
            else:
                raise cast("Op", block.last_op).error(
                    "this branch closes a loop that has more than one entry (irreducible flow)",
                    "enter the loop through one block, and choose there where to go",
                )
    # An inner loop's header comes later than its outer loop's, and so claims its blocks last.
    headers = sorted(latches, key=rank.__getitem__)
    innermost = dict.fromkeys(order, order[0])
    outer = {}
    for header in headers:
        outer[header] = innermost[header]
        innermost.update(dict.fromkeys(_body(header, latches[header], predecessors), header))
    loops = {header: Loop(header, []) for header in (order[0], *headers)}
    for block in order:
        if block in outer:
            loops[outer[block]].members.append(loops[block])
        loops[innermost[block]].members.append(block)
    return loops[order[0]]


def _body(
    header: Block, latches: list[Block], predecessors: dict[Block, list[Block]]
) -> set[Block]:
    body, waiting = {header}, list(latches)
    while waiting:
        block = waiting.pop()
        if block not in body:
            body.add(block)
            waiting += predecessors[block]
    return body
