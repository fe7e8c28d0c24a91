"""The linalg ops that have loops and a body, on tensors or memrefs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import SSAValue
from xdsl.ir.affine import AffineMap

from gpuspv.mlir.dialects.linalg_structure import SHAPED, structure_of
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.affine import dimensions_of
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.syntax.enums import CASES, keywords
from gpuspv.passes.tensors.bodies import Body, only_computes
from gpuspv.passes.tensors.expressions import Expr, Variable
from gpuspv.passes.tensors.graph import Shape, Stored, Tensor, Work
from gpuspv.passes.tensors.indices import Axis, Index, axes_of, counters, points
from gpuspv.passes.tensors.kernel import Kernel
from gpuspv.passes.tensors.scalars import COMBINERS, Apply, Fold, Operator, Pick, Reduce
from gpuspv.passes.tensors.sizes import evaluate
from gpuspv.passes.tensors.translation import Translation, unproved


def structured(t: Translation, op: Op) -> Sequence[Tensor]:
    inputs, outputs, maps = structure_of(op)
    values, count = (*inputs, *outputs), len(inputs)
    on_memrefs = any(isinstance(value.type, MemRefType) for value in values)
    is_pure = only_computes(op)
    is_whole = all(map(_covers, maps[count:], outputs))
    is_formula = is_pure and is_whole and _share_loops(maps[count:])
    if on_memrefs:
        is_formula &= len(outputs) == 1 and not t.graph.on_device
    if not is_pure:
        t.pending.flush(op)
    elif on_memrefs:
        t.pending.make_way(op, outputs, replaces=is_formula)

    operands = [t.tensor(op, v) if isinstance(v.type, SHAPED) else None for v in values]
    loops = counters(_extents(t, op, maps, operands))
    positions = [_position(t, op, *each, loops) for each in zip(maps, operands, strict=True)]
    elements = [
        t.scalar(value) if operand is None else operand[position]
        for value, operand, position in zip(values, operands, positions, strict=True)
    ]
    body, written = Body(t, op, loops), positions[count:]
    axes = axes_of(loops)
    kept = [a for a in axes if all(any(a in i.free for i in position) for position in written)]
    reduced = [axis for axis in axes if axis not in kept]

    if is_formula:
        formulas = _reduced(body, reduced, elements[:count], elements[count:])
        results = [t.graph.add(op, *each) for each in zip(written, formulas, strict=True)]
        if on_memrefs:
            t.pending.hold(op, outputs[0], results[0], t.memref(op, outputs[0]))
        return () if on_memrefs else results

    in_order = _declared_reductions(op, loops)
    is_parallel = (
        all(map(_is_injective, written))
        and _share_loops(maps[count:])
        and (is_pure or not (reduced or in_order))
    )
    targets = [
        _target(t, op, value, is_new=is_whole and is_parallel and not on_memrefs)
        for value in outputs
    ]
    if not (is_whole and is_parallel):
        elements[count:] = (target[at] for target, at in zip(targets, written, strict=True))
    if not is_parallel:
        bare = [{index.factor for index in position} for position in written]
        kept = [a for a in axes if a not in in_order and all(a in each for each in bare)]
        reduced = []
    formulas = _reduced(body, reduced, elements[:count], elements[count:])
    stores = tuple(map(Stored.store, targets, written, formulas))
    ordered = tuple(axis for axis in axes if axis not in kept and axis not in reduced)
    t.graph.steps.append(Work(Kernel(tuple(kept), stores, tuple(body.effects), ordered), op, op))
    return () if on_memrefs else targets


def reduction(axes: Sequence[Axis], combiner: Operator, initial: Expr, term: Expr) -> Expr:
    """Make a reduction, whose multiply may be fused with the add that accumulates it."""
    if (
        combiner.name == "arith.addf"
        and isinstance(term, Apply)
        and term.detail.name == "arith.mulf"
    ):
        combiner, term = _contracted(combiner), _contracted(term.detail)(*term.operands)
    return Reduce.of(axes, combiner, initial, term) if axes else combiner(initial, term)


def _contracted(operator: Operator) -> Operator:
    flags = {"contract", *getattr(operator.properties["fastmath"], "words", ())}
    fastmath = keywords("arith.fastmath", *(f for f in CASES["arith.fastmath"] if f in flags))
    return Operator(operator.name, operator.results, {"fastmath": fastmath}, operator.written)


def _covers(map: AffineMap, output: SSAValue) -> bool:
    """Tell whether the loops reach each element of an output, each along its own dimension."""
    pairs = zip(dimensions_of(map), types.shape_of(output.type), strict=True)
    loops = [loop for loop, size in pairs if loop is not None or size != 1]
    return None not in loops and len(set(loops)) == len(loops)


def _share_loops(maps: Sequence[AffineMap]) -> bool:
    return len({frozenset(map.used_dims()) for map in maps}) < 2


def _is_injective(position: Shape) -> bool:
    """Tell whether different values of the axes in a position give different elements."""
    told: set[Expr] = set()
    for index in position:
        terms = sorted(((abs(n), m) for m, n in index.terms if m), key=lambda term: term[0])
        span: float = 0
        for step, (factor, *others) in terms:
            if others or not isinstance(factor, Axis) or step <= span:
                break
            span += step * factor.bounds[1]
        else:
            told.update(index.free)
    return all(index.free <= told for index in position)


def _declared_reductions(op: Op, loops: Shape) -> list[Expr]:
    listed: Any = op.properties.get("iterator_types", ())
    pairs = zip(listed, loops, strict=False)
    return [axis for kind, loop in pairs if kind.words == ("reduction",) for axis in loop.free]


def _extents(
    t: Translation, op: Op, maps: Sequence[AffineMap], operands: Sequence[Tensor | None]
) -> list[Index]:
    found: dict[int, Index] = {}
    for map, operand in zip(maps, operands, strict=True):
        for loop, size in zip(dimensions_of(map), operand.shape if operand else (), strict=True):
            if loop is not None:
                found[loop] = t.require_equal(op, found.get(loop, size), size)
    return [found[loop] for loop in sorted(found)]


def _position(
    t: Translation, op: Op, map: AffineMap, operand: Tensor | None, loops: Shape
) -> Shape:
    position = []
    for result, loop, size in zip(
        map.results, dimensions_of(map), operand.shape if operand else (), strict=True
    ):
        index = evaluate(result, loops)
        if loop is None and not index.is_below(size):
            if all(isinstance(factor, Axis) for factor in index.operands):
                t.require_inside(op, _ends(index), size, points(axes_of(loops)))
            else:
                (index,) = unproved([index], [size])
        position.append(index)
    return tuple(position)


def _ends(index: Index) -> list[Index]:
    """Return the least and the greatest value of a sum of multiples of axes."""
    spans: list[Any] = [(n, monomial[0]) for monomial, n in index.terms if monomial]
    start = Index.of(index.constant)
    return [
        sum(((axis.extent - 1) * n for n, axis in spans if n * sign > 0), start) for sign in (-1, 1)
    ]


def _target(t: Translation, op: Op, output: SSAValue, is_new: bool) -> Stored:
    if isinstance(output.type, MemRefType):
        return t.memref(op, output)
    tensor = t.tensor(op, output)
    return t.graph.temporary(tensor.element, tensor.shape) if is_new else t.graph.copy(op, tensor)


def _reduced(
    body: Body, axes: Sequence[Axis], inputs: Sequence[Expr], initial: Sequence[Expr]
) -> list[Expr]:
    """Return each result after a loop over the axes, with only the others that it depends on."""
    if not axes:
        return body.results([*inputs, *initial])
    carried = [Variable(value.type) for value in initial]
    updates = dict(zip(carried, body.results([*inputs, *carried]), strict=True))
    firsts = dict(zip(carried, initial, strict=True))

    def result(variable: Variable) -> Expr:
        update = updates[variable]
        terms = [operand for operand in update.operands if operand is not variable]
        combines = isinstance(update, Apply) and update.detail.name in COMBINERS
        is_number = types.is_scalar(variable.type) and variable.type is not types.INDEX
        if combines and is_number and len(terms) == 1 and terms[0].free.isdisjoint(carried):
            return reduction(axes, update.detail, firsts[variable], terms[0])
        reached = [variable]
        for each in reached:  # It grows as more are found.
            reached += (v for v in carried if v in updates[each].free and v not in reached)
        needed = [each for each in carried if each in reached]
        fold = Fold.of(axes, needed, [firsts[v] for v in needed], [updates[v] for v in needed])
        return Pick.make(variable.type, (fold,), needed.index(variable))

    return list(map(result, carried))
