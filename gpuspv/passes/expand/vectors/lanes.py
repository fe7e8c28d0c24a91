"""Lets a rule say what an op does to one lane, whether that is then written out or put in loops.

Written out, a vector stays an SSA value. In loops it lies in an array in the thread's own memory.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from math import prod
from typing import NamedTuple, cast

from xdsl.dialects.builtin import VectorType
from xdsl.ir import Attribute, Block, SSAValue

from gpuspv.abi.signature import row_major_strides
from gpuspv.mlir.analysis.vector_lanes import Window, positions
from gpuspv.mlir.builder import Value
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.constants import dense_array, element_bits
from gpuspv.mlir.ir.op import Op
from gpuspv.passes.expand.builder import Expander, Index, dot
from gpuspv.passes.expand.vectors.costs import is_large


class WholeAxis(NamedTuple):
    """In `tabulate`, stands for every coordinate along one of the result's dimensions at once."""

    number: int


Position = Sequence[Index | WholeAxis]
Step = Callable[..., Sequence[Value] | None]
"""Takes a position and the carried values, and returns those."""


def lane_count(type: Attribute) -> int:
    return prod(types.shape_of(type))


def reshaped(value: Value, type: Attribute) -> Value:
    return (
        value if value.type is type else value.builder.value("vector.shape_cast", value, type=type)
    )


def _flat_type(type: Attribute) -> Attribute:
    return types.vector_type(types.element_of(type), [lane_count(type)])


class LaneBuilder(Expander):
    def __init__(self, function: Op, symbols: set[str]) -> None:
        super().__init__(function)
        self.symbols = symbols
        """The names in the function's module, once a rule has asked for them."""
        self.is_in_kernel = (
            function.enclosing is not None and function.enclosing.name == "gpu.module"
        )
        self.loops = False
        """Whether the current op becomes loops."""
        self.tabulated: tuple[int, ...] = ()
        """The shape whose lanes `tabulate` is computing all at once."""
        self.mask: Lanes | None = None
        self.passthru: Lanes | None = None
        """This and `mask` are the operands of the `vector.mask` around the current op."""
        self.arrays: dict[SSAValue, Value] = {}
        """The vectors that lie in memory."""
        self.stand_ins: list[Op] = []
        """What gives those as SSA values, in case an op that is not expanded wants one."""
        self.temporaries: list[Value] = []
        """The arrays that only the current op needs."""
        self.spare: defaultdict[int, list[Value]] = defaultdict(list)
        """The arrays that hold nothing, by the id of their type."""

    def before_op(self) -> AbstractContextManager[None]:
        """Make ops outside the loops and branches that are being built."""
        return self.inside(cast(Block, self.place.parent), self.place)

    def new_array(self, vector: Attribute) -> Value:
        type = types.memref_type(types.element_of(vector), [lane_count(vector)])
        if self.spare[id(type)]:
            return self.spare[id(type)].pop()
        with self.at_entry():
            return self.value("memref.alloca", type=type)

    def release(self, array: Value) -> None:
        self.spare[id(array.type)].append(array)

    def lanes(self, value: SSAValue) -> Lanes:
        return Lanes(self, value)

    def output(self, type: Attribute) -> ResultLanes:
        return ResultLanes(self, type, self.new_array(type) if self.loops else None)

    def each(self, shape: Sequence[int], step: Step, *carried: Value) -> Sequence[Value]:
        """Take a step for each position in a shape, in the order of its lanes."""
        return (self.in_loops if self.loops else self.written_out)(shape, step, *carried)

    def written_out(self, shape: Sequence[int], step: Step, *carried: Value) -> Sequence[Value]:
        for position in positions(shape):
            carried = tuple(step(position, *carried) or ())
        return carried

    def in_loops(self, shape: Sequence[int], step: Step, *carried: Value) -> Sequence[Value]:
        def within(outer: list[Index], *state: Value) -> Sequence[Value]:
            if len(outer) == len(shape):
                return step(outer, *state) or ()
            if shape[len(outer)] == 1:
                return within([*outer, 0], *state)
            return self.loop(0, shape[len(outer)], 1, lambda i, *s: within([*outer, i], *s), *state)

        return within([], *carried)

    def build(self, type: Attribute, lane: Callable[[Sequence[Index]], Value]) -> Value:
        """Make a vector or a scalar, one lane at a time."""
        if not isinstance(type, VectorType):
            return lane(())
        output = self.output(type)
        self.each(types.shape_of(type), lambda position: output.put(position, lane(position)))
        return output.finish()

    def tabulate(self, type: Attribute, lane: Callable[[Position], Value]) -> Value:
        """Like `build`, where a lane is only arithmetic on operands' lanes.

        Written out, that arithmetic is done once on whole vectors, which takes far fewer ops.
        """
        if self.loops or lane_count(type) == 1:
            return self.build(type, lane)
        self.tabulated = types.shape_of(type)
        flat = lane([WholeAxis(number) for number in range(len(self.tabulated))])
        self.tabulated = ()
        return reshaped(flat, type)


