"""Checks that several dialects share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import cast

from xdsl.ir import Attribute, Region, SSAValue

from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.blocks import blocks_of
from gpuspv.mlir.ir.op import Op, UnknownOp
from gpuspv.mlir.ir.rows import Row
from gpuspv.mlir.ir.spelling import spell, spell_all
from gpuspv.mlir.ir.symbols import Symbols

BRANCHES = ("cf.br", "cf.cond_br", "cf.switch", "ub.unreachable")

_FLOAT_KINDS = ("addf", "mulf", "minnumf", "maxnumf", "minimumf", "maximumf")
_NEUTRAL_KINDS = ("add", "mul", "assign")


def require(op: Op, holds: object, message: str, *details: object) -> None:
    """Refuse the op unless something holds. Each `{}` takes a detail, with types spelt out."""
    if not holds:
        raise op.error(f"'{op.name}' {message.format(*map(_text, details))}")


def types_of(values: Sequence[SSAValue]) -> list[Attribute]:
    return [value.type for value in values]


def ends(op: Op) -> tuple[Attribute, Attribute]:
    """Return the types of the first operand and of the first result."""
    return op.inputs[0].type, op.results[0].type


def same_elements(op: Op, one: Attribute, other: Attribute) -> None:
    same = types.element_of(one) is types.element_of(other)
    require(op, same, "needs {} and {} to have the same element type", one, other)


def same_shape(op: Op, one: Attribute, other: Attribute) -> None:
    same = type(one) is type(other) or (types.is_scalar(one) and types.is_scalar(other))
    same = same and types.shape_of(one) == types.shape_of(other)
    require(op, same, "needs {} and {} to have the same shape", one, other)


def indexed(op: Op, memref: Attribute, count: int) -> None:
    rank = len(types.shape_of(memref))
    require(op, rank == count, "needs {} indices for {}, not {}", rank, memref, count)


def mixed_list(op: Op, group: str, property: str) -> list[int]:
    """Check that a list's `DYNAMIC` entries match a group of operands, and return the list."""
    entries = op.integers(property)
    matches = entries.count(types.DYNAMIC) == len(op.group(group))
    require(op, matches, "needs one operand for each dynamic entry of {}", property)
    return entries


def combines(op: Op, kind: str, type: Attribute) -> None:
    """Check that a kind of reduction or atomic update suits a type."""
    on_floats = types.is_float(types.element_of(type))
    suits = kind in _NEUTRAL_KINDS or (kind in _FLOAT_KINDS) == on_floats
    require(op, suits, "cannot apply {} to {}", kind, type)


def takes(op: Op, region: Region, wanted: Sequence[Attribute]) -> None:
    """Check the arguments of a region's entry block."""
    if region.first_block is not None:
        found = types_of(region.first_block.args)
        require(op, found == list(wanted), "needs a block that takes {}, not {}", wanted, found)


def yields(op: Op, region: Region, wanted: Sequence[Attribute], skip: int = 0) -> None:
    """Check what each block that leaves a region hands back, after `skip` other operands."""
    for block in blocks_of(region):
        last = cast(Op, block.last_op)
        if last.name not in BRANCHES and type(last) is not UnknownOp:
            found = types_of(last.inputs[skip:])
            require(
                last, found == list(wanted), "gives {}, but '{}' needs {}", found, op.name, wanted
            )


def gives_results(op: Op) -> None:
    """Check regions that take nothing and yield the op's results."""
    for region in op.regions:
        require(op, region.first_block or not op.results, "has results, so it needs an else region")
        takes(op, region, [])
        yields(op, region, types_of(op.results))


def only_inside(*parents: str) -> Callable[[Op, Symbols], None]:
    def link(op: Op, symbols: Symbols) -> None:
        parent = op.enclosing
        inside = parent is None or parent.name in parents
        require(op, inside, "must stand directly inside a {}", " or ".join(parents))

    return link


def terminator(name: str) -> Row:
    """Return the row of an op that only hands values to the op around it."""
    return Row(name, "values:Types", "attrs (? %values : Types ?)", terminator=True)


def _text(detail: object) -> str:
    if isinstance(detail, Attribute):
        return spell(detail)
    if isinstance(detail, list | tuple) and all(isinstance(item, Attribute) for item in detail):
        return f"({spell_all(detail)})"
    if isinstance(detail, list | tuple):
        return f"[{', '.join(map(_text, detail))}]"
    return "?" if detail in (None, types.DYNAMIC) else str(detail)
