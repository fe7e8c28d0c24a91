"""Gives declared functions and constant globals their definitions, from this file or an import.

Each module gets its own copy of what it reaches, so that nothing later knows of other files.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import cast

from xdsl.dialects.builtin import StringAttr, SymbolRefAttr
from xdsl.ir import Attribute

from gpuspv.abi.cnames import Scope
from gpuspv.diagnostics import CompileError, Source, suggest
from gpuspv.mlir import reader
from gpuspv.mlir.analysis.contents import is_declaration
from gpuspv.mlir.analysis.lookup import host_ops, place_of
from gpuspv.mlir.analysis.references import VARIANT_OF, is_private, variants_in
from gpuspv.mlir.ir.op import Op, UnknownOp, ops_of
from gpuspv.mlir.ir.spelling import spell
from gpuspv.mlir.ir.symbols import SYMBOL_PROPERTIES, symbol_table, symbols_used_by
from gpuspv.passes.dead_code import erase_moved_symbols
from gpuspv.passes.mutable_globals import refuse_written_copies
from gpuspv.passes.variants import check_variants

_LINKABLE = ("func.func", "memref.global")
_TIED_TO_THEIR_FILE = ("gpu.launch_func", "ml_program.global_")
_BUILT_IN = "gpuspv."
"""Starts the names that passes declare, and later replace."""
_PRIVATE = StringAttr("private")


def link(root: Op, imports: Sequence[Source] = (), mlir_version: int = 0) -> None:
    shared = _Imports(imports, mlir_version)
    _link_inside(root, [], shared)
    refuse_written_copies(root, shared.originals)


class _Table:
    """The symbols of one module, as they were before linking."""

    def __init__(self, op: Op) -> None:
        self.op = op
        self.moved: set[str] = set()
        """What a `gpu.module` has reached, and so has a copy of."""

    @cached_property
    def symbols(self) -> dict[str, Op]:
        return symbol_table(self.op)

    @cached_property
    def variants(self) -> dict[str, list[str]]:
        return variants_in(self.symbols)

    def defines(self, name: str) -> bool:
        op = self.symbols.get(name)
        return op is not None and op.name in _LINKABLE and not is_declaration(op)


class _Imports:
    def __init__(self, sources: Sequence[Source], mlir_version: int) -> None:
        self.sources = list(dict.fromkeys(sources))
        self._mlir_version = mlir_version
        self.originals: dict[Op, Op] = {}
        """Of each copy that linking has made."""

    @cached_property
    def tables(self) -> list[_Table]:
        return [table for each in self.sources for table in _read(each, self._mlir_version)]


@lru_cache(maxsize=256)
def _read(source: Source, mlir_version: int) -> list[_Table]:
    """Many sources import the same file, and only ever clone from it."""
    roots = reader.read(source, mlir_version)
    for root in roots:
        check_variants(root)
    return list(map(_Table, roots))


def _link_inside(module: Op, outer: list[_Table], imports: _Imports) -> None:
    own, ops = _Table(module), ops_of(module.body.block)
    for op in ops:
        if op.name == "builtin.module":
            _link_inside(op, [own, *outer], imports)
        elif op.name == "gpu.module" and any(map(is_declaration, ops_of(op.body.block))):
            table = _Table(op)
            kernels = [each for each in table.symbols.values() if "gpu.kernel" in each.attributes]
            _Linker(table, [own, *outer], imports).link(kernels, on_device=True)
    if own.moved:
        erase_moved_symbols(own.symbols, own.moved, own.variants)
    if any(map(is_declaration, ops)):
        _link_top_level(_Table(module), imports)


def _link_top_level(table: _Table, imports: _Imports) -> None:
    """What only host code uses may stay undefined: it is then the C program's to define."""
    functions = [op for op in table.symbols.values() if op.name == "func.func"]
    linker = _Linker(table, [table], imports)
    launches = [op for each in functions for op in host_ops(each) if op.name == "gpu.launch"]
    linker.link(launches, on_device=True)
    if imports.sources:
        linker.link((op for op in functions if op.body.blocks), on_device=False)


