"""Bounds checks: an access outside its memref is skipped, and recorded as a fault.

    call @gpuspv.check(%i < %size, %i, %size)
    %x = scf.if (%i < %size) { memref.load %m[%i] } else { poison }

A view may hang over the edge of the memory that it looks into, so long as no access does.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import and_
from typing import NamedTuple, cast

from xdsl.dialects.builtin import MemRefType, StringAttr, SymbolRefAttr, UnitAttr
from xdsl.ir import Region, SSAValue

from gpuspv.mlir.analysis.kernels import FAULTS
from gpuspv.mlir.builder import Builder, Value
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.attributes import MmaMatrixType
from gpuspv.mlir.ir.op import Op
from gpuspv.passes.dead_code import remove_dead_code
from gpuspv.passes.expand.builder import Expander, Index, add, dot, functions_in, multiply
from gpuspv.passes.expand.views import strided
from gpuspv.passes.faults.inlining import inline_calls_with_views
from gpuspv.passes.faults.messages import MESSAGE
from gpuspv.passes.faults.origins import Origin, Origins, is_memref
from gpuspv.passes.faults.proofs import Prover
from gpuspv.passes.faults.reports import CHECK, CHECKED
from gpuspv.passes.faults.views import element_bytes, limits, span

PROVED = "gpuspv.in_bounds"
"""Marks an access that the pass which made it knows to be in bounds."""

_CHECK = SymbolRefAttr(CHECK)
_ACCESSES = {
    **dict.fromkeys(("memref.load", "memref.store"), "memref"),
    **dict.fromkeys(("memref.atomic_rmw", "memref.generic_atomic_rmw"), "memref"),
    **dict.fromkeys(("vector.load", "vector.store"), "base"),
    **dict.fromkeys(("gpu.subgroup_mma_load_matrix", "gpu.subgroup_mma_store_matrix"), "memref"),
}
"""With the name of each one's memref among its operands."""


class _Test(NamedTuple):
    """That `number` is at least 0 and below `size`."""

    number: Index
    size: Index
    problem: str


def check_bounds(module: Op, _: bool) -> None:
    if any(CHECKED in op.attributes or FAULTS in op.attributes for op in functions_in(module)):
        return  # This is IR that was printed after this pass or a later one.
    inline_calls_with_views(module)
    prover = Prover(module)
    is_used = False
    for function in functions_in(module):
        if sum(_check_scope(prover, *scope) for scope in _scopes(function)):
            function.attributes[CHECKED], is_used = UnitAttr(), True
    if is_used:
        signature = types.function_type([types.I1, types.INDEX, types.INDEX], [])
        Builder(module, module.body.block).op(
            "func.func",
            sym_name=StringAttr(CHECK),
            sym_visibility=StringAttr("private"),
            function_type=signature,
            regions=[Region()],
        )
    remove_dead_code(module)  # What the proved checks would have used.


def _scopes(owner: Op) -> list[tuple[Op, list[Op]]]:
    """Return a function and its ops, and the same for each region in it that captures nothing."""
    ops = owner.nested()
    inner = [scope for op in ops[1:] if _is_reduction(op) for scope in _scopes(op)]
    isolated = {op for _, inside in inner for op in inside[1:]}
    return [(owner, [op for op in ops if op not in isolated]), *dict(inner).items()]


def _is_reduction(op: Op) -> bool:
    return op.name == "gpu.all_reduce" and bool(op.body.blocks)


def _check_scope(prover: Prover, owner: Op, ops: list[Op]) -> bool:
    """Return whether anything needed a check."""
    b = Expander(owner)
    # Every proof comes first, while the function is as the analysis knows it.
    origins = Origins(ops, prover.flow)
    checks = [(op, list(_unproved(b, prover, origins, op))) for op in ops]
    loops = [op for op in ops if op.name == "scf.for" and not prover.is_positive(op.inputs[2])]
    for op, tests in reversed(checks):  # A later test may use an earlier load's result.
        if tests:
            b.move_to(op)
            (_guard if op.name in (*_ACCESSES, "memref.copy") else _assert)(b, op, tests)
    for loop in loops:
        _check_step(b, loop)
    return bool(loops) or any(tests for _, tests in checks)


def _unproved(b: Expander, prover: Prover, origins: Origins, op: Op) -> Iterator[_Test]:
    if PROVED in op.attributes or not (memrefs := list(filter(is_memref, op.inputs))):
        return
    b.move_to(op)
    if op.name in _ACCESSES:
        tests = _of_access(b, origins, op)
    elif op.name == "memref.copy":
        tests = _of_copy(b, origins, *memrefs)
    elif op.regions or op.row.terminator or op.name in ("func.call", "arith.select"):
        # Where nothing later says what a view came from, all of it must be in bounds.
        leaves = op.name in ("func.call", "func.return")
        handed = (memref for memref in memrefs if leaves or memref in origins.untraced)
        tests = (test for memref in handed for test in _of_whole_view(b, origins, memref))
    else:
        return
    yield from (test for test in tests if not prover.is_below(test.number, test.size, op))


