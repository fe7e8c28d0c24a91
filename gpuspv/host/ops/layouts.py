"""The sizes and strides of memrefs, and the ops that change only those."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any, Literal, cast

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import SSAValue

from gpuspv.host.expressions import INT64, address, array, dot, multiply, number, runtime
from gpuspv.host.function import HostFunction, rule
from gpuspv.host.host_types import HostType, UntranslatableError
from gpuspv.host.tree import Binary, Element, Expression, Member, Select
from gpuspv.mlir.dialects.memref_views import kept_dimensions, reassociation
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.affine import dimensions_of
from gpuspv.mlir.ir.op import Op


def sizes(function: HostFunction, memref: SSAValue) -> list[Expression]:
    return _known(function.type_of(memref).layout.sizes, "size", function[memref])


def strides(function: HostFunction, memref: SSAValue) -> list[Expression]:
    return _known(_static_layout(memref)[0], "stride", function[memref])


def offset(function: HostFunction, memref: SSAValue) -> Expression:
    static = _static_layout(memref)[1]
    return Member(function[memref], "offset") if static is None else static


def _static_layout(memref: SSAValue) -> tuple[types.Sizes, int | None]:
    return types.strides_of(cast("MemRefType[Any]", memref.type)) or ((), 0)


def _known(
    extents: types.Sizes, form: Literal["size", "stride"], memref: Expression
) -> list[Expression]:
    return [
        Element(memref, dimension, form) if extent is None else number(extent)
        for dimension, extent in enumerate(extents)
    ]


def _picked(extents: Sequence[Expression], dimensions: Sequence[int]) -> list[Expression]:
    return [extents[dimension] for dimension in dimensions]


def unattached(shape: HostType, dynamic: Sequence[Expression]) -> Expression:
    """Return a memref that has no memory yet. `dynamic` gives each `?` in its type."""
    layout, given = shape.layout, iter(dynamic)
    if len(dynamic) < layout.dynamic_count:
        raise UntranslatableError("host code cannot allocate a memref with a `?` stride or offset")

    def filled(extents: Sequence[int | None]) -> list[Expression]:
        return [next(given) if extent is None else number(extent) for extent in extents]

    extents = array(INT64, filled(layout.sizes))
    dense = runtime("dense", shape.argument.element_bytes, shape.rank, extents)
    if layout.strides is None:
        return dense
    steps = array(INT64, filled(layout.strides))
    return runtime("strided", dense, *filled([layout.offset]), shape.rank, extents, steps)


def _relayout(
    function: HostFunction,
    op: Op,
    start: Expression,
    extents: Sequence[Expression],
    steps: Sequence[Expression],
) -> None:
    """Define the op's result on its first operand's memory."""
    result = op.results[0]
    # Dimensions of size one may have any stride, so prefer those that the type states.
    stated = _static_layout(result)[0]
    steps = [step if fixed is None else fixed for step, fixed in zip(steps, stated, strict=True)]
    layout = start, len(extents), array(INT64, extents), array(INT64, steps)
    function.define(result, runtime("strided", function[op.inputs[0]], *layout))


@rule("memref.cast", "memref.memory_space_cast", "memref.assume_alignment")
def _cast(function: HostFunction, op: Op) -> None:
    for result in op.results:
        function.type_of(result)
        function.bind(result, function.parts(op.inputs[0]))


@rule("memref.dim")
def _dim(function: HostFunction, op: Op) -> None:
    memref, dimension = op.inputs
    function.define(op.results[0], runtime("dim", address(function[memref]), function[dimension]))


@rule("memref.rank")
def _rank(function: HostFunction, op: Op) -> None:
    function.define(op.results[0], Member(function[op.inputs[0]], "rank"))


@rule("memref.extract_aligned_pointer_as_index")
def _pointer(function: HostFunction, op: Op) -> None:
    function.define(op.results[0], runtime("address", address(function[op.inputs[0]])))


@rule("memref.extract_strided_metadata")
def _metadata(function: HostFunction, op: Op) -> None:
    (source,) = op.inputs
    _relayout(function, op, 0, [], [])
    values = [offset(function, source), *sizes(function, source), *strides(function, source)]
    for result, value in zip(op.results[1:], values, strict=True):
        function.define(result, value)


@rule("memref.view")
def _view(function: HostFunction, op: Op) -> None:
    (source, shift, *dynamic), (result,) = op.inputs, op.results
    function.define(result, unattached(function.type_of(result), function.parts(*dynamic)))
    function.check(
        "view_memref", address(function[result]), address(function[source]), function[shift]
    )


def _offsets_sizes_strides(function: HostFunction, op: Op) -> list[list[Expression]]:
    names = ("static_offsets", "static_sizes", "static_strides")
    return [function.mixed(op, *entry) for entry in zip(names, op.segments()[1:], strict=True)]


@rule("memref.reinterpret_cast")
def _reinterpret(function: HostFunction, op: Op) -> None:
    (start,), extents, steps = _offsets_sizes_strides(function, op)
    _relayout(function, op, start, extents, steps)


@rule("memref.subview")
def _subview(function: HostFunction, op: Op) -> None:
    source = op.inputs[0]
    starts, extents, steps = _offsets_sizes_strides(function, op)
    outer = strides(function, source)
    kept = kept_dimensions(op)
    start = dot(starts, outer, offset(function, source))
    kept_steps = [multiply(steps[dimension], outer[dimension]) for dimension in kept]
    _relayout(function, op, start, _picked(extents, kept), kept_steps)


@rule("memref.transpose")
def _transpose(function: HostFunction, op: Op) -> None:
    source = op.inputs[0]
    order = cast(list[int], dimensions_of(op.affine_map("permutation")))
    extents, steps = sizes(function, source), strides(function, source)
    start = offset(function, source)
    _relayout(function, op, start, _picked(extents, order), _picked(steps, order))


@rule("memref.expand_shape")
def _expand(function: HostFunction, op: Op) -> None:
    source, *dynamic = op.inputs
    extents = function.mixed(op, "static_output_shape", dynamic)
    steps: list[Expression] = [1] * len(extents)
    for group, step in zip(reassociation(op), strides(function, source), strict=True):
        for dimension in reversed(group):
            steps[dimension] = step
            step = multiply(step, extents[dimension])
    _relayout(function, op, offset(function, source), extents, steps)


@rule("memref.collapse_shape")
def _collapse(function: HostFunction, op: Op) -> None:
    source = op.inputs[0]
    extents, steps = sizes(function, source), strides(function, source)

    def innermost_stride(group: list[int]) -> Expression:
        """That of the last dimension that has more than one element."""
        stride = steps[group[0]]
        for dimension in group[1:]:
            extent = extents[dimension]
            if not isinstance(extent, int):
                stride = Select(Binary(extent, 1, "equal"), stride, steps[dimension])
            elif extent != 1:
                stride = steps[dimension]
        return stride

    groups = reassociation(op)
    joined = [reduce(multiply, _picked(extents, group)) for group in groups]
    _relayout(
        function,
        op,
        offset(function, source),
        joined,
        [innermost_stride(group) for group in groups],
    )
