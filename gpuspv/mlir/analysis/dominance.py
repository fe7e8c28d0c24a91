"""Which blocks of a region every path from its entry must pass."""

from __future__ import annotations

from xdsl.ir import Block, Region


class Dominators:
    """The dominator tree of the reachable blocks, by Cooper, Harvey and Kennedy's method."""

    def __init__(self, region: Region) -> None:
        assert region.first_block is not None
        self.order = _reverse_postorder(region.first_block)
        self.number = {block: index for index, block in enumerate(self.order)}
        parents = self._solve()
        self.parent = {block: self.order[up] for block, up in zip(self.order, parents, strict=True)}
        """Each block's immediate dominator. The entry's is itself."""
        self._spans = dict(zip(self.order, _subtree_spans(parents), strict=True))

    def dominates(self, block: Block, other: Block) -> bool:
        """Say whether `block` dominates `other`. Every block dominates an unreachable one."""
        if other not in self._spans:
            return True
        return self._spans[other].start in self._spans.get(block, ())

    def _solve(self) -> list[int]:
        predecessors: list[list[int]] = [[] for _ in self.order]
        for index, block in enumerate(self.order):
            for successor in _successors(block):
                predecessors[self.number[successor]].append(index)
        parents = [0] + [-1] * (len(self.order) - 1)
        changed = True
        while changed:
            changed = False
            for index in range(1, len(parents)):
                # Latest first, so that a chain of early exits is climbed only once.
                common, *others = [p for p in reversed(predecessors[index]) if parents[p] >= 0]
                for other in others:
                    while common != other:
                        common, other = parents[max(common, other)], min(common, other)
                changed |= parents[index] != common
                parents[index] = common
        return parents


def _successors(block: Block) -> list[Block]:
    return [] if block.last_op is None else list(block.last_op.successors)


def _reverse_postorder(entry: Block) -> list[Block]:
    finished = []
    seen = {entry}
    path = [(entry, _successors(entry))]
    while path:
        block, waiting = path[-1]
        if not waiting:
            finished.append(block)
            path.pop()
        elif (successor := waiting.pop()) not in seen:
            seen.add(successor)
            path.append((successor, _successors(successor)))
    return finished[::-1]


def _subtree_spans(parents: list[int]) -> list[range]:
    """Number a tree so that each node's descendants fill a range that starts with it."""
    sizes = [1] * len(parents)
    for index in range(len(parents) - 1, 0, -1):
        sizes[parents[index]] += sizes[index]
    spans, free = [range(sizes[0])], [1]
    for index in range(1, len(parents)):
        start = free[parents[index]]
        free[parents[index]] += sizes[index]
        spans.append(range(start, start + sizes[index]))
        free.append(start + 1)
    return spans
