"""A public function as C sees it: its parameters, and the code between them and its body."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import prod

from xdsl.ir import Attribute

from gpuspv.abi.host import COMPLEX_ARGUMENTS, COMPLEX_RESULTS, MAX_RANK
from gpuspv.host import scalars
from gpuspv.host.data import Described, Parameter, PublicSignature
from gpuspv.host.expressions import (
    CALL,
    INT64,
    MEMREF,
    OK,
    OPAQUE,
    ZEROS,
    address,
    const_pointer,
    listed,
    pointee,
    pointer,
    runtime,
)
from gpuspv.host.host_types import HostType, UntranslatableError, host_type
from gpuspv.host.ops import layouts
from gpuspv.host.statements import StatementList
from gpuspv.host.tree import (
    Assignment,
    Call,
    Compound,
    Constant,
    Element,
    Expression,
    Line,
    Member,
    Named,
    Simple,
    Type,
    Variable,
)
from gpuspv.mlir.ir.names import name_of
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.spelling import spell

_BUFFER = pointer(Named("buffer_type"))


def signature(function: Op) -> PublicSignature:
    """Return what the header and `gpuspv.load` need. No edit to the body changes it."""
    try:
        arguments, results = _passed_types(function)
        entry = function.regions[0].blocks[0]
        names = [name_of(value) for value in entry.args if host_type(value.type).scalar]
    except UntranslatableError:
        arguments, results, names = [], [], []

    def parameters(on_device: bool) -> list[Parameter]:
        named: list[tuple[Type, str]] = []
        for position, type in enumerate(arguments):
            named += _inputs(type, f"arg{position}", on_device)
        for position, type in enumerate(results):
            named += _outputs(type, f"result{position}", on_device)
        return [{"type": type, "name": name} for type, name in named]

    return {
        "name": function.string("sym_name") or "",
        "type": spell(function.function_type),
        "arguments": [_described(type) for type in arguments],
        "argument_names": names,
        "results": [_described(type) for type in results],
        "parameters": parameters(on_device=False),
        "device_parameters": parameters(on_device=True),
    }


def _passed_types(function: Op) -> tuple[list[HostType], list[HostType]]:
    """The context and tokens need no parameter."""

    def passed(side: Sequence[Attribute], complex_positions: list[int]) -> list[HostType]:
        found = (
            host_type(type)._replace(is_complex=at in complex_positions)
            for at, type in enumerate(side)
        )
        return [type for type in found if type.scalar]

    type = function.function_type
    arguments = passed(type.inputs.data, function.integers(COMPLEX_ARGUMENTS))
    return arguments, passed(type.outputs.data, function.integers(COMPLEX_RESULTS))


def _described(type: HostType) -> Described:
    return {
        "kind": type.kind,
        "scalar": type.encoding or type.scalar,
        "unsigned": type.unsigned,
        "complex": type.is_complex,
        "vector": type.vector,
        "sizes": type.layout.sizes,
        "strides": type.layout.strides,
        "offset": type.layout.offset,
    }


def _public_scalar(type: HostType) -> Type:
    """Return the type that callers see of a scalar, of a lane, or of a memref's elements."""
    as_bits = type.unsigned or (type.is_memref and type.scalar in scalars.HALVES)
    return scalars.bits_type(type.scalar) if as_bits else scalars.value_type(type.scalar)


def _memory(type: HostType, on_device: bool) -> Type:
    return _BUFFER if on_device else pointer(_public_scalar(type))


def _extents(type: HostType, name: str, memref: Variable = "") -> dict[str, Expression]:
    """Return the parameter for each `?`, with the place in `memref` that it stands for."""
    layout = type.layout
    extents: dict[str, Expression] = {}
    for dimension, size in enumerate(layout.sizes):
        if size is None:
            extents[f"{name}_size{dimension}"] = Element(memref, dimension, "size")
    for dimension, stride in enumerate(layout.strides or ()):
        if stride is None:
            extents[f"{name}_stride{dimension}"] = Element(memref, dimension, "stride")
    if layout.offset is None:
        extents[f"{name}_offset"] = Member(memref, "offset")
    return extents


def _inputs(type: HostType, name: str, on_device: bool) -> Iterator[tuple[Type, str]]:
    if type.kind == "value":
        scalar = _public_scalar(type)
        yield const_pointer(scalar) if type.vector else scalar, name
        return
    yield _memory(type, on_device), name
    if type.kind == "unranked":
        yield INT64, f"{name}_rank"
        yield const_pointer(INT64), f"{name}_sizes"
    yield from ((INT64, extent) for extent in _extents(type, name))


