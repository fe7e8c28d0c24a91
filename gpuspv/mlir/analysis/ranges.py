"""The range of each integer in a `gpu.module`, worked out when it is first asked for.

    ranges = Ranges(module, extent_bits=32)
    if ranges.of(position).within(Range(0, size - 1)): ...

A range holds wherever its value is used, so a branch on the value does not narrow it. That of a
vector holds for every lane. Undefined behaviour and poison are taken not to occur.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Block, BlockArgument, OpResult, SSAValue

from gpuspv.mlir.analysis.device import DeviceModule
from gpuspv.mlir.analysis.intervals import (
    ARITH_NAMES,
    INT32,
    NATURAL_INT32,
    TRANSFERS,
    UINT32,
    Range,
    comparison,
    full_range,
    hull,
)
from gpuspv.mlir.analysis.value_flow import ValueFlow
from gpuspv.mlir.analysis.vector_lanes import REARRANGEMENTS
from gpuspv.mlir.ir.constants import element_bits
from gpuspv.mlir.ir.folding import integer_of
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.types import DYNAMIC, INDEX, bit_width, element_of, shape_of

# The runtime refuses a launch that has more along one axis.
_MOST_THREADS = INT32.high
_MOST_THREADS_IN_BLOCK = 65_536

_AXES = ("gpu.thread_id", "gpu.block_dim", "gpu.block_id", "gpu.grid_dim", "gpu.global_id")
_SUBGROUPS = ("gpu.lane_id", "gpu.subgroup_id", "gpu.subgroup_size", "gpu.num_subgroups")
_LOOPS = ("scf.for", "scf.while")
_SIGNED_CASTS = ("arith.extsi", "arith.trunci", "arith.index_cast")
_UNSIGNED_CASTS = ("arith.extui", "arith.index_castui")
_CHOICES = {
    **dict.fromkeys(REARRANGEMENTS, slice(None)),
    "gpu.subgroup_broadcast": slice(1),
    "vector.extract": slice(1),
    "vector.from_elements": slice(None),
    "vector.insert": slice(2),
    "vector.shape_cast": slice(1),
    "vector.to_elements": slice(1),
}
"""The operands from which every lane of these ops' results comes."""
_COMPUTED = frozenset({*TRANSFERS, *_SIGNED_CASTS, *_UNSIGNED_CASTS, "arith.cmpi", "arith.select"})

_GUESSES = (Range(0, 2**16), NATURAL_INT32, INT32, UINT32)
"""What a value that depends on itself is tried with, in turn."""
_DEEPEST_GUESS = 32


def arith_name(op: Op) -> str:
    return ARITH_NAMES.get(op.name, op.name)


def predicate_of(comparison: Op) -> str:
    return (comparison.words("predicate") or comparison.words("pred"))[0]


