"""How a failed thread tells the runtime: a buffer that the kernel takes as its last argument.

Writing that buffer at each check costs a sound thread nothing, but a driver's compile time grows
with the square of the number of such writes. So in a module with many checks, each only keeps a
note in the thread's own variables, with no branch, and the thread reports its note later.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import StringAttr, SymbolRefAttr
from xdsl.ir import Attribute, SSAValue

from gpuspv.mlir.analysis.kernels import FAULTS, ROLE
from gpuspv.mlir.builder import Builder, Operand, Value
from gpuspv.mlir.dialects import create
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.op import Op
from gpuspv.passes.faults.arguments import add_argument

CHECK = "gpuspv.check"
"""The function that a bounds check calls, with whether it holds, the index and the size."""
CHECKED = "gpuspv.checked"
"""Marks a function that has such a call."""

_RECORD = types.memref_type(types.I32, [5])
_FLAG = types.memref_type(types.I1, [])
_NOTE = [types.memref_type(each, []) for each in (types.I32, types.INDEX, types.INDEX)]


class Channel(NamedTuple):
    record: SSAValue
    """The number of the first message of any thread, or 0, and then that fault's two values."""
    is_sound: SSAValue
    """This thread's own flag, which is true until it fails."""
    note: Sequence[SSAValue]
    """The same three numbers for this thread's first fault, if the module keeps notes."""

    @property
    def memrefs(self) -> list[SSAValue]:
        return [self.record, self.is_sound, *self.note]

    def report(self, b: Builder, number: Operand, *values: Operand) -> None:
        claim = b.wrap(number, types.I32)

        def keep_the_first(earlier: Value) -> list[Value]:
            return [earlier.eq(0).select(claim, earlier)]

        def write_values() -> None:
            words = (word for value in b.values(values) for word in (value, value >> 32))
            for place, word in enumerate(words, 1):
                b.op("memref.store", word.cast("index_cast", types.I32), self.record, [place])

        claiming = b.region([types.I32], keep_the_first, terminator="memref.atomic_yield")
        earlier = b.value("memref.generic_atomic_rmw", self.record, [0], regions=[claiming])
        if values:
            b.if_else(earlier.eq(0), write_values)

    def report_note(self, b: Builder) -> None:
        if self.note:
            b.if_else(~self.thread_is_sound(b), lambda: self.report(b, *self.read_note(b)))

    def read_note(self, b: Builder) -> list[Value]:
        return [b.value("memref.load", variable, []) for variable in self.note]

    def write_note(self, b: Builder, values: Sequence[Operand] = (0, 0, 0)) -> None:
        for value, variable in zip(values, self.note, strict=False):
            b.op("memref.store", value, variable, [])

    def thread_is_sound(self, b: Builder) -> Value:
        return b.value("memref.load", self.is_sound, [])

    def all_are_sound(self, b: Builder) -> Value:
        return b.value(
            "memref.atomic_rmw", b.constant(0, types.I32), self.record, [0], kind="ori"
        ).eq(0)


class Thread:
    """A channel's variables along a run of checks in a block, which loads and stores them once."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._is_sound: SSAValue | None = None
        self._note: list[Value] = []

    def is_sound(self, b: Builder) -> SSAValue:
        if self._is_sound is None:
            self._is_sound = self._channel.thread_is_sound(b).ssa
        return self._is_sound

    def check(self, b: Builder, fault: Op, number: int) -> None:
        """Replace a `cf.assert` or a bounds check."""
        channel, (holds, *values) = self._channel, b.values(fault.inputs)

        def fail() -> None:
            b.op("memref.store", 0, channel.is_sound, [])
            channel.report(b, number, *values)

        if channel.note:  # Each check overwrites the note, until one has failed.
            was_sound = b.wrap(self.is_sound(b))
            self._note = self._note or channel.read_note(b)
            for place, value in enumerate([b.wrap(number, types.I32), *values]):
                self._note[place] = was_sound.select(value, self._note[place])
            self._is_sound = (was_sound & holds).ssa
            b.op("memref.store", self._is_sound, channel.is_sound, [])
        else:
            b.if_else(holds, lambda: None, fail)  # A driver can join it to the access's branch.
            self._is_sound = None
        b.replace(fault)

    def save(self, b: Builder) -> None:
        self._channel.write_note(b, self._note)
        self._note = []


def open_channel(function: Op, keeps_notes: bool) -> Channel:
    """Give a kernel its buffer and its variables, or a function arguments for all of them."""
    variables = [_FLAG, *_NOTE * keeps_notes]
    if "gpu.kernel" not in function.attributes:
        record, flag, *note = (add_argument(function, type) for type in (_RECORD, *variables))
        del function.properties["arg_attrs"]
        return Channel(record, flag, note)
    record = add_argument(function, _RECORD, {ROLE: StringAttr("faults")})
    return _with_variables(_at_start(function), record, variables)


def open_region_channel(reduction: Op, keeps_notes: bool) -> Channel:
    """The region of a `gpu.all_reduce` captures nothing, so it finds the buffer by `FAULTS`."""
    b = _at_start(reduction)
    record = b.insert(create("memref.get_global", (), [_RECORD], {"name": SymbolRefAttr(FAULTS)}))
    return _with_variables(b, record.results[0], [_FLAG, *_NOTE * keeps_notes])


def declare_record(module: Op) -> None:
    """Declare the global that stands for the buffer of whichever kernel is running."""
    properties = {"sym_name": StringAttr(FAULTS), "type": _RECORD}
    module.body.block.add_op(create("memref.global", properties=properties, at=module))


def _at_start(owner: Op) -> Builder:
    entry = owner.body.blocks[0]
    return Builder(owner, entry, entry.first_op)  # type: ignore[arg-type]


def _with_variables(b: Builder, record: SSAValue, variables: Sequence[Attribute]) -> Channel:
    flag, *note = (b.value("memref.alloca", type=type).ssa for type in variables)
    channel = Channel(record, flag, note)
    b.op("memref.store", 1, flag, [])
    channel.write_note(b)
    return channel
