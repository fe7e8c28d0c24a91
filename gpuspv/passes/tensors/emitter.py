"""Turns expressions into ops. Each is computed once, as far out of the loops as it can be."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from operator import and_, mul
from typing import Any, cast

from xdsl.ir import Attribute, SSAValue

from gpuspv.mlir import dialects
from gpuspv.mlir.builder import Builder, Operand, Value
from gpuspv.mlir.ir.folding import fold
from gpuspv.mlir.syntax.attributes import UNIT
from gpuspv.passes.tensors import scalars
from gpuspv.passes.tensors.buffers import Buffer
from gpuspv.passes.tensors.expressions import Expr, walk
from gpuspv.passes.tensors.indices import Axis, Division, Index, Quotient, unflatten
from gpuspv.passes.tensors.kernel import Kernel, Store
from gpuspv.passes.tensors.scalars import Fold, Loop, Operator, Outside, Reduce, Selection

PROVED_ACCESS: dict[str, Attribute] = {"gpuspv.in_bounds": UNIT}
_PROVED = Index | Axis | Division | Outside | Selection

Step = Callable[..., Sequence[Value] | None]
"""A loop's body. It takes the carried values, and returns their next ones."""
Share = tuple[Operand, Operand]
"""The first point that a thread takes of a loop, and the distance to its next."""


