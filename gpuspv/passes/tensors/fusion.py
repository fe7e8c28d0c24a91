"""Decides which tensors are inlined where they are read, and which get a kernel of their own.

It goes from the last step to the first, so that all the reads of a tensor are known when its turn
comes. Inlining a tensor adds the reads in its formula to those of earlier ones.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from math import prod
from typing import Any, NamedTuple

from gpuspv.mlir.ir import types
from gpuspv.passes.tensors.buffers import Buffer
from gpuspv.passes.tensors.expressions import Expr, rewrite
from gpuspv.passes.tensors.graph import Computed, Graph, Handover, Read, Work
from gpuspv.passes.tensors.indices import estimated_points
from gpuspv.passes.tensors.kernel import Kernel
from gpuspv.passes.tensors.scalars import Choice, Load, Loop, Memory

MOST_BUFFERS = 12
_MOST_INLINED = 96
_MOST_READS = 32
_MOST_REPEATS = 4
"""How often an element may be computed, where that saves a kernel and a buffer."""
_CHEAP = 8
"""The cost that hides behind a load and a store."""
_WORTH_A_LAUNCH = 1 << 15
_LONGEST_ROW = 1 << 18
_LONGEST_SHAPE = 16


def fuse(graph: Graph) -> list[Buffer]:
    """Leave only `Work` and `Handover` steps. Return the other graphs' buffers that they use."""
    fusion = _Fusion(graph)
    steps = [kept for step in reversed(graph.steps) if (kept := fusion.decide(step)) is not None]
    for group in fusion.groups:
        group.finish()
    graph.steps = [*reversed(steps)]
    return [buffer for step in steps for buffer in step.buffers if buffer.owner is not graph]


def fuse_all(graphs: Sequence[Graph]) -> list[Buffer]:
    """The same for the blocks of an op, where a buffer may outlive the block that made it."""
    owners = set(graphs)
    for graph in reversed(graphs):
        graph.borrowed = list(dict.fromkeys(fuse(graph)))
        for buffer in graph.borrowed:
            buffer.escapes |= buffer.owner in owners
    return list(dict.fromkeys(buffer for graph in graphs for buffer in graph.borrowed))


class _Group:
    """A kernel, and what has been inlined into it."""

    def __init__(self, work: Work) -> None:
        self.work = work
        self.axes = frozenset(work.kernel.axes)
        self.rows: frozenset[Expr] | None = self.axes if work.kernel.loops else None
        """The axes that its reductions depend on, once it has any."""
        self.inlined: dict[Expr, Expr] = {}
        self.sources: set[Computed | Buffer] = set()
        self.seen: set[tuple[Any, ...]] = set()

    def finish(self) -> None:
        inlined = self.inlined

        def inside(expr: Expr) -> Sequence[Expr]:
            return (inlined[expr],) if expr in inlined else expr.operands

        def rule(expr: Expr, operands: tuple[Any, ...]) -> Expr | None:
            if expr in inlined:
                return operands[0]  # type: ignore[no-any-return]
            return expr.detail.keep()[operands] if isinstance(expr, Read) else None

        kernel = self.work.kernel
        self.work.kernel = kernel.with_roots(rewrite(kernel.roots, rule, inside))


class _Site(NamedTuple):
    """Where an expression is computed."""

    group: _Group
    loops: frozenset[Expr] = frozenset()
    """The axes of the reductions around it."""
    guards: tuple[Expr, ...] = ()
    """The choices and arms around it. Each arm has its own copy of the code."""

    def count(self, read: Read) -> int:
        """Return how often the read is done."""
        group, loops = self.group, frozenset() if self.loops.isdisjoint(read.free) else self.loops
        is_per_row = group.rows is not None and read.free <= group.rows | loops
        return estimated_points((group.rows or frozenset() if is_per_row else group.axes) | loops)


_Reads = list[tuple[Read, _Site]]


class _Reduction(NamedTuple):
    """A reduction that comes along when a tensor is inlined."""

    dimensions: tuple[int, ...]
    """Those of the tensor along which it differs."""
    length: int
    is_product: bool
    """Whether neighbours share loads, which a schedule needs all of a kernel's axes for."""


