"""Finding the op that a symbol names."""

from __future__ import annotations

from collections.abc import Iterator

from gpuspv.diagnostics import suggest
from gpuspv.mlir.ir.op import Op, ops_of

SYMBOL_TABLES = ("builtin.module", "gpu.module")


SYMBOL_PROPERTIES = {"func.call": "callee", "memref.get_global": "name"}
"""The ops that name a function or a global, and the property that holds the name."""


def symbols_used_by(code: Op) -> Iterator[tuple[Op, str]]:
    for op in code.nested():
        if op.name in SYMBOL_PROPERTIES:
            yield op, op.string(SYMBOL_PROPERTIES[op.name]) or ""


def symbol_table(module: Op) -> dict[str, Op]:
    """Return the named ops directly inside a `builtin.module` or `gpu.module`."""
    symbols: dict[str, Op] = {}
    for op in ops_of(module.regions[0].block):
        name = op.string("sym_name")
        if name is not None and symbols.setdefault(name, op) is not op:
            first = symbols[name]
            where = (
                [f"the first is on line {op.source.place(first.offset).line}"] if op.source else []
            )
            raise op.error(f"the symbol @{name} is already defined", *where)
    return symbols


class Symbols:
    """Look-ups in IR that does not change meanwhile."""

    def __init__(self) -> None:
        self._tables: dict[Op, dict[str, Op]] = {}

    def inside(self, module: Op) -> dict[str, Op]:
        if module not in self._tables:
            self._tables[module] = symbol_table(module)
        return self._tables[module]

    def module_of(self, op: Op) -> Op:
        module = op.enclosing
        while module is not None and module.name not in SYMBOL_TABLES:
            module = module.enclosing
        assert module is not None
        return module

    def resolve(self, user: Op, name: str, *kinds: str, module: Op | None = None) -> Op:
        """Return the op of one of these kinds that a name means in the user's module."""
        module = module or self.module_of(user)
        symbols = self.inside(module)
        found = symbols.get(name)
        if found is None:
            message = f"there is no @{name} in {_title(module)}"
            raise user.error(message, *suggest(f"@{name}", (f"@{known}" for known in symbols)))
        if found.name not in kinds:
            raise user.error(f"@{name} is a {found.name}, but '{user.name}' needs a {kinds[0]}")
        return found


def _title(module: Op) -> str:
    name = module.string("sym_name")
    return "this module" if name is None else f"{module.name.removeprefix('builtin.')} @{name}"
