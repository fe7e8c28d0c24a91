"""A fused kernel: what it computes, with nothing said of threads. Schedules start from this."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, pairwise
from typing import Any, NamedTuple, cast

from gpuspv.mlir.ir.spelling import spell
from gpuspv.passes.tensors.buffers import Buffer
from gpuspv.passes.tensors.expressions import Expr, rewrite, substitute, walk
from gpuspv.passes.tensors.indices import ZERO, Axis, Division, Index
from gpuspv.passes.tensors.scalars import Load, Loop, Memory, Outside


class Store(NamedTuple):
    buffer: Buffer
    indices: tuple[Index, ...]
    value: Expr


@dataclass(frozen=True)
class Kernel:
    """For each point of `axes`, in any order: the effects, then the stores.

    A kernel may load the very element that it stores, so no point may run twice.
    """

    axes: tuple[Axis, ...]
    """The outermost first."""
    stores: tuple[Store, ...]
    effects: tuple[Expr, ...] = ()
    """Ops such as `cf.assert`, which run in this order."""
    ordered: tuple[Axis, ...] = ()
    """Further axes, whose points run in order, since they may touch the same element."""

    @property
    def roots(self) -> list[Expr]:
        stored = (expr for store in self.stores for expr in (store.value, *store.indices))
        return [*self.effects, *stored]

    @cached_property
    def expressions(self) -> list[Expr]:
        """All of them, each after its operands."""
        return list(walk(self.roots))

    @cached_property
    def loops(self) -> list[Loop]:
        """Its reductions. None depends on another's axes, or stands in a `Choice`."""
        return [expr for expr in self.expressions if isinstance(expr, Loop)]

    @cached_property
    def rows(self) -> tuple[Axis, ...]:
        """The axes that its reductions depend on; with no reduction, all."""
        loops = self.loops
        return tuple(a for a in self.axes if not loops or any(a in loop.free for loop in loops))

    @property
    def columns(self) -> tuple[Axis, ...]:
        """The other axes, along which the reductions are broadcast, as in a softmax."""
        return tuple(axis for axis in self.axes if axis not in self.rows)

    @cached_property
    def buffers(self) -> list[Buffer]:
        read = (expr.detail for expr in self.expressions if isinstance(expr, Load | Memory))
        return list(dict.fromkeys([*read, *(store.buffer for store in self.stores)]))

    @cached_property
    def scalars(self) -> list[Outside]:
        """What it needs of the code around it, sizes included."""
        found = walk([*(axis.extent for axis in self._all_axes()), *self.roots])
        return [expr for expr in found if isinstance(expr, Outside)]

    def with_roots(self, roots: Sequence[Expr]) -> Kernel:
        given = iter(roots)
        effects = tuple(islice(given, len(self.effects)))
        stores = []
        for store in self.stores:
            value, *indices = islice(given, 1 + len(store.indices))
            stores.append(Store(store.buffer, cast("tuple[Index, ...]", tuple(indices)), value))
        return replace(self, stores=tuple(stores), effects=effects)

    def at(self, values: Mapping[Axis, Index]) -> Kernel:
        """Return the work at some values of its axes, which may be in terms of new ones."""
        moved = self.with_roots(substitute(self.roots, values))
        return replace(moved, axes=tuple(axis for axis in self.axes if axis not in values))

    def regrouped(
        self, values: Mapping[Axis, Index], axes: Mapping[Axis, Sequence[Axis]]
    ) -> Kernel:
        """Replace axes, a reduction's too, with new ones that give their `values`."""

        def renamed(old: Sequence[Axis]) -> tuple[Axis, ...]:
            return tuple(new for axis in old for new in axes.get(axis, (axis,)))

        def rule(expr: Any, operands: tuple[Expr, ...]) -> Expr | None:
            is_loop = isinstance(expr, Loop)
            return expr.over(renamed(expr.axes), operands) if is_loop else values.get(expr)

        moved = self.with_roots(rewrite(self.roots, rule))
        return replace(moved, axes=renamed(self.axes), ordered=renamed(self.ordered))

    def simplified(self) -> Kernel:
        """Split the axes that a reshape divides, and join those that always go together."""
        kernel = self
        while (changed := kernel._split() or kernel._joined()) is not None:
            kernel = changed
        return kernel

    @cached_property
    def text(self) -> str:
        """The same for kernels that differ only in their arguments."""
        numbers: dict[Any, int] = {each: n for n, each in enumerate(self.buffers)}
        lines = [spell(buffer.type) for buffer in self.buffers]
        extents = [axis.extent for axis in self._all_axes()]

        def name(part: Any) -> str:
            if isinstance(part, tuple):
                return f"({','.join(map(name, part))})"
            if isinstance(part, Expr | Buffer):
                return f"%{numbers.setdefault(part, len(numbers))}"
            return str(part)

        for expr in walk([*extents, *self._all_axes(), *self.roots]):
            detail = None if isinstance(expr, Outside) else expr.detail
            lines.append(f"{name((expr, detail, expr.operands))}{type(expr)}{spell(expr.type)}")
        return "\n".join([*lines, name((self.axes, self.ordered, self.effects, self.stores))])

    def _groups(self) -> Iterator[tuple[Axis, ...]]:
        yield from (self.axes, self.ordered, *(loop.axes for loop in self.loops))

    def _all_axes(self) -> list[Axis]:
        return [axis for group in self._groups() for axis in group]

    def _split(self) -> Kernel | None:
        for expr in self.expressions:
            if isinstance(expr, Division):
                axis, size = expr.operands[0].factor, expr.operands[1]
                if isinstance(axis, Axis) and not size.free and axis.extent % size is ZERO:
                    outer, inner = Axis(axis.extent // size), Axis(size)
                    value = outer.index * size + inner.index
                    return self.regrouped({axis: value}, {axis: (outer, inner)})
        return None

    def _joined(self) -> Kernel | None:
        indices = [expr for expr in self.expressions if isinstance(expr, Index) and expr.free]

        def go_together(outer: Axis, inner: Axis) -> bool:
            for index in indices:
                if outer in index.operands or inner in index.operands:
                    stride = index.stride(inner)
                    if stride is None or index.stride(outer) is not stride * inner.extent:
                        return False
            return True

        values: dict[Axis, Index] = {}
        axes: dict[Axis, Sequence[Axis]] = {}
        for group in self._groups():
            for outer, inner in pairwise(group):
                if outer not in values and inner not in values and go_together(outer, inner):
                    joined = Axis(outer.extent * inner.extent)
                    values |= {outer: ZERO, inner: joined.index}
                    axes |= {outer: (), inner: (joined,)}
        return self.regrouped(values, axes) if values else None
