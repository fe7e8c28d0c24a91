"""Memrefs in tensor code: other shapes for them, and writes that wait to be fused."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, cast

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Attribute, Block, SSAValue

from gpuspv.mlir.builder import Builder, Value
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.op import Op
from gpuspv.passes.tensors.graph import Graph, Stored, Tensor

_ALLOCATIONS = ("memref.alloc", "memref.alloca", "gpu.alloc")
_MOST_PENDING = 8
_MOST_SOURCES = 32
_READERS = ("bufferization.to_tensor", "memref.dim", "memref.load")
_VIEWS = tuple(
    f"memref.{name}"
    for name in ("subview", "cast", "view", "transpose", "expand_shape", "collapse_shape")
)


def as_memref(type: Attribute) -> Attribute:
    """Return the type that stands for a tensor type; any other stays."""
    if not types.is_tensor(type):
        return type
    if type.name == "tensor":
        return types.memref_type(types.element_of(type), types.shape_of(type))
    return types.unranked_memref_type(types.element_of(type))


def reinterpret(b: Builder, memref: SSAValue, type: Attribute, sizes: Sequence[Value]) -> SSAValue:
    """Return the elements of a row-major memref in another shape."""
    shape = types.shape_of(type)
    dynamic = [size for size, n in zip(sizes, shape, strict=True) if n == types.DYNAMIC]
    static_strides: list[int] = []
    strides: list[Value] = []
    stride = b.constant(1)
    for dimension in reversed(range(len(shape))):
        is_static = types.DYNAMIC not in shape[dimension + 1 :]
        static_strides.insert(0, (stride.known or 0) if is_static else types.DYNAMIC)
        strides[:0] = [stride] * (not is_static)
        stride = stride * (
            sizes[dimension] if shape[dimension] == types.DYNAMIC else shape[dimension]
        )
    return b.op(
        "memref.reinterpret_cast",
        *(memref, [], dynamic, strides),
        type=type,
        static_offsets=[0],
        static_sizes=list(shape),
        static_strides=static_strides,
    ).results[0]


class _Write(NamedTuple):
    place: Op
    contents: Tensor
    target: Stored
    sources: list[SSAValue]


class PendingWrites:
    """Holds back the write of a whole memref, in case the next op replaces all of it.

    So a fill, a product and an activation on one memref are one kernel.
    """

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._writes: dict[SSAValue, _Write] = {}

    def contents(self, memref: SSAValue) -> Tensor | None:
        return self._writes[memref].contents if memref in self._writes else None

    def make_way(self, op: Op, outputs: Sequence[SSAValue], replaces: bool) -> None:
        """Do the writes that a linalg op could tell from a later one."""
        for memref, write in list(self._writes.items()):
            is_replaced = replaces and memref is outputs[0]
            others = [value for value in op.inputs if not is_replaced or value is not memref]
            is_seen = any(_may_alias(memref, other) for other in others)
            changes_source = any(_may_alias(s, o) for s in write.sources for o in outputs)
            if is_seen or (changes_source and not is_replaced):
                self._flush(memref, op)

    def hold(self, op: Op, memref: SSAValue, contents: Tensor, target: Stored) -> None:
        earlier = self._writes.pop(memref).sources if memref in self._writes else []
        self._writes[memref] = _Write(op, contents, target, list({*earlier, *op.inputs}))
        if len(earlier) > _MOST_SOURCES:
            self._flush(memref, op)
        if len(self._writes) > _MOST_PENDING:
            self._flush(next(iter(self._writes)), op)

    def flush(self, before: Op) -> None:
        for memref in list(self._writes):
            self._flush(memref, before)

    def _flush(self, memref: SSAValue, before: Op) -> None:
        write = self._writes.pop(memref)
        self._graph.write(write.place, write.contents, write.target, before)


def stays_unchanged(reader: Op, memref: SSAValue) -> bool:
    """Tell whether nothing writes or frees a memref after an op, through it or its views."""
    root = _root(memref)
    if _origin(root) == "unknown" or getattr(root.owner, "name", "") == "memref.get_global":
        return False
    views = [root]
    for view in views:  # It grows as more are found.
        for use in view.uses:
            user = cast(Op, use.operation)
            if user.name in _VIEWS:
                views += user.results
            elif user.name not in _READERS and (
                any(isinstance(type, MemRefType) for type in user.result_types)
                or user.parent is not reader.parent
                or not user.is_before_in_block(reader)
            ):
                return False
    return True


def _may_alias(one: SSAValue, other: SSAValue) -> bool:
    if not (isinstance(one.type, MemRefType) and isinstance(other.type, MemRefType)):
        return False
    one, other = _root(one), _root(other)
    kinds = {_origin(one), _origin(other)}
    return one is other or "allocation" not in kinds or "unknown" in kinds


def _root(memref: SSAValue) -> SSAValue:
    while isinstance(memref.owner, Op) and memref.owner.name in _VIEWS:
        memref = memref.owner.inputs[0]
    return memref


def _origin(memref: SSAValue) -> str:
    owner = memref.owner
    if isinstance(owner, Block):
        parent = owner.parent_op()
        is_entry = parent is not None and parent.regions[0].first_block is owner
        return "caller" if is_entry and getattr(parent, "name", "") == "func.func" else "unknown"
    if owner.name in _ALLOCATIONS:
        return "allocation"
    return "caller" if owner.name == "memref.get_global" else "unknown"
