"""Functions without a body, under MLIR's C interface, and the test helpers among them."""

from __future__ import annotations

import re
from collections.abc import Sequence

from gpuspv.abi.cnames import identifier
from gpuspv.abi.host import external_name
from gpuspv.abi.signature import scalar_bytes
from gpuspv.host import scalars
from gpuspv.host.data import External, PlainFunction
from gpuspv.host.expressions import INT64, OPAQUE, listed, runtime
from gpuspv.host.host_types import HostType, UntranslatableError, host_type
from gpuspv.host.tree import (
    Declarator,
    Descriptor,
    Element,
    Expression,
    Member,
    Named,
    Simple,
    Statement,
    Token,
    Type,
    Unary,
)
from gpuspv.mlir.ir.op import Op


def foreign_type(type_: HostType) -> Type:
    """Return the C type of a result."""
    if type_.kind == "memref":
        return Descriptor(type_.rank)
    return Named("unranked") if type_.is_memref else scalars.value_type(type_.scalar)


def descriptor_fields(descriptor: Expression, rank: int) -> list[Expression]:
    """Return the two pointers, the offset, the sizes and the strides."""
    extents = [Element(descriptor, position, "extent") for position in range(1 + 2 * rank)]
    return [Member(descriptor, "allocated"), Member(descriptor, "aligned"), *extents]


def describe(function: Op) -> External:
    name = function.string("sym_name") or ""
    arguments = [host_type(type) for type in function.function_type.inputs.data]
    results = [host_type(type) for type in function.function_type.outputs.data]
    passable = all(map(_is_data, results)) and all(
        _is_data(type_) or type_.kind == "context" for type_ in arguments
    )
    if not passable:
        raise UntranslatableError(f"external function '{name}' can pass only scalars and memrefs")
    fills_record = len(results) > 1 or any(type_.is_memref for type_ in results)
    parameters = [Declarator(OPAQUE, "results", "parameter")] if fills_record else []
    for parameter, type_ in _named(arguments):
        type = scalars.value_type(type_.scalar) if type_.kind == "value" else OPAQUE
        parameters.append(Declarator(type, parameter, "parameter"))
    returns = foreign_type(results[0]) if results and not fills_record else Named("void")
    helper = _helper(name, arguments, results)
    # LLVM does not return a struct as C does.
    is_plain = not (helper or fills_record or "llvm.emit_c_interface" in function.attributes)
    plain = _plain(name, arguments) if is_plain and name == identifier(name) else None
    return {
        "c_name": external_name(name),
        "returns": returns,
        "parameters": parameters,
        "fills_record": fills_record,
        "helper": helper,
        "plain": plain,
    }


def _named(arguments: Sequence[HostType]) -> list[tuple[str, HostType]]:
    return [(f"arg{position}", type_) for position, type_ in enumerate(arguments)]


def _plain(name: str, arguments: Sequence[HostType]) -> PlainFunction:
    """MLIR's default convention passes each field of a descriptor by value."""
    types: list[Type] = []
    operands: list[Expression] = []
    for parameter, type_ in _named(arguments):
        if type_.kind == "memref":
            types += [OPAQUE, OPAQUE, *[INT64] * (1 + 2 * type_.rank)]
            operands += descriptor_fields(Unary(parameter, "as_descriptor"), type_.rank)
        elif type_.kind == "unranked":
            types += [INT64, OPAQUE]
            unranked = Unary(parameter, "as_unranked")
            operands += [Member(unranked, "rank"), Member(unranked, "ranked")]
        else:
            types.append(OPAQUE if type_.kind == "context" else foreign_type(type_))
            operands.append(parameter)
    return {"name": name, "types": listed(types or [Named("void")]), "operands": listed(operands)}


def _is_data(type_: HostType) -> bool:
    return type_.is_memref or (type_.kind == "value" and not type_.vector)


# A helper's name, the kinds of its arguments and results, and its form. Projects declare one
# name with different ranks and element types, so each is defined for the types declared.
# The kinds are m for a memref, i for an integer and f for a float.
_HELPERS = (
    (r"printMemrefShape\w+", "m", "", "print_shape_line"),
    (r"printMemref\w+", "m", "", "print_array"),
    (r"fillResource\dDRandom\w+", "mffi", "", "fill_random"),
    (r"fill(Resource|\w+Buffer)\w*", "mf", "", "fill_floats"),
    (r"fill(Resource|\w+Buffer)\w*", "mi", "", "fill_integers"),
    (r"printAllclose\w+", "mm", "", "print_allclose"),
    (r"allclose\w+", "mm", "i", "allclose"),
    (r"verifyMemRef\w+", "mm", "i", "verify"),
    (r"mgpuMemGetDeviceMemRef\w+", "m", "m", "same_memref"),
    (r"printB?F\d\d", "f", "", "print_one_float"),
    ("printI64", "i", "", "print_one_signed"),
    ("printU64", "i", "", "print_one_unsigned"),
    ("printFlops", "f", "", "print_flops"),
    ("printOpen", "", "", "print_open"),
    ("printClose", "", "", "print_close"),
    ("printComma", "", "", "print_comma"),
    ("printNewline", "", "", "print_newline"),
    ("nanoTime", "", "i", "nanoseconds"),
    ("rtclock", "", "f", "seconds"),
)


def _helper(
    name: str, arguments: Sequence[HostType], results: Sequence[HostType]
) -> Statement | None:
    form = _helper_form(name, _kinds(arguments), _kinds(results))
    if form == "same_memref":
        same = arguments[0].kind == "memref" and arguments[0] == results[0]
        return Simple(runtime(form, foreign_type(results[0])), "do") if same else None
    if form is None:
        return None
    operands = [_helper_operand(type_, parameter) for parameter, type_ in _named(arguments)]
    return Simple(runtime(form, *operands), "return" if results else "do")


def _helper_form(name: str, argument_kinds: str, result_kinds: str) -> str | None:
    for pattern, takes, gives, form in _HELPERS:
        if (takes, gives) == (argument_kinds, result_kinds) and re.fullmatch(pattern, name):
            return form
    return None


def _kinds(types_: Sequence[HostType]) -> str:
    def kind(type_: HostType) -> str:
        if type_.vector or not type_.scalar:
            return "?"
        return "m" if type_.is_memref else "f" if scalars.is_float(type_.scalar) else "i"

    return "".join(map(kind, types_))


def _helper_operand(type_: HostType, parameter: str) -> Expression:
    if not type_.is_memref:
        return parameter
    if scalars.is_float(type_.scalar):
        elements = type_.scalar
    else:
        elements = {"i8": "character", "index": "unsigned"}.get(type_.scalar, "signed")
    rank = type_.rank if type_.kind == "memref" else -1
    kind = Token(elements.upper(), "elements")
    return runtime("array_of", kind, scalar_bytes(type_.scalar), rank, parameter)