def _outputs(type: HostType, name: str, on_device: bool) -> Iterator[tuple[Type, str]]:
    if type.kind == "value":
        yield pointer(_public_scalar(type)), name
        return
    yield pointer(_memory(type, on_device)), name
    extents = [f"{name}_rank", f"{name}_sizes"] if type.kind == "unranked" else _extents(type, name)
    yield from ((pointer(INT64), extent) for extent in extents)


def entry(function: Op, callee: str, on_device: bool) -> list[Line]:
    """Return the statements that take the parameters, call `callee` and hand out its results.

    With `on_device`, memrefs come and go as device buffers.
    """
    arguments, results = _passed_types(function)
    body = StatementList()
    for position, type in enumerate(results):
        for _, name in _outputs(type, f"result{position}", on_device):
            _require_pointer(body, name)
    operands = _take_arguments(body, arguments, on_device)
    returned = [
        [body.let(part, ZEROS if part == MEMREF else 0, "result") for part in type.parts]
        for type in results
    ]
    addresses = [address(part) for parts in returned for part in parts]
    body.attempt(Call(callee, listed([CALL, *operands, *addresses])))
    for position, (type, parts) in enumerate(zip(results, returned, strict=True)):
        if type.is_memref:
            _give_memref(body, type, f"result{position}", parts[0], on_device)
        else:
            _give_value(body, type, f"result{position}", parts)
    body.emit(Simple(OK, "return"))
    return body.finish([])


def _require_pointer(body: StatementList, name: str) -> None:
    body.require(name, f"the parameter {name} is null", "argument_error")


def _take_arguments(
    body: StatementList, arguments: Sequence[HostType], on_device: bool
) -> list[Expression]:
    operands: list[Expression] = []
    memrefs: list[Expression] = []
    names: list[Variable] = []
    for position, type in enumerate(arguments):
        name = f"arg{position}"
        if type.is_memref:
            operands.append(body.let(MEMREF, _layout(body, type, name), name))
            memrefs.append(address(operands[-1]))
            names.append(name)
        elif type.vector:
            _require_pointer(body, name)
            for lane in range(prod(type.vector)):
                operands.append(scalars.normalised(Element(name, lane), type.scalar))
        else:
            operands.append(scalars.normalised(name, type.scalar))
    if memrefs:
        body.check(
            "borrow_buffers" if on_device else "borrow",
            len(memrefs),
            Compound(pointer(MEMREF), listed(memrefs), "mutable_array"),
            Compound(_BUFFER if on_device else OPAQUE, listed(names), "mutable_array"),
        )
    return operands


def _layout(body: StatementList, type: HostType, name: str) -> Expression:
    if type.kind == "memref":
        return layouts.unattached(type, list(_extents(type, name)))
    rank, sizes = f"{name}_rank", f"{name}_sizes"
    message = f"{name} needs a rank from 0 to {MAX_RANK}, and that many sizes"
    body.require(runtime("is_shape", rank, sizes), message, "argument_error")
    return runtime("dense", type.argument.element_bytes, rank, sizes)


def _give_value(body: StatementList, type: HostType, name: str, lanes: Sequence[Variable]) -> None:
    for position, lane in enumerate(lanes):
        value = scalars.unsigned(lane, type.scalar) if type.unsigned else lane
        body.assign(Element(name, position) if type.vector else pointee(name), value)


def _give_memref(
    body: StatementList, type: HostType, name: str, memref: Variable, on_device: bool
) -> None:
    if type.kind == "unranked":
        memref = _packed(body, type, name, memref)
    if on_device:
        body.check("give_buffer", address(memref), name)
    else:
        block = body.declare(OPAQUE, "block")
        body.check("give", address(memref), address(block))
        body.assign(pointee(name), block)
    for parameter, extent in _extents(type, name, memref).items():
        body.assign(pointee(parameter), extent)


def _packed(body: StatementList, type: HostType, name: str, memref: Variable) -> Variable:
    """An unranked result has no strides, so the caller gets a row-major copy."""
    rank, sizes = Member(memref, "rank"), Member(memref, "sizes")
    packed = body.let(MEMREF, runtime("dense", type.argument.element_bytes, rank, sizes), "packed")
    body.check("allocate", address(packed), Constant("heap"), 0)
    body.check("copy_memref", address(packed), address(memref))
    body.assign(pointee(f"{name}_rank"), rank)
    body.emit(Assignment(f"{name}_sizes", memref, "copy_sizes"))
    return packed