class Ranges:
    def __init__(self, module: DeviceModule, extent_bits: int = 64) -> None:
        """`extent_bits` is how many bits an `index` argument, size, stride or offset has."""
        self.flow = ValueFlow(module)
        self._extents = full_range(extent_bits)
        self._blocks = {id(each.op): each.signature.workgroup_size for each in module.entry_points}
        self._known: dict[int, Range] = {}
        self._guessing: dict[int, Range] = {}
        self._relied_on: set[int] = set()
        self._failures: dict[int, int] = {}

    def of(self, value: SSAValue) -> Range:
        """Return the range of an integer, an index or a vector of them."""
        known, waiting, opened = self._known, [value], set[int]()
        while id(value) not in known:
            if id(value) in self._guessing:
                self._relied_on.add(id(value))
                return self._guessing[id(value)]
            current = waiting[-1]
            missing = [
                each
                for each in self._operands(current)
                if id(each) not in known and id(each) not in self._guessing
            ]
            if missing and id(current) in opened:  # In unreachable blocks, ops may form a circle.
                known[id(waiting.pop())] = full_range(_bits_of(current))
            elif missing:
                opened.add(id(current))
                waiting += missing
            elif id(waiting.pop()) not in known:
                known[id(current)] = self._evaluate(current)
        return known[id(value)]

    def _operands(self, value: SSAValue) -> Sequence[SSAValue]:
        """Return what to work out first, so that a long chain of ops takes no recursion."""
        if isinstance(value, BlockArgument):
            op = cast("Op", value.block.parent_op())
            # What a loop starts with does not depend on the loop, so it needs no guess.
            is_header = op.name in _LOOPS and value.block.parent is op.regions[0]
            return (self.flow.sources(value) or ())[:1] if is_header else ()
        op = cast("Op", value.owner)
        name = arith_name(op)
        if name in _COMPUTED:
            return op.inputs
        if name in _CHOICES:
            return op.inputs[_CHOICES[name]]
        return self.flow.sources(value) or () if op.regions else ()

    def _evaluate(self, value: SSAValue) -> Range:
        bits = _bits_of(value)
        sources = self.flow.sources(value)
        if sources is not None:
            return self._merged(value, sources, bits)
        if isinstance(value, BlockArgument):
            found = self._of_argument(value, bits)
        else:
            found = self._of_result(cast("OpResult", value), bits)
        return full_range(bits) if found is None else found.wrapped(bits)

    def _merged(self, value: SSAValue, sources: Sequence[SSAValue], bits: int) -> Range:
        """Guess a range, and keep the guess if all that reaches the value then stays within it."""
        key, known = id(value), self._known
        if len(self._guessing) >= _DEEPEST_GUESS:
            return full_range(bits)
        guesses = [*(each for each in _GUESSES if each.within(full_range(bits))), full_range(bits)]
        while True:
            guess = self._guessing[key] = guesses[self._failures.get(key, 0)]
            settled = len(known)
            self._relied_on.discard(key)
            found = hull(self._passed(source, value) for source in sources)
            del self._guessing[key]
            if key not in self._relied_on or found.within(guess):
                return found
            while len(known) > settled:
                known.popitem()
            later = range(self._failures.get(key, 0) + 1, len(guesses))
            self._failures[key] = next(at for at in later if found.within(guesses[at]))

    def _passed(self, source: SSAValue, destination: SSAValue) -> Range:
        """The body of an `scf.while` gets only the values that pass its test."""
        found, block = self.of(source), destination.owner
        loop = block.parent_op() if isinstance(block, Block) else None
        if loop is None or loop.name != "scf.while" or block.parent is not loop.regions[1]:
            return found
        test = cast("Op", loop.regions[0].block.last_op).inputs[0].owner
        if not (isinstance(test, Op) and arith_name(test) == "arith.cmpi"):
            return found
        if test.inputs[0] is not source:
            return found
        predicate, bound = predicate_of(test), self.of(test.inputs[1])
        is_strict, (low, high) = predicate[-1] == "t", found
        if predicate in ("slt", "sle") or (predicate in ("ult", "ule") and bound.low >= 0):
            low = low if predicate[0] == "s" else max(low, 0)
            return Range(low, max(min(high, bound.high - is_strict), low))
        if predicate in ("sgt", "sge"):
            return Range(min(max(low, bound.low + is_strict), high), high)
        return found

    def _of_argument(self, argument: BlockArgument, bits: int) -> Range | None:
        op = cast("Op", argument.block.parent_op())
        if op.name == "gpu.func" and element_of(argument.type) is INDEX:
            return self._extents
        if op.name != "scf.for":
            return None
        start, stop = self.of(op.inputs[0]), self.of(op.inputs[1])
        if op.get("unsignedCmp") is not None:
            start, stop = start.unsigned(bits), stop.unsigned(bits)
        return Range(start.low, max(stop.high - 1, start.low))

    def _of_result(self, result: OpResult, bits: int) -> Range | None:
        op = cast("Op", result.op)
        name = arith_name(op)
        if name == "arith.constant":
            patterns = set(element_bits(op.properties["value"]))
            return hull(Range(pattern, pattern).wrapped(bits) for pattern in patterns)
        if name in TRANSFERS:
            a, b = map(self.of, op.inputs)
            return _of_idiom(op) or TRANSFERS[name](a, b, bits)
        if name == "arith.cmpi":
            a, b = map(self.of, op.inputs)
            return comparison(predicate_of(op), a, b, _bits_of(op.inputs[0]))
        if name == "arith.select":
            condition, if_true, if_false = map(self.of, op.inputs)
            return hull(if_true if end else if_false for end in condition)
        if name in _SIGNED_CASTS:
            return self.of(op.inputs[0])
        if name in _UNSIGNED_CASTS:
            return self.of(op.inputs[0]).unsigned(_bits_of(op.inputs[0]))
        if name in _CHOICES:
            return hull(map(self.of, op.inputs[_CHOICES[name]]))
        if name in _AXES or name in _SUBGROUPS:
            return self._of_position(op)
        return self._of_extent(op, result.index)

    def _of_position(self, op: Op) -> Range:
        is_count = op.name.endswith(("dim", "size", "subgroups"))
        least, most = 1, _MOST_THREADS_IN_BLOCK
        if op.name in _AXES:
            if size := self._block_size(op):
                least = most = size
            if op.name in ("gpu.block_id", "gpu.grid_dim"):
                least, most = 1, _MOST_THREADS // least
            elif op.name == "gpu.global_id":
                most = _MOST_THREADS // least * least
        most = min(most, op.integer("upper_bound") or most)
        return Range(min(least, most), most) if is_count else Range(0, most - 1)

    def _block_size(self, op: Op) -> int | None:
        function: Op | None = op
        while function is not None and id(function) not in self._blocks:
            function = function.enclosing
        block = self._blocks.get(id(function))
        return block and block["xyz".index(op.words("dimension")[0])]

    def _of_extent(self, op: Op, position: int) -> Range | None:
        if op.name not in ("memref.dim", "memref.extract_strided_metadata"):
            return Range(0, 64) if op.name in ("memref.rank", "index.sizeof") else None
        type_ = op.inputs[0].type
        shape = shape_of(type_) if isinstance(type_, MemRefType) else ()
        dimension = integer_of(op.inputs[1]) if op.name == "memref.dim" else position - 2
        size = dict(enumerate(shape)).get(-1 if dimension is None else dimension)
        if size is not None and size != DYNAMIC:
            return Range(size, size)
        is_size = op.name == "memref.dim" or size is not None
        return Range(0, self._extents.high) if is_size else self._extents


