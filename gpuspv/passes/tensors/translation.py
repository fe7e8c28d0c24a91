"""What the rules for tensor ops work with: the meaning of each value, and the graph they add to."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import count
from typing import Any, cast

from xdsl.dialects.builtin import MemRefType, StringAttr, UnrankedTensorType
from xdsl.ir import Attribute, SSAValue

from gpuspv.mlir.builder import Builder, Value
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.folding import constant_of
from gpuspv.mlir.ir.op import Op
from gpuspv.passes.tensors.buffers import Buffer
from gpuspv.passes.tensors.emitter import Emitter
from gpuspv.passes.tensors.expressions import Expr
from gpuspv.passes.tensors.graph import Graph, Shape, Stored, Tensor
from gpuspv.passes.tensors.indices import ONE, ZERO, Index, product
from gpuspv.passes.tensors.memrefs import PendingWrites, reinterpret
from gpuspv.passes.tensors.scalars import (
    FALSE,
    TRUE,
    Outside,
    Size,
    Unproved,
    choose,
    constant,
    within,
)
from gpuspv.passes.tensors.sizes import Sizes

Rule = Callable[["Translation", Op], Tensor | Sequence[Tensor] | None]
"""Returns what an op's tensor results stand for."""

RULES: dict[str, Rule] = {}

_LARGEST_SIZE = Index.of(1 << 62)


def rule(*names: str) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(names, function))
        return function

    return register


class Function:
    """What the blocks of one function share. Its ops stay as they are until all are translated."""

    def __init__(self, op: Op, symbols: Mapping[str, Op]) -> None:
        self.op, self.symbols = op, symbols
        self.tensors: dict[SSAValue, Tensor] = {}
        self.scalars: dict[SSAValue, Expr] = {}
        """The results of tensor ops that are known without running anything."""
        self.sizes = Sizes()
        self.replacements: dict[SSAValue, SSAValue] = {}
        self.retyped: list[SSAValue] = []
        """The tensor values that stay, as memrefs."""
        self.erased: list[Op] = []
        self.serials = count()


