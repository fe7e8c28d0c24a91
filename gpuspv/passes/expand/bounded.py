"""A kernel's allocation of bounded size, as a view of one that has the largest size."""

from __future__ import annotations

from math import prod
from typing import Any, cast

from xdsl.dialects.builtin import MemRefType

from gpuspv.mlir.analysis.lookup import ancestors
from gpuspv.mlir.analysis.upper_bounds import UpperBounds
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.op import Op
from gpuspv.passes.expand import views
from gpuspv.passes.expand.builder import Expander

_MOST_ELEMENTS = 1 << 20
"""A bound beyond this is that of an integer type, and not one that the program means."""


def allocate_largest(module: Op, allocations: list[Op]) -> None:
    bounds = UpperBounds(module)
    for op, most in [(op, list(map(bounds.of, op.inputs))) for op in allocations]:
        function = next(each for each in ancestors(op) if each.enclosing is module)
        _allocate_most(Expander(function), op, most)


def _allocate_most(b: Expander, op: Op, bounds: list[int]) -> None:
    type, given = cast("MemRefType[Any]", op.results[0].type), iter(bounds)
    stated = types.static(types.shape_of(type))
    largest = [max(next(given), 0) if size is None else size for size in stated]
    if prod(largest) > _MOST_ELEMENTS:
        return
    b.move_to(op)
    whole = types.memref_type(type.element_type, largest, type.layout, type.memory_space)
    memory = b.op(op.name, type=whole, alignment=op.get("alignment"), attributes=op.attributes)
    dynamic = iter(b.indices(op.inputs))
    sizes = [next(dynamic) if size is None else size for size in stated]
    layout = views.Strided(0, sizes, views.row_major(sizes))
    b.replace(op, [views.reinterpret(b, memory.results[0], type, layout)])