class _Fusion:
    def __init__(self, graph: Graph) -> None:
        self.groups: list[_Group] = []
        self._graph = graph
        self._reads: defaultdict[Computed, _Reads] = defaultdict(list)
        self._live: set[Buffer] = set()
        self._reductions = _reductions_in(graph)
        self._epilogues = _epilogues_in(graph)

    def decide(self, step: Computed | Work | Handover) -> Work | Handover | None:
        if isinstance(step, Handover):
            step.buffers = [*(s.buffer for s in step.operands.values()), *fuse_all(step.graphs)]
            self._live.update(step.buffers)
            return step
        if isinstance(step, Work):
            targets = [store.buffer for store in step.kernel.stores]
            is_seen = any(b in self._live or b.owner is not self._graph for b in targets)
            is_seen |= any(buffer.escapes for buffer in targets)
            return self._start(step) if is_seen or step.kernel.effects else None
        reads = self._reads.pop(step, [])
        if step.stored is None and (not reads or self._may_inline(step, reads)):
            self._inline(step, reads)
            return None
        kernel = Kernel(step.axes, (step.keep().store(step.indices, step.formula),))
        return self._start(Work(kernel, step.place, step.place))

    def _start(self, work: Work) -> Work:
        group = _Group(work)
        self.groups.append(group)
        self._visit(work.kernel.roots, _Site(group))
        return work

    def _inline(self, tensor: Computed, reads: _Reads) -> None:
        for read, site in reads:
            group = site.group
            if tensor in self._reductions and tensor.cost:
                group.rows = _axes_along(read, self._reductions[tensor].dimensions)
            if tensor.loops:
                group.work.place = tensor.place
            if read not in group.inlined:
                group.inlined[read] = tensor.at(read.operands)
            group.sources.discard(tensor)
            is_hoisted = site.loops.isdisjoint(read.free)
            self._visit(
                [group.inlined[read]], site._replace(loops=frozenset()) if is_hoisted else site
            )

    def _visit(self, roots: Iterable[Expr], outer: _Site) -> None:
        """Note the reads in some expressions."""
        group, waiting = outer.group, [(root, outer) for root in roots]
        while waiting:
            expr, site = entry = waiting.pop()
            if entry in group.seen:
                continue
            group.seen.add(entry)
            inner = site
            if isinstance(expr, Read):
                group.sources.add(expr.detail)
                if expr.detail.graph is self._graph:
                    self._reads[expr.detail].append((expr, site))
                else:
                    expr.detail.keep()
            elif isinstance(expr, Load | Memory):
                group.sources.add(expr.detail)
                self._live.add(expr.detail)
            elif isinstance(expr, Loop):
                inner = site._replace(loops=site.loops.union(expr.axes))
            elif isinstance(expr, Choice):
                for arm in expr.operands[:2]:
                    waiting.append((arm, site._replace(guards=(*site.guards, expr, arm))))
                waiting += ((condition, site) for condition in expr.needed)
                continue
            needed = expr.needed
            waiting += ((each, site if each in needed else inner) for each in expr.operands)

    def _may_inline(self, tensor: Computed, reads: _Reads) -> bool:
        groups = {site.group for _, site in reads}
        sources = {part.detail for part in tensor.parts if isinstance(part, Read | Load | Memory)}
        for group in groups:
            is_crowded = len(group.sources | sources) - 1 > max(MOST_BUFFERS, len(group.sources))
            if is_crowded or len(group.inlined) >= _MOST_INLINED:
                return False
        if len(reads) > _MOST_READS * len(groups):
            return False
        count = sum(site.count(read) for read, site in reads)
        is_in_loop = any(site.loops for _, site in reads)
        is_rare = count <= _MOST_REPEATS * tensor.size.estimate
        if not tensor.cost:
            return is_rare or count <= _WORTH_A_LAUNCH or not (is_in_loop and _branches(tensor))
        on_host = not self._graph.on_device and any(group.work.is_scalar for group in groups)
        if on_host and not _is_shape_arithmetic(tensor):
            return False
        if (reduction := self._reductions.get(tensor)) is not None:
            if len(groups) > 1 or not _shares_rows(tensor, reduction, reads):
                return False
            if len(reduction.dimensions) == len(tensor.shape):
                return True
        # An epilogue's product has to store something anyway, but a row's steps stay together.
        if is_in_loop and tensor in self._epilogues and reduction is None:
            is_rare = count <= tensor.size.estimate
        is_hidden = tensor.cost <= _CHEAP and not is_in_loop
        return is_rare or is_hidden or count * tensor.cost <= _WORTH_A_LAUNCH


