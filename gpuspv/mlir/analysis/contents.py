"""Which kinds of op and type a piece of IR holds, so that work with nothing to do costs no walk."""

from __future__ import annotations

from collections.abc import Iterable

from gpuspv.mlir.ir.op import Op


def names_of(ops: Iterable[Op]) -> set[str]:
    """Return the names of ops, of the types that they define, and of a region op's attributes."""
    names, types = set(), {}
    for op in ops:
        names.add(op.name)
        for result in op.results:
            types[id(result.type)] = result.type
        if op.regions:
            names.update(op.properties, op.attributes)
            blocks = (block for region in op.regions for block in region.blocks)
            types.update({id(type): type for block in blocks for type in block.arg_types})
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
        op.contents = names_of(op.nested())
    return any(name.startswith(prefixes) for name in op.contents)


def note_new_contents(op: Op) -> None:
    """Say that a pass may have brought new kinds of op or type into an op."""
    ops = op.nested()
    for inner in ops:
        if inner.regions:
            inner.contents = None
    op.contents = names_of(ops)
