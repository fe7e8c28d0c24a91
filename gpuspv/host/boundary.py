"""A public function as C sees it: its parameters, and the code between them and its body."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import prod
from typing import Any, NamedTuple

from gpuspv.abi.host import MAX_RANK
from gpuspv.host import layouts, scalars
from gpuspv.host.code import CALL, INT64, Body, Tree, address, listed
from gpuspv.host.shapes import MEMREF, Shape, UnsupportedError, shape_of
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.spelling import spell


class _Parameter(NamedTuple):
    type: Tree
    name: str


def signature(function: Op) -> dict[str, Any]:
    """Return what the header and `gpuspv.load` need. No edit to the body changes it."""
    try:
        arguments, results = _shapes(function)
    except UnsupportedError:
        arguments, results = [], []
    parameters: list[_Parameter] = []
    for position, shape in enumerate(arguments):
        parameters += _inputs(shape, f"arg{position}")
    for position, shape in enumerate(results):
        parameters += _outputs(shape, f"result{position}")
    return {
        "name": function.string("sym_name"),
        "type": spell(function.function_type),
        "arguments": [_as_data(shape) for shape in arguments],
        "results": [_as_data(shape) for shape in results],
        "parameters": [parameter._asdict() for parameter in parameters],
    }


def _shapes(function: Op) -> tuple[list[Shape], list[Shape]]:
    """The context and tokens need no parameter."""
    type = function.function_type
    arguments, results = (map(shape_of, side.data) for side in (type.inputs, type.outputs))
    return [each for each in arguments if each.scalar], [each for each in results if each.scalar]


def _as_data(shape: Shape) -> dict[str, Any]:
    return {
        "kind": shape.kind,
        "scalar": shape.scalar,
        "unsigned": shape.unsigned,
        "vector": shape.vector,
        "sizes": shape.layout.sizes,
        "strides": shape.layout.strides,
        "offset": shape.layout.offset,
    }


def _public_type(shape: Shape) -> Tree:
    """Return the type that callers see of a scalar, of a lane, or of a memref's elements."""
    as_bits = shape.unsigned or (shape.is_memref and shape.scalar in scalars.HALVES)
    return scalars.bits_type(shape.scalar) if as_bits else scalars.value_type(shape.scalar)


def _extents(shape: Shape, name: str) -> Iterator[tuple[str, list[Any]]]:
    """Yield a parameter's name for each `?`, with the form that reads it from a memref."""
    layout = shape.layout
    for form, extents in (("size", layout.sizes), ("stride", layout.strides or ())):
        for dimension, extent in enumerate(extents):
            if extent is None:
                yield f"{name}_{form}{dimension}", [form, dimension]
    if layout.offset is None:
        yield f"{name}_offset", ["offset"]


def _inputs(shape: Shape, name: str) -> Iterator[_Parameter]:
    type = _public_type(shape)
    if shape.kind == "value":
        yield _Parameter(["pointer", ["constant", type]] if shape.vector else type, name)
        return
    yield _Parameter(["pointer", type], name)
    if shape.kind == "unranked":
        yield _Parameter(INT64, f"{name}_rank")
        yield _Parameter(["pointer", ["constant", INT64]], f"{name}_sizes")
    yield from (_Parameter(INT64, extent) for extent, _ in _extents(shape, name))


def _outputs(shape: Shape, name: str) -> Iterator[_Parameter]:
    if shape.kind == "value":
        yield _Parameter(["pointer", _public_type(shape)], name)
        return
    yield _Parameter(["pointer", ["pointer", _public_type(shape)]], name)
    extents = [extent for extent, _ in _extents(shape, name)]
    if shape.kind == "unranked":
        extents = [f"{name}_rank", f"{name}_sizes"]
    yield from (_Parameter(["pointer", INT64], extent) for extent in extents)


def entry(function: Op, callee: str) -> list[tuple[int, Tree]]:
    """Return the statements that take the parameters, call `callee` and hand out its results."""
    arguments, results = _shapes(function)
    body = Body()
    for position, shape in enumerate(results):
        for _, name in _outputs(shape, f"result{position}"):
            _require_pointer(body, name)
    operands = _take_arguments(body, arguments)
    returned = [
        [body.let(type, ["nothing"] if type == MEMREF else 0, "result") for type in shape.parts]
        for shape in results
    ]
    addresses = [address(part) for parts in returned for part in parts]
    body.emit("try", ["call", callee, listed([CALL, *operands, *addresses])])
    for position, (shape, parts) in enumerate(zip(results, returned, strict=True)):
        _give_result(body, shape, f"result{position}", parts)
    body.emit("return", ["ok"])
    return body.finish([])


def _require_pointer(body: Body, name: str) -> None:
    body.require(name, f"the parameter {name} is null", "argument_error")


def _take_arguments(body: Body, arguments: Sequence[Shape]) -> list[Tree]:
    operands: list[Tree] = []
    memrefs: list[Tree] = []
    pointers: list[Tree] = []
    for position, shape in enumerate(arguments):
        name = f"arg{position}"
        if shape.is_memref:
            operands.append(body.let(MEMREF, _layout(body, shape, name), name))
            memrefs.append(address(operands[-1]))
            pointers.append(name)
        elif shape.vector:
            _require_pointer(body, name)
            for lane in range(prod(shape.vector)):
                operands.append(scalars.normalised(["item", name, lane], shape.scalar))
        else:
            operands.append(scalars.normalised(name, shape.scalar))
    if memrefs:
        arrays = ["mutable_array", ["pointer", MEMREF], listed(memrefs)]
        body.check("borrow", len(memrefs), arrays, ["mutable_array", ["opaque"], listed(pointers)])
    return operands


def _layout(body: Body, shape: Shape, name: str) -> Tree:
    if shape.kind == "memref":
        return layouts.unattached(shape, [extent for extent, _ in _extents(shape, name)])
    rank, sizes = f"{name}_rank", f"{name}_sizes"
    message = f"{name} needs a rank from 0 to {MAX_RANK}, and that many sizes"
    body.require(["is_shape", rank, sizes], message, "argument_error")
    return ["dense", shape.argument.element_bytes, rank, sizes]


def _give_result(body: Body, shape: Shape, name: str, parts: Sequence[str]) -> None:
    if shape.kind == "value":
        for lane, part in enumerate(parts):
            value = scalars.unsigned(part, shape.scalar) if shape.unsigned else part
            body.assign(["item", name, lane] if shape.vector else ["pointee", name], value)
        return
    (memref,) = parts
    if shape.kind == "unranked":
        memref = _packed(body, shape, name, memref)
    block = body.declare("declare_pointer", hint="block")
    body.check("give", address(memref), address(block))
    body.assign(["pointee", name], block)
    for extent, (form, *dimension) in _extents(shape, name):
        body.assign(["pointee", extent], [form, memref, *dimension])


def _packed(body: Body, shape: Shape, name: str, memref: str) -> str:
    """An unranked result has no strides, so the caller gets a row-major copy."""
    layout = shape.argument.element_bytes, ["rank", memref], ["sizes", memref]
    packed = body.let(MEMREF, ["dense", *layout], "packed")
    body.check("allocate", address(packed), ["heap"], 0)
    body.check("copy_memref", address(packed), address(memref))
    body.assign(["pointee", f"{name}_rank"], ["rank", memref])
    body.emit("copy_sizes", f"{name}_sizes", memref)
    return packed
