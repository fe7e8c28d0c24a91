"""The sizes and strides of memrefs, and the ops that change only those."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, cast

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import SSAValue

from gpuspv.host.expressions import INT64, NULL, address, array, number, runtime
from gpuspv.host.function import HostFunction, rule
from gpuspv.host.host_types import HostType, UntranslatableError
from gpuspv.host.tree import Element, Expression, Member
from gpuspv.mlir.analysis.vector_lanes import check_type_cast
from gpuspv.mlir.ir import types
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


def unattached(type_: HostType, dynamic: Sequence[Expression]) -> Expression:
    """Return a memref that has no memory yet. `dynamic` gives each `?` in its type."""
    layout, given = type_.layout, iter(dynamic)
    if len(dynamic) < layout.dynamic_count:
        raise UntranslatableError("host code cannot allocate a memref with a `?` stride or offset")

    def filled(extents: Sequence[int | None]) -> list[Expression]:
        return [next(given) if extent is None else number(extent) for extent in extents]

    extents = array(INT64, filled(layout.sizes))
    dense = runtime("dense", type_.argument.element_bytes, type_.rank, extents)
    if layout.strides is None:
        return dense
    steps = array(INT64, filled(layout.strides))
    return runtime("strided", dense, *filled([layout.offset]), type_.rank, extents, steps)


@rule(
    "memref.cast", "memref.memory_space_cast", "memref.assume_alignment", "memref.distinct_objects"
)
def _cast(function: HostFunction, op: Op) -> None:
    function.bind_all(op.results, function.parts(*op.inputs))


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
    base = runtime("strided", function[source], 0, 0, NULL, NULL)
    values = [base, offset(function, source), *sizes(function, source), *strides(function, source)]
    for result, value in zip(op.results, values, strict=True):
        function.define(result, value, optional=True)


@rule("memref.view")
def _view(function: HostFunction, op: Op) -> None:
    (source, shift, *dynamic), (result,) = op.inputs, op.results
    function.define(result, unattached(function.type_of(result), function.parts(*dynamic)))
    function.check(
        "view_memref", address(function[result]), address(function[source]), function[shift]
    )


@rule("vector.type_cast")
def _type_cast(function: HostFunction, op: Op) -> None:
    check_type_cast(op)
    (source,), (result,) = op.inputs, op.results
    function.define(result, unattached(function.type_of(result), []))
    function.check("view_memref", address(function[result]), address(function[source]), 0)


@rule("memref.reinterpret_cast")
def _reinterpret(function: HostFunction, op: Op) -> None:
    (start,), extents, steps = (
        function.mixed(op, f"static_{part}", op.group(part))
        for part in ("offsets", "sizes", "strides")
    )
    layout = start, len(extents), array(INT64, extents), array(INT64, steps)
    function.define(op.results[0], runtime("strided", function[op.inputs[0]], *layout))
