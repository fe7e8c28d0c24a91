"""How a failed thread tells the runtime: a buffer that the kernel takes as its last argument."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import SSAValue

from gpuspv.mlir.analysis.kernels import ROLE
from gpuspv.mlir.analysis.lookup import written_at
from gpuspv.mlir.builder import Builder, Value
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.op import Op
from gpuspv.passes.faults.arguments import add_argument

FAULT = "gpuspv.fault"
"""The function that a failed bounds check calls, with the index and the size."""
MESSAGE = "gpuspv.message"
CHECKED = "gpuspv.checked"
"""Marks a function that has such a call."""

_RECORD = types.memref_type(types.I32, [5])
_FLAG = types.memref_type(types.I1, [])


class Channel(NamedTuple):
    record: SSAValue
    """The number of the first message of any thread, or 0, and then that fault's two values."""
    is_sound: SSAValue
    """This thread's own flag, which is true until it fails."""

    def report(self, b: Builder, number: int, values: Sequence[SSAValue]) -> None:
        b.op("memref.store", 0, self.is_sound, [])
        claim = b.constant(number, types.I32)

        def keep_the_first(earlier: Value) -> list[Value]:
            return [earlier.eq(0).select(claim, earlier)]

        def write_values() -> None:
            for position, value in enumerate(b.values(values)):
                for half, word in enumerate((value, value >> 32)):
                    place = [1 + 2 * position + half]
                    b.op("memref.store", word.cast("index_cast", types.I32), self.record, place)

        claiming = b.region([types.I32], keep_the_first, terminator="memref.atomic_yield")
        earlier = b.value("memref.generic_atomic_rmw", self.record, [0], regions=[claiming])
        if values:
            b.if_else(earlier.eq(0), write_values)

    def thread_is_sound(self, b: Builder) -> Value:
        return b.value("memref.load", self.is_sound, [])

    def all_are_sound(self, b: Builder) -> Value:
        return b.value(
            "memref.atomic_rmw", b.constant(0, types.I32), self.record, [0], kind="ori"
        ).eq(0)


def is_fault(op: Op) -> bool:
    return op.name == "cf.assert" or MESSAGE in op.attributes


def message_of(op: Op) -> str:
    file, line, column = written_at(op)
    place = _literal(f"{file}:{line}:{column}: ") if op.source else ""
    if op.name == "cf.assert":
        return f"{place}assertion failed: {_literal(op.string('msg') or '')}"
    return f"{place}{op.string(MESSAGE)}"


def _literal(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def open_channel(function: Op) -> Channel:
    """Give a kernel its buffer and its flag, or a function arguments for both."""
    if "gpu.kernel" not in function.attributes:
        channel = Channel(add_argument(function, _RECORD), add_argument(function, _FLAG))
        del function.properties["arg_attrs"]
        return channel
    record = add_argument(function, _RECORD, {ROLE: StringAttr("faults")})
    entry = function.body.blocks[0]
    b = Builder(function, entry, entry.first_op)  # type: ignore[arg-type]
    flag = b.value("memref.alloca", type=_FLAG)
    b.op("memref.store", 1, flag, [])
    return Channel(record, flag.ssa)
