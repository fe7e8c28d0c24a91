"""What lies between a fused kernel and its schedule.

Host code is the same for all targets. It launches a thread for each of the kernel's rows, in
workgroups of `THREADS`, and the kernel's first body does just that. The `gpu.func` also keeps the
`Kernel`, from which a target's schedule can write another body, with its own block and grid.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from fractions import Fraction
from hashlib import sha256
from typing import Any, NamedTuple, cast

from xdsl.ir import Attribute, Block, SSAValue

from gpuspv.mlir.analysis.kernels import GRID_SCALE
from gpuspv.mlir.builder import Builder, Operand, Value
from gpuspv.mlir.dialects.gpu import WORKGROUP_COUNT
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.attributes import Spelt
from gpuspv.mlir.ir.constants import dense_array, integer_attribute
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.syntax.enums import keywords
from gpuspv.passes.tensors.buffers import Buffer
from gpuspv.passes.tensors.emitter import PROVED_ACCESS, Emitter
from gpuspv.passes.tensors.expressions import walk
from gpuspv.passes.tensors.indices import ZERO, Axis, Index, points
from gpuspv.passes.tensors.kernel import Kernel
from gpuspv.passes.tensors.scalars import Apply, Load, Outside

FUSED = "gpuspv.fused"
THREADS = 64


class Fused(Spelt[Kernel]):
    """Prints as a string. A `gpu.func` that is read back with that keeps its first body."""

    name = FUSED

    def __str__(self) -> str:
        return f'"{sha256(self.data.text.encode()).hexdigest()[:32]}"'


class Workgroup(Emitter):
    """Emits the body of a scheduled kernel."""

    def __init__(self, function: Op, kernel: Kernel, schedule: Schedule) -> None:
        block = function.body.block
        b = Builder(function, block)
        arguments: dict[Any, SSAValue] = dict(zip(kernel.buffers, block.args, strict=False))
        for scalar, passed in zip(kernel.scalars, block.args[len(arguments) :], strict=True):
            arguments[scalar] = b.wrap(passed).cast("index_cast", scalar.type).ssa
        super().__init__(b, arguments.__getitem__, sizes_are_checked=True)
        self._arguments = arguments
        self._function = function
        bound = schedule.groups.number or None
        self.number = b.value("gpu.block_id", dimension="x", upper_bound=bound)
        """Which workgroup this is. The grid has only an x dimension."""
        self.thread = b.value("gpu.thread_id", dimension="x", upper_bound=schedule.threads)

    def own(self, count: Index, work: Callable[[Index], None]) -> None:
        """Do this workgroup's piece of work, if it has one. There are enough groups for all."""
        if count.number is not None:
            work(self.variable(self.number, count))
        else:
            has_work = self.number.ult(self.value(count))
            self.when(has_work, lambda: work(self.variable(self.number, count)))

    def each(self, count: Index, work: Callable[[Index], None]) -> None:
        """Do this workgroup's share of some pieces of work, however many groups were launched.

        Spare groups lie evenly between the busy ones, since a CPU gives each core a run of groups.
        """
        if count.number is not None:
            self.own(count, work)
            return
        piece, pieces = Axis(count), self.value(count)
        groups = self.builder.value("gpu.grid_dim", dimension="x")
        spacing = groups.divui(pieces.min(groups).max(1)).max(1)
        first = self.number.remui(spacing).eq(0).select(self.number.divui(spacing), pieces)
        busy = (groups + spacing - 1).divui(spacing)
        self.loop([piece], lambda: work(piece.index), share=(first, busy))

    def variable(self, value: Operand, extent: Index | int) -> Index:
        """Return an index that has a value, which is below `extent`."""
        axis = Axis(extent)
        self.bind(axis, value)
        return axis.index

    def clamped(self, position: Index, size: Index) -> Index:
        return self.variable(self.value(position).min(self.value(size - 1)), size)

    def part(self, size: Index, first: Index, most: int) -> Index:
        """Return how many of up to `most` positions from `first`, a multiple of it, exist."""
        if size % most is ZERO:
            return Index.of(most)
        if first is ZERO and size.number is not None:
            return Index.of(min(size.number, most))
        return self.variable(self.value(size - first).min(most), most + 1)

    def inside(self, position: Index, size: Index, extent: int, work: Callable[[], None]) -> None:
        """Do some work unless a position, in a tile of this extent, lies past the edge."""
        if size % extent is ZERO or position.is_below(size):
            with self.scope():
                work()
        else:
            self.when(self.value(position).ult(self.value(size)), work)

    def bind_all(self, indices: Mapping[Axis, Index]) -> None:
        for axis, index in indices.items():
            self.bind(axis, self.value(index))

    def put(self, array: Buffer, position: Index, value: Value) -> None:
        at = [self.value(position)]
        self.builder.op("memref.store", value, self.memref(array), at, attributes=PROVED_ACCESS)

    def private(self, element: Attribute, size: int) -> Buffer:
        """Return a new array of the thread's own."""
        buffer, block = Buffer(element, Index.of(size)), self._function.body.block
        with self.builder.inside(block, cast(Op, block.first_op)):
            self._arguments[buffer] = self.builder.op("memref.alloca", type=buffer.type).results[0]
        return buffer

    def shared(self, element: Attribute, size: int) -> Buffer:
        """Return a new array in workgroup memory."""
        space, block = keywords("gpu.address_space", "workgroup"), self._function.body.block
        count = (self._function.integer(WORKGROUP_COUNT) or 0) + 1
        self._function.attributes[WORKGROUP_COUNT] = integer_attribute(count, types.I64)
        buffer = Buffer(element, Index.of(size))
        type = types.memref_type(element, [size], space=space)
        self._arguments[buffer] = block.insert_arg(type, len(block.args))
        return buffer


