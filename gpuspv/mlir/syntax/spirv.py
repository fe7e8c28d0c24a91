"""The `#spirv` attributes that say how a kernel is to be built."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache

from xdsl.ir import Attribute

from gpuspv.diagnostics import CompileError, Source
from gpuspv.mlir.ir.attributes import (
    EntryPoint,
    EntryPointAbi,
    InterfaceVarAbi,
    InterfaceVariable,
    TargetEnvAttr,
)
from gpuspv.mlir.syntax.aliases import AliasParser
from gpuspv.mlir.syntax.enums import keywords
from gpuspv.targets import parse_env


def _target_env(parser: AliasParser, start: int) -> Attribute:
    aliases = len(parser.used_aliases)
    text = parser.standalone(start, parser.skip_brackets())
    try:
        return _env_from_text(text)
    except CompileError as error:
        if aliases == len(parser.used_aliases):
            parse_env(parser.source, start)  # Raises the same error, at its place in the file.
        message, _, notes = error.diagnostics[0]
        raise parser.error(message, *notes, at=start) from None


@lru_cache(maxsize=256)
def _env_from_text(text: str) -> Attribute:
    return TargetEnvAttr(parse_env(Source("", text), 0)[0])


def _entry_point_abi(parser: AliasParser, start: int) -> Attribute:
    sizes: dict[str, tuple[int, ...]] = {}
    numbers: dict[str, int] = {}

    def number() -> int:
        value = parser.integer()
        if parser.take(":"):
            parser.expect("i32")
        return value

    def field() -> None:
        at = parser.pos
        key = parser.one_of(EntryPoint._fields)
        if key in sizes or key in numbers:
            raise parser.error(f"'{key}' is given twice", at=at)
        parser.expect("=")
        if key != "workgroup_size":
            numbers[key] = number()
        elif parser.take("array"):
            parser.expect("<", "i32", ":")
            sizes[key] = tuple(parser.separated(number))
            parser.expect(">")
        else:
            sizes[key] = tuple(parser.enclosed("[]", number))

    parser.enclosed("<>", field)
    return EntryPointAbi(EntryPoint(sizes.get("workgroup_size"), **numbers))


def _interface_var_abi(parser: AliasParser, start: int) -> Attribute:
    parser.expect("<", "(")
    descriptor_set = parser.integer()
    parser.expect(",")
    binding = parser.integer()
    parser.expect(")")
    storage_class = parser.word("a storage class") if parser.take(",") else None
    parser.expect(">")
    if not all(0 <= number < 1 << 32 for number in (descriptor_set, binding)):
        raise parser.error("a set and a binding must be unsigned 32-bit integers", at=start)
    return InterfaceVarAbi(InterfaceVariable(descriptor_set, binding, storage_class))


def _storage_class(parser: AliasParser, start: int) -> Attribute:
    parser.expect("<")
    name = parser.word("a storage class")
    parser.expect(">")
    return keywords("spirv.storage_class", name)


PARSERS: dict[str, Callable[[AliasParser, int], Attribute]] = {
    "spirv.target_env": _target_env,
    "spirv.entry_point_abi": _entry_point_abi,
    "spirv.interface_var_abi": _interface_var_abi,
    "spirv.storage_class": _storage_class,
}
"""Each starts at the `<`, and is given the offset of the `#`."""
