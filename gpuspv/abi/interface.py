"""What callers see of a source, as JSON data. An edit to a body leaves it unchanged."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, NotRequired, TypedDict

from gpuspv.abi.cnames import c_name_part
from gpuspv.abi.signature import Argument, Layout, Signature

RENAME_NOTE = "rename one of them, or put them in separate libraries"


class KernelInterface(TypedDict):
    c_name: str  # without the library's prefix
    signature: Any  # a `Signature`, whose tuples JSON turns into lists
    argument_names: list[str]  # as in the source; empty for an argument that has none
    defaults: NotRequired[list[float]]  # of its last arguments


class ModuleInterface(TypedDict):
    name: str
    key: str
    kernels: list[KernelInterface]


class Interface(TypedDict):
    source: str
    path: NotRequired[str]  # its stem, after the folders that tell it from its namesakes
    modules: list[ModuleInterface]
    functions: list[dict[str, Any]]  # the public host functions


class PublicFunction(NamedTuple):
    c_name: str  # without the library's prefix
    symbol: str
    source: str


def signature_of(kernel: KernelInterface) -> Signature:
    name, arguments, block, dynamic_shared_memory = kernel["signature"]
    restored = tuple(_argument(*argument) for argument in arguments)
    return Signature(name, restored, block and tuple(block), dynamic_shared_memory)


def public_functions(interface: Interface) -> Iterator[PublicFunction]:
    """Yield the dispatch functions in order, then the host functions."""
    source = interface["source"]
    for module in interface["modules"]:
        for kernel in module["kernels"]:
            symbol = f"@{module['name']}::@{signature_of(kernel).name}"
            yield PublicFunction(kernel["c_name"], symbol, source)
    for function in interface["functions"]:
        yield PublicFunction(c_name_part(function["name"]), f"@{function['name']}", source)


def clashes(functions: Iterable[PublicFunction]) -> Iterator[tuple[int, str]]:
    """Yield the position of each function whose C name is already taken, with a message."""
    owners: dict[str, PublicFunction] = {}
    for position, function in enumerate(functions):
        first = owners.setdefault(function.c_name, function)
        if first is not function:
            both = f"{first.symbol} in {first.source} and {function.symbol} in {function.source}"
            yield position, f"{both} would both be the C function <library>_{function.c_name}"


def type_text(argument: Argument) -> str:
    """Return an argument's type, spelt as in MLIR."""
    if argument.spelling:
        return argument.spelling
    element = argument.scalar
    if argument.is_complex:
        element = f"complex<{element}>"
    elif argument.vector:
        element = f"vector<{'x'.join(map(str, argument.vector))}x{element}>"
    layout = argument.memref
    if layout is None:
        return element
    parts = ["x".join([*map(_extent_text, layout.sizes), element])]
    if layout.strides is not None:
        offset = "" if layout.offset == 0 else f", offset: {_extent_text(layout.offset)}"
        parts.append(f"strided<[{', '.join(map(_extent_text, layout.strides))}]{offset}>")
    if layout.space == "workgroup":
        parts.append("#gpu.address_space<workgroup>")
    return f"memref<{', '.join(parts)}>"


def _extent_text(extent: int | None) -> str:
    return "?" if extent is None else str(extent)


def _argument(scalar: str, vector: Any, memref: Any, binding: Any, *rest: Any) -> Argument:
    if memref is not None:
        sizes, strides, offset, space = memref
        memref = Layout(tuple(sizes), None if strides is None else tuple(strides), offset, space)
    return Argument(scalar, tuple(vector), memref, binding and tuple(binding), *rest)
