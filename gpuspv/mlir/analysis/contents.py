"""Which kinds of op and type a piece of IR holds, so that work with nothing to do costs no walk."""

from __future__ import annotations

from collections.abc import Iterable

from gpuspv.mlir.ir.blocks import blocks_of
from gpuspv.mlir.ir.op import Op

DECLARATION = "declaration"
"""Stands among the names for a function or a constant that has no definition."""


def is_declaration(op: Op) -> bool:
    if op.name == "memref.global":
        return "constant" in op.properties and "initial_value" not in op.properties
    return op.name == "func.func" and op.body.first_block is None


def names_of(ops: Iterable[Op]) -> set[str]:
    """Return the names of ops, of the types that they define, and of a region op's attributes."""
    names, types = set(), {}
    for op in ops:
        names.add(op.name)
        if "sym_name" in op.properties and is_declaration(op):
            names.add(DECLARATION)
        for result in op.results:
            types[id(result.type)] = result.type
        if op.regions:
            names.update(op.properties, op.attributes)
            for region in op.regions:
                for block in blocks_of(region):
                    for argument in block.args:
                        types[id(argument.type)] = argument.type
    for type in types.values():
        while type is not None:
            names.add(type.name)
            type = getattr(type, "element_type", None)  # type: ignore[assignment]
    return names


def may_hold(op: Op, prefixes: tuple[str, ...]) -> bool:
    """Tell whether a name in an op may start with one of these. A "no" is certain."""
    if op.contents is None:
        outer = op.enclosing
        while outer is not None and outer.contents is None:
            outer = outer.enclosing
        if outer is not None and not may_hold(outer, prefixes):
            return False
        note_contents(op, names_of(op.nested()))
    for prefix in prefixes:  # noqa: SIM110 - this is asked dozens of times for each module
        if f" {prefix}" in (op.contents or ""):
            return True
    return False


def note_contents(op: Op, names: Iterable[str]) -> None:
    op.contents = f" {' '.join(names)}"


def note_new_contents(op: Op) -> None:
    """Say that a pass may have brought new kinds of op or type into an op."""
    ops = op.nested()
    for inner in ops:
        if inner.regions:
            inner.contents = None
    note_contents(op, names_of(ops))