def _axes_along(read: Read, dimensions: Iterable[int]) -> frozenset[Expr]:
    return frozenset().union(*(read.operands[dimension].free for dimension in dimensions))


def _shares_rows(tensor: Computed, reduction: _Reduction, reads: _Reads) -> bool:
    """Tell whether a kernel can do a reduction once for each of its rows."""
    dimensions, group = reduction.dimensions, reads[0][1].group
    if len({tuple(read.operands[n] for n in dimensions) for read, _ in reads}) > 1:
        return False
    rows = _axes_along(reads[0][0], dimensions)
    if group.work.kernel.ordered or any(site.guards for _, site in reads):
        return False
    if not rows <= group.axes or group.rows not in (None, rows):
        return False
    if estimated_points(rows) > prod(tensor.shape[n].estimate for n in dimensions):
        return False
    columns = estimated_points(group.axes - rows)
    longest = min(_LONGEST_ROW, max(_WORTH_A_LAUNCH, _MOST_REPEATS * reduction.length))
    return rows == group.axes or (not reduction.is_product and columns <= longest)


def _is_shape_arithmetic(tensor: Computed) -> bool:
    counts = [tensor.size.estimate, *(estimated_points(loop.axes) for loop in tensor.loops)]
    is_integer = types.is_scalar(tensor.element) and not types.is_float(tensor.element)
    return is_integer and prod(counts) <= _LONGEST_SHAPE


def _reductions_in(graph: Graph) -> dict[Computed, _Reduction]:
    """Find the tensors that are reductions, their epilogues, or use one for each row."""
    readers: Counter[Computed] = Counter()
    for step in graph.steps:
        if not isinstance(step, Handover):
            parts = step.reads if isinstance(step, Computed) else step.kernel.expressions
            readers.update(part.detail for part in parts if isinstance(part, Read))
    found: dict[Computed, _Reduction] = {}
    for tensor in graph.steps:
        if not isinstance(tensor, Computed):
            continue
        everywhere = tuple(range(len(tensor.shape)))
        if tensor.loops:
            loop = tensor.loops[-1]
            found[tensor] = _Reduction(everywhere, estimated_points(loop.axes), _is_product(tensor))
            continue
        for read in tensor.reads:
            if (source := read.detail) not in found or source.stored is not None:
                continue
            axes = _axes_along(read, found[source].dimensions)
            if len(axes) < len(tensor.axes):
                rows = tuple(n for n, index in enumerate(tensor.indices) if index.free & axes)
                if not found[source].is_product:
                    found.setdefault(tensor, found[source]._replace(dimensions=rows))
            elif readers[source] == 1 and tensor.size.estimate <= source.size.estimate:
                found[tensor] = found[source]._replace(dimensions=everywhere)
    return found


def _epilogues_in(graph: Graph) -> set[Computed]:
    """Find the products, and the tensors that follow from one element by element."""
    found: set[Computed] = set()
    for tensor in graph.steps:
        if isinstance(tensor, Computed):
            sources = (read.detail for read in tensor.reads if read.detail in found)
            follows = any(source.size is tensor.size for source in sources)
            if _is_product(tensor) if tensor.loops else follows:
                found.add(tensor)
    return found


def _branches(tensor: Computed) -> bool:
    """Tell whether it chooses between tensors, as a concatenation does and a pad does not."""
    return any(isinstance(part, Choice) and part.operands[1].free for part in tensor.parts)


def _is_product(tensor: Computed) -> bool:
    axes = tensor.loops[-1].axes
    elements = (part for part in tensor.parts if isinstance(part, Read | Load))
    varying = [element for element in elements if not element.free.isdisjoint(axes)]
    return len(varying) > 1 and any(not each.free.issuperset(tensor.axes) for each in varying)