def _of_access(b: Expander, origins: Origins, op: Op) -> Iterator[_Test]:
    (memref,), indices = op.group(_ACCESSES[op.name]), b.indices(op.group("indices"))
    sizes = _sizes(b, memref)
    for dimension, (index, size) in enumerate(zip(indices, sizes, strict=True)):
        where = f" in dimension {dimension}" * (len(sizes) > 1)
        yield _Test(index, size, f"index {{index}} is out of bounds{where}: the size is {{size}}")
    origin, is_wide = origins.of(b, memref), not op.name.startswith("memref.")
    if origin is None and not is_wide:
        return
    layout = strided(b, memref)
    first = last = dot(indices, layout.strides, layout.offset)
    if is_wide:
        last = add(first, _reach(op, memref, layout.strides))
        start, count = span(b, layout)
        problem = "it reaches element {index} of a memref that spans {size}"
        yield _Test(add(last, multiply(start, -1)), count, problem)
    if origin is not None:
        yield from _inside(b, origin, memref, [first, last] if is_wide else [first])


def _sizes(b: Expander, memref: SSAValue) -> Sequence[Index]:
    if getattr(memref.owner, "name", "") == "memref.reinterpret_cast":
        return strided(b, memref).sizes
    dimensions = range(len(types.shape_of(memref.type)))
    return b.indices(b.value("memref.dim", memref, dimension) for dimension in dimensions)


def _reach(op: Op, memref: SSAValue, strides: Sequence[Index]) -> Index:
    """Return how many elements lie between the first and the last of a vector or a matrix."""
    type = (op.results or op.inputs)[0].type
    element = types.element_of(memref.type)
    if op.name.startswith("vector."):
        shape = () if types.shape_of(element) else types.shape_of(type)
        return dot((size - 1 for size in reversed(shape)), reversed(strides or [1]))
    rows, columns = cast(MmaMatrixType, type).shape[:: -1 if op.get("transpose") else 1]
    count = (rows - 1) * (op.integer("leadDimension") or 0) + columns
    return (count * types.byte_size(types.element_of(type)) - 1) // element_bytes(memref)


def _of_copy(b: Expander, origins: Origins, source: SSAValue, target: SSAValue) -> Iterator[_Test]:
    if isinstance(source.type, MemRefType) and isinstance(target.type, MemRefType):
        problem = "it copies {index} elements along a dimension whose target has fewer than {size}"
        for copied, room in zip(_sizes(b, source), _sizes(b, target), strict=True):
            yield _Test(copied, add(room, 1), problem)
    for memref in (source, target):
        yield from _of_whole_view(b, origins, memref)


def _of_whole_view(b: Expander, origins: Origins, memref: SSAValue) -> Iterator[_Test]:
    owner = memref.owner
    if not isinstance(memref.type, MemRefType):
        if isinstance(owner, Op) and owner.name == "memref.cast":
            yield from _of_whole_view(b, origins, owner.inputs[0])
    elif (origin := origins.of(b, memref)) is not None:
        start, count = span(b, strided(b, memref))
        is_empty = b.wrap(count).eq(0)
        for test in _inside(b, origin, memref, [start, add(start, add(count, -1))]):
            index, size = is_empty.select(0, test.number), is_empty.select(1, test.size)
            yield _Test(b.index(index), b.index(size), test.problem)


def _inside(
    b: Expander, origin: Origin, view: SSAValue, positions: Sequence[Index]
) -> Iterator[_Test]:
    """Test that elements of a view lie in the memory that it came from."""
    start, count = limits(b, origin)
    size, root_size = element_bytes(view), element_bytes(origin.root)
    unit = "element"
    if origin.shift != 0 or size != root_size:
        unit, start, count = "byte", multiply(start, root_size), multiply(count, root_size)
        first, last = (
            add(origin.shift, multiply(each, size)) for each in (positions[0], positions[-1])
        )
        positions = [first, add(last, size - 1)]
    problem = f"a view reaches {unit} {{index}} of memory that has {{size}}"
    for position in positions:
        yield _Test(add(position, multiply(start, -1)), count, problem)


def _conditions(b: Expander, tests: Sequence[_Test]) -> list[Value]:
    return [b.wrap(test.number).ult(test.size) for test in tests]


def _check(b: Expander, tests: Sequence[_Test], conditions: Sequence[Value]) -> Value:
    """Return whether all the conditions hold. The first that does not is the thread's fault."""
    for (index, size, problem), holds in zip(tests, conditions, strict=True):
        message = {MESSAGE: StringAttr(f"'{b.place.written_name}': {problem}")}
        b.op("func.call", [holds, index, size], type=[], callee=_CHECK, attributes=message)
    return reduce(and_, conditions)


def _guard(b: Expander, op: Op, tests: Sequence[_Test]) -> None:
    b.guard(op, _check(b, tests, _conditions(b, tests)))


def _check_step(b: Expander, loop: Op) -> None:
    """The proofs rely on a counter that goes up, so a loop with any other step is skipped."""
    b.move_to(loop)
    start, stop, step = b.values(loop.inputs[:3])
    is_unsigned = loop.get("unsignedCmp") is not None
    is_stuck = step.eq(0) if is_unsigned else step.le(0)
    test = _Test(step.cast("index_cast", types.INDEX), 0, "the step {index} is not positive")
    runs = start.ult(stop) if is_unsigned else start.lt(stop)
    _check(b, [test], [~(is_stuck & runs)])
    loop.operands[1] = is_stuck.select(start, stop).ssa


def _assert(b: Expander, op: Op, tests: Sequence[_Test]) -> None:
    """Stop the thread, since the op hands on a view that later checks would trust."""
    holds = _check(b, tests, _conditions(b, tests))
    b.op("cf.assert", holds, msg=StringAttr("a view is out of bounds"))