def _bits_of(value: SSAValue) -> int:
    return bit_width(element_of(value.type))


def _of_idiom(op: Op) -> Range | None:
    """Know the expressions whose operands depend on each other: the grid's ids and its size."""
    name = arith_name(op)
    if name == "arith.muli" and _axis_of(op, "gpu.block_id"):
        return Range(0, _MOST_THREADS)
    if name == "arith.muli" and _axis_of(op, "gpu.grid_dim"):
        return Range(1, _MOST_THREADS)
    if name == "arith.addi":
        for first, thread in op.inputs, op.inputs[::-1]:
            axis = _axis(thread, "gpu.thread_id")
            if axis and axis == _axis_of(first.owner, "gpu.block_id"):
                return Range(0, _MOST_THREADS - 1)
    return None


def _axis_of(product: object, factor: str) -> tuple[str, ...]:
    """Return the axis of an op that multiplies `factor` by the block's size along it."""
    if isinstance(product, Op) and arith_name(product) == "arith.muli":
        for first, second in product.inputs, product.inputs[::-1]:
            if (axis := _axis(first, factor)) and axis == _axis(second, "gpu.block_dim"):
                return axis
    return ()


def _axis(value: SSAValue, name: str) -> tuple[str, ...]:
    owner = value.owner
    return owner.words("dimension") if isinstance(owner, Op) and owner.name == name else ()
