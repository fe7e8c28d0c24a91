"""What the templates and the Python runner are told of a file's host code.

It is all JSON data, but for the pieces of the weights.
"""

from __future__ import annotations

import builtins
from typing import Literal, NotRequired, TypedDict

from gpuspv.host.tree import Declarator, Items, Line, Statement, Type

TypeClass = Literal["value", "memref", "unranked", "context", "token"]


class Parameter(TypedDict):
    type: Type
    name: str


class Described(TypedDict):
    """An argument or a result, for a caller that is not C."""

    kind: TypeClass
    scalar: str
    unsigned: bool
    complex: bool
    """Whether its vector of two is a complex number."""
    vector: tuple[int, ...]
    sizes: tuple[int | None, ...]
    strides: tuple[int | None, ...] | None
    offset: int | None


class PublicSignature(TypedDict):
    name: str
    type: str
    arguments: list[Described]
    argument_names: list[str]  # as in the source; empty for an argument that has none
    results: list[Described]
    parameters: list[Parameter]
    device_parameters: list[Parameter]
    """Those of the form that takes and returns device buffers."""


class Translated(TypedDict):
    """The C function that holds a `func.func`'s ops."""

    name: str
    type: str
    c_name: str
    parameters: list[Parameter]
    lines: list[Line]
    unoptimized: bool


class Entry(TypedDict):
    """The C function between a public function's parameters and its translation."""

    c_name: str
    lines: list[Line]


class Global(TypedDict):
    name: str
    c_name: str
    data_name: str
    splat_name: str
    bytes: int
    alignment: int
    constant: bool
    data: NotRequired[str]
    """The first contents in hexadecimal; empty if they are zeros or a `splat`."""
    offset: NotRequired[int]
    """In place of `data`: where the first contents lie in the program's weights."""
    splat: str
    """The one element that fills a large global, in hexadecimal."""
    is_static: bool
    """False for a large constant of one value, which the runtime makes where it is needed."""


class Weights(TypedDict):
    """The first contents of the globals, where those are large."""

    bytes: int
    alignment: int
    digest: str
    pieces: NotRequired[list[builtins.bytes]]
    """The bytes themselves, unless they have been taken for a file of their own."""


class PlainFunction(TypedDict):
    """What MLIR calls in place of an external function that lacks `llvm.emit_c_interface`."""

    name: str
    types: Items
    operands: Items


class External(TypedDict):
    c_name: str
    returns: Type
    parameters: list[Declarator]
    fills_record: bool
    """Whether its results go to a struct that its first parameter points at."""
    helper: Statement | None
    """The statement that defines it, if it is one of the helpers that `gpuspv run` supplies."""
    plain: PlainFunction | None


class RalKey(TypedDict):
    c_name: str
    key: str


class HostProgram(TypedDict):
    functions: list[Translated]
    entries: list[Entry]
    """One for each public function, as are the next."""
    device_entries: list[Entry]
    called: list[str]
    """The C names of the functions that need a declaration, because another calls them."""
    globals: list[Global]
    weights: Weights | None
    externals: list[External]
    keys: list[RalKey]
    needs_context: bool
