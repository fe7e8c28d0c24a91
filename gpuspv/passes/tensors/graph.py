"""The tensors of one block and the steps that use them, before any is given memory."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from xdsl.ir import Attribute, Block

from gpuspv.mlir.ir.op import Op
from gpuspv.passes.tensors.buffers import Buffer
from gpuspv.passes.tensors.expressions import Expr, substitute, walk
from gpuspv.passes.tensors.indices import Axis, Division, Index, axes_of, counters, flatten, product
from gpuspv.passes.tensors.kernel import Kernel, Store
from gpuspv.passes.tensors.scalars import Apply, Constant, Load, Loop, Outside, load

Shape = tuple[Index, ...]

_FREE_OPS = ("arith.ext", "arith.index_cast", "arith.bitcast", "builtin.")
_COSTLY_OPS = ("math.", "complex.", "func.", "scf.", "affine.", "arith.rem")
_COSTLY = 8
_LARGEST_VIEW = 64
"""In expressions. Reshapes whose divisions never cancel are left for fusion to cut short."""


class Tensor:
    def __init__(self, element: Attribute, shape: Sequence[Index]) -> None:
        self.element, self.shape = element, tuple(shape)
        self.reshapes: Tensor | None = None
        """A tensor with the same elements in the same order."""
        self.insertions = 0
        """The length of the chain of inserted slices that it ends."""

    @property
    def size(self) -> Index:
        return product(self.shape)

    def __getitem__(self, indices: Sequence[Index]) -> Expr:
        raise NotImplementedError


class Stored(Tensor):
    """A tensor that lies in a buffer."""

    def __init__(self, buffer: Buffer, shape: Sequence[Index]) -> None:
        super().__init__(buffer.element, shape)
        self.buffer = buffer
        self.is_whole = not buffer.has_layout
        """Whether it fills its buffer, in row-major order."""

    def address(self, indices: Sequence[Index]) -> tuple[Index, ...]:
        return tuple(indices) if self.buffer.has_layout else (flatten(indices, self.shape),)

    def __getitem__(self, indices: Sequence[Index]) -> Expr:
        return load(self.buffer, self.address(indices))

    def store(self, indices: Sequence[Index], value: Expr) -> Store:
        return Store(self.buffer, self.address(indices), value)


class Computed(Tensor):
    """A formula for each element. Fusion inlines it at its reads, or gives it a kernel."""

    def __init__(self, graph: Graph, place: Op, indices: Shape, formula: Expr) -> None:
        axes = axes_of(indices)
        extents = iter(axis.extent for axis in axes)
        super().__init__(formula.type, [next(extents) if i.free else Index.of(1) for i in indices])
        self.graph, self.place, self.indices, self.formula = graph, place, indices, formula
        self.axes = axes
        self.stored: Stored | None = None

    @cached_property
    def parts(self) -> list[Expr]:
        return list(walk([self.formula]))

    @cached_property
    def reads(self) -> list[Read]:
        return [part for part in self.parts if isinstance(part, Read)]

    @cached_property
    def loops(self) -> list[Loop]:
        return [part for part in self.parts if isinstance(part, Loop)]

    @cached_property
    def cost(self) -> int:
        """Roughly the instructions for one element, apart from loads and their addresses."""
        names = [part.detail.name for part in self.parts if isinstance(part, Apply)]
        costs = (_COSTLY if name.startswith(_COSTLY_OPS) else 1 for name in names)
        return len(self.loops) + sum(costs) - sum(name.startswith(_FREE_OPS) for name in names)

    @cached_property
    def is_view(self) -> bool:
        """Whether it only moves or repeats elements, so that a read of it is one of its source."""
        plain = Index | Axis | Division | Outside | Constant
        inner = self.parts[:-1] if isinstance(self.formula, Read | Load) else self.parts
        return len(inner) <= _LARGEST_VIEW and all(isinstance(part, plain) for part in inner)

    def at(self, indices: Sequence[Index]) -> Expr:
        pairs = zip(self.indices, indices, strict=True)
        return substitute([self.formula], {own.factor: index for own, index in pairs if own.free})[
            0
        ]

    def __getitem__(self, indices: Sequence[Index]) -> Expr:
        is_fixed = not any(index.operands for index in indices)
        if self.is_view or (is_fixed and not self.cost and not self.reads):
            return self.at(indices)
        return Read.make(self.element, tuple(indices), self)

    def keep(self) -> Stored:
        """Settle that it gets a kernel and a buffer."""
        if self.stored is None:
            self.stored = self.graph.temporary(self.element, self.shape)
        return self.stored


class Read(Expr):
    """An element of a computed tensor."""

    __slots__ = ()
    detail: Computed
    operands: tuple[Index, ...]


@dataclass(eq=False)
class Work:
    """A kernel that has to run, before `anchor`. Its errors point at `place`."""

    kernel: Kernel
    place: Op
    anchor: Op
    is_scalar: bool = False
    """Whether the code around it does the work itself. Its effects are then the op's results."""
    is_copy: bool = False
    """Whether it fills a new buffer, in row-major order."""

    @property
    def buffers(self) -> list[Buffer]:
        return self.kernel.buffers


