"""The `#name` and `!name` that a file defines for attributes and types."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from xdsl.ir import Attribute

from gpuspv.diagnostics import Source, suggest
from gpuspv.mlir.ir import limits
from gpuspv.mlir.ir.spelling import spell
from gpuspv.mlir.syntax.scanner import STRING, SUFFIX_NAME, Scanner, pattern

SIGIL_NAME = f"([#!]{SUFFIX_NAME})"

_ALIAS_USE = rf"{STRING}|//[^\n]*+|([#!][\w$-]++)(?![.<])"


class Alias(NamedTuple):
    value: Attribute
    offset: int
    depth: int = 0
    size: int = 0
    """Of its text, with the aliases that it uses written out."""


class AliasParser(Scanner):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.aliases: dict[str, Alias] = {}
        self.used_aliases: list[str] = []
        """Those that the current statement has used: its meaning depends on them."""
        self.repeatable = True
        """False if the statement's meaning depends on more than its text and those aliases."""
        self.part_start = 0
        """Where the current `// -----` part begins. It may redefine earlier parts' aliases."""

    def define_alias(self, name: str, at: int, parse: Callable[[], Attribute]) -> None:
        if name in self.aliases and self.aliases[name].offset >= self.part_start:
            raise self.error(f"the alias {name} is already defined", at=at)
        self.used_aliases.clear()
        self.deepest = 0
        value = parse()
        inherited = sum(self.aliases[used].size for used in self.used_aliases)
        if inherited > limits.ALIAS_BYTES:
            limit = f"the limit of {limits.ALIAS_BYTES >> 20} MiB"
            raise self.error(f"the aliases that {name} uses expand to more than {limit}", at=at)
        size = self.source.written_length(at, self.pos)
        self.aliases[name] = Alias(value, at, self.deepest, inherited + size)

    def alias(self, name: str, at: int) -> Attribute:
        alias = self.aliases.get(name)
        if alias is None:
            notes = suggest(name, self.aliases) or ("define an alias above its first use",)
            raise self.error(f"undefined alias {name}", *notes, at=at)
        self.used_aliases.append(name)
        self.descend(alias.depth)
        self.depth -= alias.depth
        return alias.value

    def standalone(self, start: int, end: int) -> str:
        """Return a piece of the source with no comments, and with its aliases written out."""
        budget = limits.ALIAS_BYTES

        def expand(part: re.Match[str]) -> str:
            nonlocal budget
            if part[2] not in self.aliases:
                return "" if part[0].startswith("//") else part[0]
            budget -= self.aliases[part[2]].size
            if budget < 0:
                limit = f"the limit of {limits.ALIAS_BYTES >> 20} MiB"
                raise self.error(f"the aliases used here expand to more than {limit}", at=start)
            return spell(self.alias(part[2], start))

        if any(self.source.blobs_between(start, end)):
            self.repeatable = False
        return pattern(_ALIAS_USE).sub(expand, self.source.written(start, end)).strip()