class Translation:
    """Of one block."""

    def __init__(self, function: Function, graph: Graph) -> None:
        self.function, self.graph = function, graph
        self.pending = PendingWrites(graph)
        self._required: set[Expr] = {TRUE}
        self._memrefs: dict[SSAValue, Stored] = {}

    def tensor(self, user: Op, value: SSAValue) -> Tensor:
        """Return a ranked tensor, or the contents of a memref."""
        if isinstance(value.type, MemRefType):
            if value not in self._memrefs:
                self._memrefs[value] = self.stored(Builder.before(user), value, value.type)
            return self.pending.contents(value) or self._memrefs[value]
        if value in self.function.tensors:
            return self.function.tensors[value]
        if isinstance(value.type, UnrankedTensorType):
            raise user.error(f"'{user.name}' needs to know this tensor's rank", "tensor.cast it")
        raise user.error(f"'{user.name}' uses a tensor that is never computed")

    def memref(self, user: Op, value: SSAValue) -> Stored:
        self.tensor(user, value)
        return self._memrefs[value]

    def stored(self, b: Builder, value: SSAValue, type: Any, owner: Graph | None = None) -> Stored:
        """Describe a memref, or a tensor value that becomes a row-major one."""

        def size(dimension: int, static: int | None) -> Index:
            if static is not None:
                return Index.of(static)
            measured = b.op("memref.dim", value, dimension).results[0]
            return Index.of(Size.make(types.INDEX, (), measured))

        shape = [size(*each) for each in enumerate(types.sizes_of(type))]
        buffer = Buffer(type.element_type, product(shape), value, owner)
        if isinstance(type, MemRefType) and (
            self.graph.on_device or (type.layout, type.memory_space) != (types.NONE, types.NONE)
        ):
            buffer.has_layout = True
        elif len(shape) != 1:
            buffer.value = reinterpret(b, value, buffer.type, [self.emit(b, buffer.size)])
        if owner is not None:
            owner.received.append(buffer)
        return Stored(buffer, shape)

    def scalar(self, value: SSAValue) -> Expr:
        if value in self.function.scalars:
            return self.function.scalars[value]
        if (attribute := constant_of(value)) is not None:
            return constant(attribute)
        if value.type is types.INDEX and value in self.function.sizes:
            return self.function.sizes[value]
        outside = Outside.make(value.type, (), value)
        return Index.of(outside) if value.type is types.INDEX else outside

    def index(self, value: SSAValue) -> Index:
        return cast(Index, self.scalar(value))

    def size(self, op: Op, value: SSAValue) -> Index:
        index = self.index(value)
        self.require_size(op, index)
        if type(index.factor) is Outside:
            return Index.of(Size.make(types.INDEX, (), index.factor.detail))
        return index

    def mixed(self, op: Op, static: Iterable[int], group: str, are_sizes: bool = False) -> Shape:
        """Return a list of numbers, in which an operand of the group stands for each `DYNAMIC`."""
        values = iter(op.group(group))

        def dynamic() -> Index:
            return self.size(op, next(values)) if are_sizes else self.index(next(values))

        return tuple(dynamic() if n == types.DYNAMIC else Index.of(n) for n in static)

    def emit(self, b: Builder, expr: Expr) -> Value:
        """Compute something that needs no tensor's elements, right here."""
        return Emitter(b, lambda outside: cast(Outside, outside).detail).value(expr)

    def answer(self, op: Op, expr: Expr) -> None:
        """Give the result of an op such as `tensor.dim`."""
        (result,) = op.results
        self.function.scalars[result] = expr
        value = self.function.replacements[result] = self.emit(Builder.before(op), expr).ssa
        is_size = isinstance(expr, Index) and all(isinstance(f, Size) for f in expr.operands)
        if (known := expr if is_size else self.function.sizes.of(value)) is not None:
            self.function.sizes[result] = cast(Index, known)

    def require(self, op: Op, holds: Expr, fault: str) -> None:
        """Have host code check what kernels then rely on."""
        if holds not in self._required and not self.graph.on_device:
            self._required.add(holds)
            b = Builder.before(op)
            message = f"'{op.name}' in @{self.function.op.string('sym_name')} {fault}"
            b.op("cf.assert", self.emit(b, holds), msg=StringAttr(message))

    def require_size(self, op: Op, size: Index) -> None:
        if size.bounds[0] < 0:
            self.require(op, within(size, _LARGEST_SIZE), "has a negative size")

    def require_equal(self, op: Op, one: Index, other: Index) -> Index:
        """Return the one that says more."""
        self.require(op, within(one - other, ONE), "has sizes that do not agree")
        return other if other.number is not None else one

    def require_inside(self, op: Op, ends: Iterable[Index], size: Index, count: Index) -> None:
        """Require that positions lie in a dimension, unless `count` elements are none."""
        inside = choose([within(end, size) for end in ends], TRUE, FALSE)
        self.require(op, choose([within(ZERO, count)], inside, TRUE), "reaches outside a tensor")

    def refined(self, op: Op, shape: Sequence[Index], type: Attribute) -> Shape:
        """Return a shape with the sizes that its type states."""
        pairs = zip(shape, types.sizes_of(type), strict=True)
        return tuple(s if n is None else self.require_equal(op, s, Index.of(n)) for s, n in pairs)


def unproved(indices: Sequence[Expr], shape: Sequence[Index]) -> Shape:
    """Mark the indices that may lie outside their dimensions, so that checked builds test them."""
    pairs = zip(map(Index.of, indices), shape, strict=True)
    return tuple(
        index if index.is_below(size) else Index.of(Unproved.make(types.INDEX, (index,)))
        for index, size in pairs
    )
