"""The types of an op's operands and results, as its row states them.

A signature names each group of operands and gives its type, then the results' types:

    "memref:Memref indices:index* -> element(Memref)"

A type is a fixed one (`FIXED_TYPES`), a variable, or a function of one (`TYPE_FUNCTIONS`). A
variable is the name of one of the `TYPE_KINDS`, with a digit where a row needs several. A `?` or
`*` makes a group optional or variadic. A `Types` or `Tokens` variable stands for a list of types.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from xdsl.dialects.builtin import (
    IntegerType,
    MemRefType,
    Signedness,
    TensorType,
    UnrankedMemRefType,
    VectorType,
)
from xdsl.ir import Attribute

from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.attributes import MmaMatrixType
from gpuspv.mlir.ir.types import element_of

T = TypeVar("T")

_ELEMENTWISE = (VectorType, TensorType)


def is_signless(type: Attribute) -> bool:
    return isinstance(type, IntegerType) and type.signedness.data is Signedness.SIGNLESS


def _or_vector(test: Callable[[Attribute], bool]) -> Callable[[Attribute], bool]:
    """Tensors pass too, since the elementwise ops take them."""
    return lambda type: test(element_of(type) if type.__class__ in _ELEMENTWISE else type)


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
    "Tensor": ("a ranked tensor", lambda type: type.__class__ is TensorType),
    "AnyTensor": ("a tensor", types.is_tensor),
    "Shaped": ("a ranked memref or tensor", lambda t: t.__class__ in (MemRefType, TensorType)),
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


def bind(slots: Iterable[Slot], found: Iterable[Sequence[Attribute]]) -> dict[str, Any]:
    """Take each variable's value from the first of the groups' types that gives it."""
    variables: dict[str, Any] = {}
    for slot, group in zip(slots, found, strict=False):
        if slot.is_list:
            variables.setdefault(slot.variable, list(group))
        elif group and slot.variable and slot.function is None:
            variables.setdefault(slot.variable, group[0])
    return variables


def split(slots: list[Slot], items: Sequence[T], sizes: list[int] | None) -> list[list[T]] | None:
    """Share items out among slots. Return None if their number does not fit."""
    if sizes is None:
        sizes = [len(items) - len(slots) + 1 if slot.arity else 1 for slot in slots]
    if len(sizes) != len(slots) or sum(sizes) != len(items):
        return None
    groups, start = [], 0
    for slot, size in zip(slots, sizes, strict=True):
        if size < (0 if slot.arity else 1) or (size > 1 and slot.arity != "*"):
            return None
        groups.append(list(items[start : start + size]))
        start += size
    return groups