@dataclass(eq=False)
class Handover:
    """An op that stays, and takes memrefs in place of its tensors, or uses some in its regions."""

    anchor: Op
    operands: dict[int, Stored] = field(default_factory=dict)
    graphs: list[Graph] = field(default_factory=list)
    buffers: list[Buffer] = field(default_factory=list)
    """Those of the graphs around it that it uses. Fusion finds them."""


class Graph:
    def __init__(self, block: Block, on_device: bool) -> None:
        self.block, self.on_device = block, on_device
        self.steps: list[Computed | Work | Handover] = []
        self.borrowed: list[Buffer] = []
        """The buffers of other graphs that it uses. Fusion finds them."""
        self.received: list[Buffer] = []
        """The buffers that it owns but did not allocate: results, and what a loop carries."""

    def temporary(self, element: Attribute, shape: Sequence[Index]) -> Stored:
        return Stored(Buffer(element, product(shape), owner=self), shape)

    def add(self, place: Op, indices: Shape, formula: Expr) -> Computed:
        """Add a tensor whose `indices` come from `counters`, in any order."""
        tensor = Computed(self, place, indices, formula)
        if not tensor.is_view:
            self.steps.append(tensor)
        return tensor

    def define(
        self, place: Op, shape: Sequence[Index], formula: Callable[[Shape], Expr]
    ) -> Computed:
        indices = counters(shape)
        return self.add(place, indices, formula(indices))

    def write(self, place: Op, source: Tensor, target: Stored, anchor: Op | None = None) -> Work:
        indices = counters(source.shape)
        kernel = Kernel(axes_of(indices), (target.store(indices, source[indices]),))
        work = Work(kernel, place, anchor or place)
        self.steps.append(work)
        return work

    def copy(self, place: Op, tensor: Tensor) -> Stored:
        """Return the tensor in a new buffer. That costs nothing if it has no other use."""
        source = _unreshaped(tensor)
        target = self.temporary(source.element, source.shape)
        origin = source.place if isinstance(source, Computed) else place
        self.write(origin, source, target, place).is_copy = True
        return Stored(target.buffer, tensor.shape)

    def borrow(self, place: Op, tensor: Tensor) -> Stored:
        """Return the tensor in a buffer that may only be read."""
        source = _unreshaped(tensor)
        if isinstance(source, Computed) and not source.is_view:
            source = source.keep()
        if isinstance(source, Stored) and source.is_whole:
            return Stored(source.buffer, tensor.shape)
        return self.copy(place, tensor)


def _unreshaped(tensor: Tensor) -> Tensor:
    return tensor.reshapes or tensor