class Schedule(NamedTuple):
    threads: int
    """Of a workgroup, all along x."""
    groups: Index
    """The workgroups that have work."""
    emit: Callable[[Workgroup], None]
    rows_per_group: int = THREADS
    """Where `groups` depends on dynamic sizes, about one is launched for this many rows.

    That may be more than `groups`. If it may be fewer, `emit` has to loop by `gpu.grid_dim`.
    """


def launched_groups(kernel: Kernel) -> Index:
    return points(kernel.rows).ceildiv(THREADS)


def is_schedulable(kernel: Kernel) -> bool:
    """Tell whether a kernel is plain arithmetic on scalars, which needs no expansion."""
    names = (expr.detail.name for expr in kernel.expressions if isinstance(expr, Apply))
    found = [*(expr.type for expr in kernel.expressions), *(b.element for b in kernel.buffers)]
    scalars = (type for type in found if type is not types.NONE)
    are_scalars = all(types.is_scalar(t) and t.name not in types.BYTE_FLOATS for t in scalars)
    is_plain = all(name.startswith(("arith.", "math.", "index.")) for name in names)
    return are_scalars and is_plain and not kernel.effects and not kernel.ordered


def passed_type(kernel: Kernel, scalar: Outside) -> Attribute:
    """An `index` argument has 32 bits on Vulkan, so one that is just a number goes as an `i64`."""
    if scalar.type is not types.INDEX or type(scalar) is not Outside:
        return scalar.type
    addresses = [index for e in kernel.expressions if isinstance(e, Load) for index in e.operands]
    addresses += (index for store in kernel.stores for index in store.indices)
    return types.INDEX if scalar in walk(addresses) else types.I64


def write_body(function: Op, kernel: Kernel, schedule: Schedule) -> None:
    """Give a kernel's `gpu.func` a body, in place of any that it has."""
    region = function.body
    for block in list(region.blocks):
        region.detach_block(block)
    region.add_block(Block(arg_types=function.function_type.inputs.data))
    function.properties["known_block_size"] = dense_array([schedule.threads, 1, 1], types.I32)
    function.attributes[WORKGROUP_COUNT] = integer_attribute(0, types.I64)
    workgroup = Workgroup(function, kernel, schedule)
    schedule.emit(workgroup)
    workgroup.builder.op("gpu.return")


def reschedule(function: Op, kernel: Kernel, schedule: Schedule) -> None:
    write_body(function, kernel, schedule)
    launched, wanted = launched_groups(kernel).number, schedule.groups.number
    if launched and wanted:
        scale = Fraction(wanted, launched)
    else:
        scale = Fraction(THREADS, schedule.rows_per_group)
    function.attributes[GRID_SCALE] = dense_array([scale.numerator, scale.denominator])