class _Linker:
    """Copies definitions into one module."""

    def __init__(self, module: _Table, own: list[_Table], imports: _Imports) -> None:
        self._module, self._own, self._imports = module, own, imports
        self._block = module.op.body.block
        self._scope = Scope(module.symbols)
        self._names: dict[Op, str] = {}
        """What each reached symbol, of whichever file, is called in this module."""
        self._waiting: list[tuple[Op, _Table]] = []
        """Code in this module, with the table in which its names still have their meaning."""
        self._symbols = dict(module.symbols)
        """The module's, as linking has left them."""
        self._on_device = True

    def link(self, code: Iterable[Op], on_device: bool) -> None:
        self._on_device = on_device
        for op in code:
            if op.name == "gpu.launch":
                self._waiting.append((op, self._module))
            else:
                self._reach(op, _name(op), self._module)
            while self._waiting:
                function, table = self._waiting.pop()
                for user, name in symbols_used_by(function):
                    if (linked := self._reach(user, name, table)) != name:
                        user.properties[SYMBOL_PROPERTIES[user.name]] = SymbolRefAttr(linked)

    def _reach(self, user: Op, name: str, table: _Table) -> str:
        """Bring one of a table's symbols into this module, and return its name here."""
        symbol = table.symbols[name]
        if symbol in self._names:
            return self._names[symbol]
        if self._module.op.name == "gpu.module":
            table.moved.add(name)
        homes = self._homes_of(name) if is_declaration(symbol) else []
        if homes:
            _check_definition(symbol, [home.symbols[name] for home in homes])
            self._names[symbol] = self._reach(user, name, homes[0])
        elif is_declaration(symbol) and self._on_device and not name.startswith(_BUILT_IN):
            raise self._undefined(user, symbol)
        elif is_declaration(symbol) and _declares(self._symbols.get(name), symbol):
            self._names[symbol] = name  # Several files may declare one external function.
        elif table is self._module:
            self._names[symbol] = name
            self._waiting.append((symbol, table))
            for variant in table.variants.get(name, ()):
                self._reach(user, variant, table)
        else:
            self._copy(user, name, table)
        return self._names[symbol]

    def _homes_of(self, name: str) -> list[_Table]:
        """Return the tables that define a name. A private definition yields to a public one."""
        if own := [table for table in self._own if table.defines(name)]:
            return own[:1]
        homes = [table for table in self._imports.tables if table.defines(name)]
        return [home for home in homes if not is_private(home.symbols[name])] or homes

    def _copy(self, user: Op, name: str, table: _Table) -> None:
        symbol = table.symbols[name]
        copy, declared = symbol.clone(), self._module.symbols.get(name)
        copy.attributes.pop(VARIANT_OF, None)
        is_exported = self._homes_of(name) == [table]
        if is_exported and declared is not None and _declares(declared, symbol):
            self._names[symbol] = self._names[declared] = name
            if VARIANT_OF in declared.attributes:
                copy.attributes[VARIANT_OF] = declared.attributes[VARIANT_OF]
            self._block.insert_op_before(copy, declared)
            declared.replace_by(())
            beside = [self._module]
        else:
            self._names[symbol] = self._scope.claim(name)
            self._block.add_op(copy)
            beside = []
        copy.properties |= {"sym_name": StringAttr(self._names[symbol]), "sym_visibility": _PRIVATE}
        _check_movable(copy, self._on_device)
        self._symbols[self._names[symbol]] = copy
        self._imports.originals[copy] = symbol
        self._waiting.append((copy, table))
        # A function's variants stand beside its definition, or beside a declaration of it.
        imported = () if table in self._own else self._imports.tables
        beside += (
            each
            for each in (*self._own, *imported)
            if each is table or (is_exported and not each.defines(name))
        )
        self._add_variants(user, name, self._names[symbol], dict.fromkeys(beside))

    def _add_variants(self, user: Op, name: str, linked: str, tables: Iterable[_Table]) -> None:
        for table in tables:
            for variant in table.variants.get(name, ()):
                function = self._symbols[self._reach(user, variant, table)]
                function.attributes[VARIANT_OF] = SymbolRefAttr(linked)
                if table is not self._module:  # Their order in the module is their rank.
                    self._block.add_op(self._block.detach_op(function))

    def _undefined(self, user: Op, declaration: Op) -> CompileError:
        name = _name(declaration)
        lack = "has no body" if declaration.name == "func.func" else "has no value"
        tables = (*self._own, *self._imports.tables)
        defined = (f"@{each}" for table in tables for each in table.symbols if table.defines(each))
        searched = ", ".join(source.name for source in self._imports.sources)
        return user.error(
            f"@{name} {lack}, and nothing defines it",
            f"it is declared at {place_of(declaration)}",
            *suggest(f"@{name}", defined),
            "define it at the top level of this file, or of a file in imports=[...] or --import"
            + (searched and f"; the imports are {searched}"),
        )


def _check_definition(declaration: Op, definitions: Sequence[Op]) -> None:
    name, (definition, *others) = _name(declaration), definitions
    if others:
        raise others[0].error(
            f"@{name} is defined twice in the imports",
            f"the first is at {place_of(definition)}",
            f"it is needed at {place_of(declaration)}",
        )
    if not _declares(declaration, definition):
        raise declaration.error(
            f"@{name} is declared as {_described(declaration)}, "
            f"but defined as {_described(definition)}",
            f"the definition is at {place_of(definition)}",
        )


def _declares(op: Op | None, definition: Op) -> bool:
    return op is not None and is_declaration(op) and _described(op) == _described(definition)


def _described(symbol: Op) -> str:
    if symbol.name == "func.func":
        return f"a function {spell(symbol.function_type)}"
    kind = "constant" if "constant" in symbol.properties else "mutable"
    return f"a {kind} {spell(cast(Attribute, symbol.get('type')))}"


def _name(symbol: Op) -> str:
    return symbol.string("sym_name") or ""


def _check_movable(symbol: Op, on_device: bool) -> None:
    for op in symbol.nested():
        if isinstance(op, UnknownOp) and on_device:
            raise op.problem
        if op.name.startswith(_TIED_TO_THEIR_FILE):
            raise op.error(
                f"@{_name(symbol)} cannot be imported: its '{op.name}' refers to its own file",
                "only functions and memref.global ops come along with a definition",
            )
