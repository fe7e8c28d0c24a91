"""Reads which loops the user mapped to the GPU, and to what."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import ArrayAttr
from xdsl.ir import Block, Region

from gpuspv.mlir.analysis.references import variants_in
from gpuspv.mlir.builder import Builder, Operand
from gpuspv.mlir.dialects import create
from gpuspv.mlir.dialects.gpu import WORKGROUP_COUNT
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.constants import integer_attribute
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.symbols import symbols_used_by

AXES = ("x", "y", "z")

# Of an attribute without its white space.
_FORALL_ENTRY = r"#gpu\.(block|thread|warpgroup|warp|lane)<(x|y|z|linear_dim_\d)>"
_PARALLEL_ENTRY = r"#gpu\.loop_dim_map<.*\bprocessor=(?:(block|thread)_([xyz])|sequential)\b.*>"


class Processor(NamedTuple):
    """What one of a loop's dimensions is mapped to."""

    level: str
    """`block`, `thread`, `warpgroup`, `warp` or `lane`."""
    axis: str
    """One of `AXES`, or `linear_dim_N`."""


def processors_of(op: Op) -> list[Processor | None]:
    """Return each dimension's processor, or None if it has none. Empty if no dimension has one."""
    mapping = op.get("mapping") if op.name in ("scf.forall", "scf.parallel") else None
    if not isinstance(mapping, ArrayAttr):
        return []
    pattern = _FORALL_ENTRY if op.name == "scf.forall" else _PARALLEL_ENTRY
    found: list[Processor | None] = []
    for text in map(str, mapping.data):
        if match := re.fullmatch(pattern, "".join(text.split())):
            found.append(Processor(*match.groups()) if match[1] else None)
        elif not text.startswith("#gpu."):
            return []  # It is for another compiler.
        elif not text.startswith("#gpu.mask"):
            raise op.error(f"'{op.name}' cannot be mapped to {text}")
    chosen = [each for each in found if each]
    dimensions = op.body.block.arg_types.count(types.INDEX)
    if chosen and (len(found) != dimensions or len(set(chosen)) != len(chosen)):
        raise op.error(f"'{op.name}' needs a different mapping for each of its {dimensions} loops")
    return found if chosen else []


def is_mapped(op: Op) -> bool:
    return bool(processors_of(op))


def unmap(op: Op) -> None:
    """Leave a loop to run its steps in order."""
    op.properties.pop("mapping", None)
    op.attributes.pop("mapping", None)


def empty_launch(b: Builder, sizes: Sequence[Operand]) -> Op:
    """Make a `gpu.launch` with a grid's and a block's sizes, and return its terminator."""
    ending = create("gpu.terminator", at=b.place)
    body = Region(Block([ending], arg_types=[types.INDEX] * 2 * len(sizes)))
    attributes = {WORKGROUP_COUNT: integer_attribute(0, types.I64)}
    b.op("gpu.launch", [], *sizes, regions=[body], attributes=attributes)
    return ending


def reached_from(code: Iterable[Op], symbols: Mapping[str, Op]) -> set[Op]:
    """Return the functions and globals that some ops use, through calls and variants too."""
    waiting, variants = list(code), variants_in(symbols)
    found: set[Op] = set()
    while waiting:
        names = (name for _, name in symbols_used_by(waiting.pop()))
        used = {symbols[each] for name in names for each in (name, *variants.get(name, ()))} - found
        found |= used
        waiting += used
    return found