class Emitter:
    def __init__(
        self,
        builder: Builder,
        argument: Callable[[Buffer | Outside], SSAValue],
        sizes_are_checked: bool = False,
    ) -> None:
        self.builder = builder
        self._argument = argument
        self._sizes_are_checked = sizes_are_checked
        self._known: dict[Expr, Value] = {}
        self._results: dict[Expr, Sequence[Value]] = {}
        self._depths: dict[Expr, int] = {}

    def value(self, expr: Expr) -> Value:
        if expr not in self._known:
            for inner in walk([expr], _needed, self._known):
                if inner not in self._known:
                    self._known[inner] = self._emit(inner)
        return self._known[expr]

    def memref(self, buffer: Buffer) -> SSAValue:
        return self._argument(buffer)

    def bind(self, expr: Expr, value: Operand) -> None:
        """Give a value to an axis, or to any expression that a schedule computes its own way."""
        self._known[expr] = self.builder.wrap(value, expr.type)
        self._depths[expr] = len(self._known)

    def bind_point(self, axes: Sequence[Axis], position: Operand) -> None:
        """Give the axes the point that has this position among all of theirs."""
        point = Axis(reduce(mul, (axis.extent for axis in axes), Index.of(1)))
        self.bind(point, position)
        indices = unflatten(point.index, [axis.extent for axis in axes])
        for axis, index in zip(axes, indices, strict=True):
            self.bind(axis, self.value(index))

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Forget afterwards what is bound or computed inside. Each region needs one."""
        outside = len(self._known)
        yield
        while len(self._known) > outside:
            self._known.popitem()

    def when(self, condition: Value, then: Callable[[], None]) -> None:
        def body() -> None:
            with self.scope():
                then()

        self.builder.if_else(condition, body)

    def hoist(self, roots: Iterable[Expr]) -> None:
        """Compute now all that is surely needed, and whose variables have values already."""
        known = self._known.keys()

        def inside(expr: Expr) -> Sequence[Expr]:
            if expr.free <= known:
                return ()
            return expr.operands if isinstance(expr, Loop) else expr.needed

        for expr in walk(roots, inside, self._known):
            if expr.free <= known:
                self.value(expr)
            elif isinstance(expr, Index):
                terms = {m: n for m, n in expr.terms if m and all(f.free <= known for f in m)}
                if terms:
                    self.value(Index.sum(terms))

    def loop(
        self,
        axes: Sequence[Axis],
        step: Step,
        initial: Sequence[Value] = (),
        hoisted: Sequence[Expr] = (),
        share: Share | None = None,
    ) -> Sequence[Value]:
        """Run `step` at each point of the axes, or at one thread's share of the points."""
        if not axes:
            return step(*initial) or ()
        self.hoist(hoisted)
        counted = axes if share else axes[:1]

        def body(counter: Value, *carried: Value) -> Sequence[Value]:
            with self.scope():
                self.bind_point(counted, counter)
                return self.loop(axes[len(counted) :], step, carried, hoisted)

        first, stride = share or (0, 1)
        end = self.value(reduce(mul, (axis.extent for axis in counted)))
        return self.builder.loop(first, end, stride, body, *initial)

    def reduce(
        self, reductions: Sequence[Reduce], initial: Sequence[Expr], share: Share | None = None
    ) -> Sequence[Value]:
        """Run reductions over the same axes in one loop, so that they share their loads."""

        def step(*totals: Value) -> list[Value]:
            pairs = zip(reductions, totals, strict=True)
            return [self.apply(r.combiner, total, self.value(r.term))[0] for r, total in pairs]

        terms = [reduction.term for reduction in reductions]
        return self.loop(reductions[0].axes, step, list(map(self.value, initial)), terms, share)

    def apply(self, operator: Operator, *operands: Value) -> Sequence[Value]:
        inputs, written = [operand.ssa for operand in operands], operator.written
        if written is not None and written.regions:
            op = written.clone(
                dict(zip((*written.inputs, *operator.captured), inputs, strict=True))
            )
        else:
            op = dialects.create(
                operator.name, inputs, operator.results, operator.properties, at=written
            )
            if (folded := fold(op)) is not None:
                op.drop_all_references()
                b = self.builder
                return [b.constant(folded) if isinstance(folded, Attribute) else b.wrap(folded)]
        return self.builder.values(self.builder.insert(op).results)

    def store(self, store: Store) -> None:
        value, indices = self.value(store.value), list(map(self.value, store.indices))
        marks = self.marks(store.indices)
        self.builder.op("memref.store", value, self.memref(store.buffer), indices, attributes=marks)

    def marks(self, indices: Sequence[Index]) -> dict[str, Attribute]:
        """Return the attributes of an access, which say whether it needs no check."""
        parts = walk(indices, lambda e: e.operands[:2] if isinstance(e, Selection) else e.operands)
        is_proved = self._sizes_are_checked and all(isinstance(e, _PROVED) for e in parts)
        return PROVED_ACCESS if is_proved else {}

    def point(self, kernel: Kernel) -> None:
        """Do the work of the point that the kernel's axes are bound to."""

        def step() -> None:
            for expr in kernel.roots:
                self.value(expr)
            for store in kernel.stores:
                self.store(store)

        self.loop(kernel.ordered, step)

    def run(self, kernel: Kernel, axes: Sequence[Axis], share: Share | None = None) -> None:
        """Do the work of all the points along the axes that are not bound yet."""
        is_pure = not kernel.effects and not kernel.ordered
        hoisted = kernel.roots if is_pure else kernel.loops
        self.loop(axes, lambda: self.point(kernel), hoisted=hoisted, share=share)

    def _emit(self, expr: Expr) -> Value:
        b, known = self.builder, self._known
        match expr:
            case Index():
                return self._index(expr)
            case scalars.Apply() | Fold():
                results = self._results[expr] = self._all_results(expr)
                return results[0] if results else cast(Value, None)
            case scalars.Load():
                indices = [known[index] for index in expr.operands]
                memref, marks = self.memref(expr.detail), self.marks(expr.operands)
                return b.value("memref.load", memref, indices, type=expr.type, attributes=marks)
            case scalars.Constant():
                return b.constant(expr.detail.attribute)
            case Division():
                return self._division(expr)
            case Outside():
                return b.wrap(self._argument(expr))
            case scalars.Memory():
                return b.wrap(self.memref(expr.detail))
            case scalars.Pick():
                return self._results[expr.operands[0]][expr.detail]
            case scalars.Unproved():
                return known[expr.operands[0]]
            case scalars.Within():
                return known[expr.operands[0]].ult(known[expr.operands[1]])
            case scalars.Choice():
                holds = reduce(and_, (known[condition] for condition in expr.needed))
                return b.if_else(holds, *map(self._branch, expr.operands[:2]))[0]
            case Selection():
                then, otherwise, condition = (known[operand] for operand in expr.operands)
                return condition.select(then, otherwise)
            case scalars.Conjunction():
                return reduce(and_, (known[condition] for condition in expr.operands))
            case Reduce():
                return self.reduce([expr], [expr.initial])[0]
        raise AssertionError(f"{type(expr).__name__} has no value here")

    def _all_results(self, expr: Any) -> Sequence[Value]:
        operands = [self._known[operand] for operand in expr.needed]
        if not isinstance(expr, Fold):
            return self.apply(expr.detail, *operands)

        def step(*values: Value) -> list[Value]:
            for variable, value in zip(expr.carried, values, strict=True):
                self.bind(variable, value)
            return list(map(self.value, expr.updates))

        return self.loop(expr.axes, step, operands, expr.updates)

    def _branch(self, expr: Expr) -> Callable[[], list[Value]]:
        def body() -> list[Value]:
            with self.scope():
                return [self.value(expr)]

        return body

    def _index(self, index: Index) -> Value:
        """Add the innermost term last, so that neighbours share the sum of the others."""
        terms = index.terms
        if not index.operands:
            return self.builder.constant((index.constant + 2**63) % 2**64 - 2**63)
        if len(terms) == 1:
            ((monomial, coefficient),) = terms
            total: Value = reduce(mul, (self._known[factor] for factor in monomial))
            return total if coefficient == 1 else total * self.value(Index.of(coefficient))

        def depth(term: tuple[tuple[Expr, ...], int]) -> int:
            return max((self._depths[v] for factor in term[0] for v in factor.free), default=0)

        last = terms[0] if index.constant else max(reversed(terms), key=depth)
        others = Index.sum({monomial: n for monomial, n in terms if monomial is not last[0]})
        return self.value(others) + self.value(Index.sum({last[0]: last[1]}))

    def _division(self, expr: Division) -> Value:
        dividend, divisor = (self._known[operand] for operand in expr.operands)
        if expr.operands[0].bounds[0] >= 0:
            return (
                dividend.divui(divisor) if isinstance(expr, Quotient) else dividend.remui(divisor)
            )
        quotient = dividend // divisor
        return quotient if isinstance(expr, Quotient) else dividend - quotient * divisor


def _needed(expr: Expr) -> Sequence[Expr]:
    return expr.needed
