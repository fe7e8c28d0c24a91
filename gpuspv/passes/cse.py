"""Common subexpression elimination, for ops that touch no memory.

Loads stay: another thread may write between two of them.
"""

from __future__ import annotations

from collections.abc import Hashable
from struct import pack

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, FloatAttr, IntegerAttr
from xdsl.ir import Attribute, Block

from gpuspv.mlir.ir.attributes import Keywords
from gpuspv.mlir.ir.blocks import blocks_of
from gpuspv.mlir.ir.effects import Effect
from gpuspv.mlir.ir.op import Op, ops_of
from gpuspv.mlir.ir.spelling import spell

_PURE, _GUARDED = Effect.PURE, Effect.GUARDED


def merge_common_subexpressions(module: Op) -> None:
    _Numbering().regions_of(module, {})


class _Numbering:
    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._by_id: dict[int, int] = {}
        self._alive: list[Attribute] = []
        """Those in `_by_id`, so that no other attribute takes one's id."""

    def regions_of(self, parent: Op, known: dict[Hashable, Op]) -> None:
        if parent.name == "vector.mask":  # The op inside means something else than its twin.
            return
        if parent.row.regions.isolated:
            known = {}
        for region in parent.regions:
            outside = len(known)
            for position, block in enumerate(blocks_of(region)):
                before = len(known)
                self._block(block, known)
                if position:  # Only the entry block surely runs before the others.
                    _forget(known, before)
            _forget(known, outside)

    def _block(self, block: Block, known: dict[Hashable, Op]) -> None:
        for op in ops_of(block):
            effect = op.effect
            if effect is not _PURE and effect is not _GUARDED:
                if op.regions:
                    self.regions_of(op, known)
            elif op.results and not op.attributes:
                # Most ops are the first of their name on their operands, and need no closer look.
                first = known.setdefault((op.name, op.inputs), op) if op.inputs else None
                if first is op:
                    continue
                key = self._key(op)
                if first is None or self._key(first) != key:
                    first = known.setdefault(key, op)
                if first is not op:
                    op.replace_by(first.results)

    def _key(self, op: Op) -> Hashable:
        key: list[Hashable] = [op.name, op.inputs]
        for result in op.results:
            key.append(id(result.type))
        for name, value in op.properties.items():
            key += name, self._by_id.get(id(value)) or self._number(value)
        return tuple(key)

    def _number(self, attribute: Attribute) -> int:
        """Number attributes by value. xDSL's own equality is slow, and takes -0.0 for 0.0."""
        value: Hashable
        if type(attribute) is IntegerAttr:
            value = attribute.value.data
        elif type(attribute) is FloatAttr:
            value = pack("d", attribute.value.data)
        elif type(attribute) is DenseIntOrFPElementsAttr:
            value = id(attribute.type), attribute.data.data
        else:
            value = attribute.data if type(attribute) is Keywords else spell(attribute)
        number = self._by_id[id(attribute)] = self._numbers.setdefault(value, len(self._alive) + 1)
        self._alive.append(attribute)
        return number


def _forget(known: dict[Hashable, Op], length: int) -> None:
    for _ in range(len(known) - length):
        known.popitem()
