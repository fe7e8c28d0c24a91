"""How a table describes an op. Reading both forms, and checking, follow from its row.

A row's signature names each group of operands and gives its type, then the results' types:

    "memref:Memref indices:index* -> element(Memref)"

A type is a fixed one (`FIXED_TYPES`), a variable, or a function of one (`TYPE_FUNCTIONS`). A
variable is the name of one of the `TYPE_KINDS`, with a digit where a row needs several. A `?` or
`*` makes a group optional or variadic. A `Types` or `Tokens` variable stands for a list of types.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from xdsl.dialects.builtin import (
    IntegerType,
    MemRefType,
    Signedness,
    UnrankedMemRefType,
    VectorType,
)
from xdsl.ir import Attribute, Block, OpTraits, Region
from xdsl.traits import IsTerminator, NoTerminator

from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.attributes import MmaMatrixType
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.types import element_of

if TYPE_CHECKING:
    from gpuspv.mlir.dialects.properties import Property
    from gpuspv.mlir.ir.symbols import Symbols
    from gpuspv.mlir.syntax.regions import Mention, RegionParser

Step = Callable[["RegionParser", "Draft"], None]
"""Reads one piece of an op's custom form."""


def is_signless(type: Attribute) -> bool:
    return isinstance(type, IntegerType) and type.signedness.data is Signedness.SIGNLESS


def _or_vector(test: Callable[[Attribute], bool]) -> Callable[[Attribute], bool]:
    return lambda type: test(type.element_type if type.__class__ is VectorType else type)


def _is_integer(type: Attribute) -> bool:
    return type is types.INDEX or is_signless(type)


TYPE_KINDS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "Any": ("any type", lambda type: True),
    "Int": ("a signless integer or index, or a vector of them", _or_vector(_is_integer)),
    "Fixed": ("a signless integer, or a vector of them", _or_vector(is_signless)),
    "Float": ("a float, or a vector of floats", _or_vector(types.is_float)),
    "Bool": ("i1, or a vector of i1", _or_vector(lambda type: type is types.I1)),
    "Counter": ("a signless integer or index", _is_integer),
    "Scalar": ("an integer, index or float", types.is_scalar),
    "Vector": ("a vector", lambda type: type.__class__ is VectorType),
    "Mask": (
        "a vector of i1",
        lambda type: type.__class__ is VectorType and type.element_type is types.I1,
    ),
    "Memref": ("a ranked memref", lambda type: type.__class__ is MemRefType),
    "Unranked": ("an unranked memref", lambda type: type.__class__ is UnrankedMemRefType),
    "Buffer": ("a memref", lambda type: type.__class__ in (MemRefType, UnrankedMemRefType)),
    "Matrix": ("a !gpu.mma_matrix", lambda type: type.__class__ is MmaMatrixType),
    "Types": ("any types", lambda types: True),
    "Tokens": ("at most one !gpu.async.token", lambda tokens: tokens in ([], [types.TOKEN])),
}
LIST_KINDS = ("Types", "Tokens")

FIXED_TYPES: dict[str, Attribute] = {
    "index": types.INDEX,
    "i1": types.I1,
    "i32": types.I32,
    "token": types.TOKEN,
    "async_token": types.ASYNC_TOKEN,
    "context": types.CONTEXT,
}

TYPE_FUNCTIONS: dict[str, Callable[[Attribute], Attribute]] = {
    "element": element_of,
    "bool": lambda type: types.with_element(type, types.I1),
}


class Slot(NamedTuple):
    """A group of operands or results."""

    name: str
    arity: str
    """Empty, `?` or `*`."""
    variable: str
    function: Callable[[Attribute], Attribute] | None = None
    fixed: Attribute | None = None
    is_list: bool = False

    @classmethod
    def parse(cls, text: str) -> Slot:
        name, _, type = text.rpartition(":")
        arity = type[-1] if type[-1] in "?*" else ""
        function, _, variable = type.rstrip("?*)").rpartition("(")
        if variable in FIXED_TYPES:
            return cls(name, arity, "", fixed=FIXED_TYPES[variable])
        if variable.startswith(LIST_KINDS):
            return cls(name, "*", variable, is_list=True)
        return cls(name, arity, variable, TYPE_FUNCTIONS.get(function))

    def types(self, variables: Mapping[str, Any], count: int) -> list[Attribute]:
        """Return the types of `count` values, or of as many as a list variable has."""
        if self.is_list:
            return list(variables.get(self.variable, ()))
        if self.fixed is not None or not count:
            return [self.fixed] * count  # type: ignore[list-item]
        type = variables[self.variable]
        return [type if self.function is None else self.function(type)] * count