class Lanes:
    """Reads an operand. A scalar has its own value in every lane."""

    def __init__(self, b: LaneBuilder, value: SSAValue) -> None:
        self._b = b
        self._value = value
        self._strides = row_major_strides(types.shape_of(value.type))
        self._conversion: Callable[[Value], Value] = lambda lane: lane

    def converted(self, conversion: Callable[[Value], Value]) -> Lanes:
        """Apply elementwise ops to each lane, without repeating them where that can be helped."""
        if not self._b.loops:
            return Lanes(self._b, conversion(self._b.wrap(self._value)).ssa)
        lanes = Lanes(self._b, self._value)
        lanes._conversion = conversion
        return lanes

    def at(self, position: Position) -> Value:
        if not self._b.tabulated:
            return self[dot(cast("Sequence[Index]", position), self._strides)]
        start, strides = 0, [0] * len(self._b.tabulated)
        for coordinate, stride in zip(position, self._strides, strict=False):
            if isinstance(coordinate, WholeAxis):
                strides[coordinate.number] = stride
            else:
                start += cast(int, coordinate) * stride
        return self._gathered(Window(0, strides, start).lanes(self._b.tabulated))

    def __getitem__(self, number: Index) -> Value:
        """Return a lane by its number."""
        if self.splat is not None:
            lane = self.splat
        elif isinstance(number, int) and not (self._is_in_memory and is_large(self._value.type)):
            lane = self._elements[number]
        else:
            lane = self._b.load(self._array.ssa, [number])
        return self._conversion(lane)

    @cached_property
    def splat(self) -> Value | None:
        """The scalar that is known to fill every lane."""
        b, type, owner = self._b, self._value.type, self._value.owner
        if not isinstance(type, VectorType):
            return b.wrap(self._value)
        if not is_splat(self._value):
            return None
        maker = cast(Op, owner)
        if maker.inputs:
            return b.wrap(maker.inputs[0])
        with b.before_op():
            if maker.name == "ub.poison":
                return b.value("ub.poison", type=type.element_type)
            return b.from_bits(element_bits(maker.properties["value"])[0], type.element_type)

    @property
    def _is_in_memory(self) -> bool:
        return self._value in self._b.arrays

    @cached_property
    def _elements(self) -> Sequence[Value]:
        b, owner, type = self._b, self._value.owner, self._value.type
        if isinstance(owner, Op) and owner.name == "vector.from_elements":
            return b.values(owner.inputs)
        scalar = types.element_of(type)
        with b.before_op():
            if isinstance(owner, Op) and owner.name == "arith.constant" and scalar is types.I1:
                return [b.from_bits(bit, scalar) for bit in element_bits(owner.properties["value"])]
            results = [scalar] * lane_count(type)
            return b.values(b.op("vector.to_elements", self._value, type=results).results)

    @cached_property
    def _flat(self) -> Value:
        value, type = self._b.wrap(self._value), self._value.type
        with self._b.before_op():
            return reshaped(value, _flat_type(type))

    @cached_property
    def _array(self) -> Value:
        b = self._b
        if self._is_in_memory:
            return b.arrays[self._value]
        array = b.new_array(self._value.type)
        b.temporaries.append(array)
        with b.before_op():
            b.op("vector.store", self._flat, array, [0])
        return array

    def _gathered(self, numbers: list[int]) -> Value:
        b = self._b
        type = types.vector_type(types.element_of(self._value.type), [len(numbers)])
        if not isinstance(self._value.type, VectorType):
            return b.value("vector.broadcast", self._value, type=type)
        if numbers == list(range(lane_count(self._value.type))):
            return self._flat
        return b.value(
            "vector.shuffle", self._flat, self._flat, type=type, mask=dense_array(numbers)
        )


def is_splat(vector: SSAValue) -> bool:
    owner = vector.owner
    if not isinstance(owner, Op):
        return False
    if owner.name == "arith.constant":
        return len(element_bits(owner.properties["value"])) == 1
    if owner.name == "vector.broadcast":
        return not isinstance(owner.inputs[0].type, VectorType)
    return owner.name == "ub.poison"


def is_variable(array: Value) -> bool:
    """Tell an array that may be overwritten from a constant table."""
    return cast(Op, array.ssa.owner).name == "memref.alloca"


class ResultLanes:
    """Collects the lanes of a result, in `array` if there is one."""

    def __init__(self, b: LaneBuilder, type: Attribute, array: Value | None) -> None:
        self._b = b
        self.type = type
        self._array = array
        self._strides = row_major_strides(types.shape_of(type))
        self._lanes: dict[Index, Value] = {}

    def put(self, position: Sequence[Index], lane: Value) -> None:
        self[dot(position, self._strides)] = lane

    def __setitem__(self, number: Index, lane: Value) -> None:
        if self._array is None:
            self._lanes[number] = lane
        else:
            self._b.store(lane, self._array.ssa, [number])

    def finish(self) -> Value:
        b, type = self._b, self.type
        if self._array is None:
            lanes = [self._lanes[number] for number in range(lane_count(type))]
            return b.value("vector.from_elements", lanes, type=type)
        flat = b.value("vector.load", self._array, [0], type=_flat_type(type))
        vector = reshaped(flat, type)
        b.stand_ins += dict.fromkeys(cast(Op, each.ssa.owner) for each in (flat, vector))
        b.arrays[vector.ssa] = self._array
        return vector
