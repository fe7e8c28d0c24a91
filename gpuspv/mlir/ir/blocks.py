"""Quick ways to make and list xDSL's blocks. Like `op.py`, it sets xDSL's private fields."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from xdsl.dialects.builtin import UNKNOWN_LOC
from xdsl.ir import Attribute, Block, BlockArgument, Region


class _Argument(BlockArgument):
    """Is hashed, and gives its type and its block, without a call into Python."""

    __slots__ = ("block", "first_use", "index", "type")
    __hash__, __eq__ = object.__hash__, object.__eq__

    location = UNKNOWN_LOC


for _alias, _slot in [("_type", "type"), ("owner", "block")]:
    setattr(_Argument, _alias, vars(_Argument)[_slot])


def new_block(types: Iterable[Attribute] = ()) -> Block:
    """Return an empty block that takes arguments of these types."""
    block = object.__new__(Block)
    arguments: list[BlockArgument] = []
    for type in types:
        value: Any = object.__new__(_Argument)
        value.first_use, value.type, value.block, value.index = None, type, block, len(arguments)
        arguments.append(value)
    block._args = tuple(arguments)
    block._first_op = block._last_op = None
    return block


def new_region() -> Region:
    return object.__new__(Region)


def append_block(region: Region, block: Block) -> None:
    """Put a block that is in no region at the end of one."""
    last = region._last_block
    if last is None:
        region._first_block = block
    else:
        last._next_block, block._prev_block = block, last
    region._last_block, block.parent = block, region


def blocks_of(region: Region) -> list[Block]:
    blocks = []
    block = region._first_block
    while block is not None:
        blocks.append(block)
        block = block._next_block
    return blocks