class Regions(NamedTuple):
    """What an op's regions may hold."""

    number: int | None = 1
    """None for any number."""
    terminators: tuple[str, ...] = ()
    """The ops that may end a block. Empty if blocks have no terminator."""
    implicit: bool = False
    """Whether the custom form may leave out the first of those."""
    optional: tuple[int, ...] = ()
    """The regions that may have no block."""
    branching: bool = False
    """Whether a region may have several blocks."""
    isolated: bool = False
    """Whether values from outside are out of reach."""
    on_device: bool = False


class Row:
    """Everything that the reader knows about one op."""

    def __init__(
        self,
        name: str,
        signature: str,
        *syntax: str | Step,
        properties: Mapping[str, Property] = {},
        regions: Regions | None = None,
        successors: int | None = 0,
        terminator: bool = False,
        check: Callable[[Op], None] | None = None,
        link: Callable[[Op, Symbols], None] | None = None,
        upgrade: Step | None = None,
        replace: Callable[[Op], list[Op]] | None = None,
    ) -> None:
        """`syntax` is the custom form, as `syntax.formats` describes; with none, there is none.

        `check` may look only at the op's own types, properties and regions, since its verdict is
        remembered by the op's text. `link` runs once the whole module is read, and may look
        around. `upgrade` turns an older spelling into MLIR 22's before the op is made. `replace`
        gives the ops that stand for one that MLIR 22 no longer has.
        """
        self.name = name
        self.signature = signature
        self.syntax = syntax
        self.properties = properties
        self.regions = regions or Regions(0)
        self.successors = successors
        self.terminator = terminator
        self.check = check
        self.link = link
        self.upgrade = upgrade
        self.replace = replace
        self.steps: list[Step] | None = None

    @cached_property
    def operands(self) -> list[Slot]:
        return [Slot.parse(text) for text in self.signature.partition("->")[0].split()]

    @cached_property
    def results(self) -> list[Slot]:
        return [Slot.parse(text) for text in self.signature.partition("->")[2].split()]

    @cached_property
    def has_segments(self) -> bool:
        return sum(bool(slot.arity) for slot in self.operands) > 1

    @cached_property
    def op_class(self) -> type[Op]:
        traits = [IsTerminator()] * self.terminator
        ends_freely = [NoTerminator()] * (not self.regions.terminators)
        members = {
            "name": self.name,
            "traits": OpTraits(lambda: (*traits, *ends_freely)),
            "operand_groups": {slot.name: slot.arity for slot in self.operands},
            "enum_cases": {name: kind.cases for name, kind in self.properties.items()},
        }
        return type(self.name, (Op,), members)


def rows(names: str, dialect: str, *args: Any, **kwargs: Any) -> list[Row]:
    """Return a row for each of several ops that differ only in name."""
    return [Row(f"{dialect}.{name}", *args, **kwargs) for name in names.split()]


def table(*entries: Row | Iterable[Row]) -> dict[str, Row]:
    groups = ([entry] if isinstance(entry, Row) else entry for entry in entries)
    return {row.name: row for group in groups for row in group}


class Draft:
    """What has been read of one op."""

    def __init__(self, row: Row, start: int) -> None:
        self.row = row
        self.start = start
        self.operands: dict[str, list[Mention]] = {}
        self.variables: dict[str, Any] = {}
        self.properties: dict[str, Attribute] = {}
        self.attributes: dict[str, Attribute] = {}
        self.regions: list[Region] = []
        self.successors: list[Block] = []
        self.written_types: tuple[Sequence[Attribute], list[Attribute]] | None = None
        """The generic form's operand and result types."""
