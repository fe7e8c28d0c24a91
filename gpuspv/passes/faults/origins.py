"""Which memory a view came from, also through loops and branches."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple, cast

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import BlockArgument, OpResult, Region, SSAValue

from gpuspv.mlir.analysis.value_flow import ValueFlow
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.op import Op, home_of
from gpuspv.passes.expand.builder import Expander, Index, add
from gpuspv.passes.expand.views import stated_layout

_SAME_ELEMENTS = ("memref.memory_space_cast", "memref.assume_alignment", "memref.distinct_objects")
_OTHER_ELEMENTS = ("memref.reinterpret_cast", "memref.extract_strided_metadata", "vector.type_cast")


class Origin(NamedTuple):
    root: SSAValue
    """A memref that lies wholly in bounds: an argument, an allocation, or a checked view."""
    shift: Index
    """The bytes from the root's base to the view's."""
    is_reinterpreted: bool
    """Whether the source has a `reinterpret_cast` on the way, which may leave the root."""


class _Step(NamedTuple):
    """From a memref back to one that it was made from."""

    source: SSAValue
    may_overhang: bool
    is_reinterpreted: bool


class Origins:
    """Of one function."""

    def __init__(self, ops: Iterable[Op], flow: ValueFlow) -> None:
        self._flow = flow
        self._joins: dict[SSAValue, _Step] = {}
        """For a memref that control flow chooses, the one that all the choices were made from."""
        self.untraced: set[SSAValue] = set()
        """The choices of the others, which have to be checked before they are handed on."""
        for op in ops:
            blocks = (block for region in op.regions for block in region.blocks)
            arguments = (argument for block in blocks for argument in block.args)
            for value in filter(is_memref, (*arguments, *op.results)):
                if choices := self._choices(value):
                    if step := self._join(value):
                        self._joins[value] = step
                    else:
                        self.untraced.update(choices)

    def of(self, b: Expander, memref: SSAValue) -> Origin | None:
        """Follow a view back, or return None if it cannot reach further than its source."""
        root: SSAValue = memref
        shift: Index = 0
        may_overhang = is_reinterpreted = False
        while step := self._joins.get(memref) or _step_back(memref):
            if _is_shifted(memref):
                shift = add(shift, b.index(cast(Op, memref.owner).inputs[1]))
            may_overhang |= step.may_overhang
            is_reinterpreted |= step.is_reinterpreted
            memref = step.source
            root = memref if isinstance(memref.type, MemRefType) else root
        if not may_overhang or _is_bare_base(root):
            return None
        return Origin(root, shift, is_reinterpreted)

    def _choices(self, value: SSAValue) -> Sequence[SSAValue]:
        owner = value.owner
        if isinstance(owner, Op) and owner.name == "arith.select":
            return owner.inputs[1:]
        crosses_a_call = is_parameter(value) or getattr(owner, "name", "") == "func.call"
        return () if crosses_a_call else self._flow.sources(value) or ()

    def _join(self, chosen: SSAValue) -> _Step | None:
        waiting, seen = [chosen], {chosen}
        ends, steps = [], []
        while waiting:
            value = waiting.pop()
            if step := self._joins.get(value) or (not _is_shifted(value) and _step_back(value)):
                steps.append(step)
            sources = [step.source] if step else self._choices(value)
            if not sources:
                ends.append(value)
            waiting += (source for source in dict.fromkeys(sources) if source not in seen)
            seen.update(sources)
        if len(ends) != 1 or not isinstance(ends[0].type, MemRefType):
            return None
        if not cast(Region, home_of(ends[0]).parent).is_ancestor(home_of(chosen)):
            return None
        may_overhang = any(step.may_overhang for step in steps)
        return _Step(ends[0], may_overhang, any(step.is_reinterpreted for step in steps))


def is_memref(value: SSAValue) -> bool:
    return value.type.name in ("memref", "unranked_memref")


def _is_shifted(memref: SSAValue) -> bool:
    return getattr(memref.owner, "name", "") == "memref.view"


def is_parameter(value: SSAValue) -> bool:
    if not isinstance(value, BlockArgument) or value.block.prev_block is not None:
        return False
    return cast(Op, value.block.parent_op()).name in ("gpu.func", "func.func")


def _step_back(memref: SSAValue) -> _Step | None:
    if not isinstance(memref, OpResult):
        return None
    op = cast(Op, memref.op)
    if op.name in _SAME_ELEMENTS:
        return _Step(op.inputs[memref.index], False, False)
    if op.name not in ("memref.cast", "memref.view", *_OTHER_ELEMENTS):
        return None
    return _Step(op.inputs[0], not _only_forgets(op), op.written_name == "memref.reinterpret_cast")


def _only_forgets(op: Op) -> bool:
    """Tell whether a cast states no size, stride or offset that its source's type does not."""
    source, result = op.inputs[0].type, op.results[0].type
    if op.name != "memref.cast" or not isinstance(result, MemRefType):
        return op.name == "memref.cast"
    if not isinstance(source, MemRefType):
        return False
    return all(
        new is None or old is not None
        for old, new in zip(*map(stated_layout, (source, result)), strict=True)
    )


def _is_bare_base(root: SSAValue) -> bool:
    """A base that `extract_strided_metadata` gave elsewhere does not say how large it is."""
    parent = root.block.parent_op() if isinstance(root, BlockArgument) else None
    return parent is not None and parent.name != "gpu.func" and not types.shape_of(root.type)
