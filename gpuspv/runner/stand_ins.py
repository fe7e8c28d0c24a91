"""Copies that stand in for arrays that are read-only, or whose layout a type does not allow."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpuspv.runner.calls import Passer, PythonCall
from gpuspv.runner.device_arrays import DeviceArray
from gpuspv.runner.host_arrays import Array
from gpuspv.runner.memrefs import MemrefArgument, Shifted


class _StandIn:
    def __init__(self, argument: MemrefArgument, original: Array | DeviceArray) -> None:
        self.original, self.label = original, argument.label
        self.before = np.asarray(original)
        sizes = original.shape[: original.ndim - len(argument.vector)]
        strides, offset = _strides_of_copy(argument, sizes), argument.offset or 0
        memory = np.zeros(argument.span(sizes, strides, offset), np.uint8)
        self.copy = argument.view(memory, original.dtype, sizes, strides, offset)
        self.copy[...] = self.before
        self.passed = Shifted(self.copy, offset * argument.element_bytes)

    def check_is_alone(self, other: Array | DeviceArray) -> None:
        """The function would not see through one argument what it writes through the other."""
        if isinstance(self.original, DeviceArray) or isinstance(other, DeviceArray):
            return
        can_change = self.original.flags.writeable or other.flags.writeable
        if can_change and np.shares_memory(other, self.original):
            raise ValueError(
                f"{self.label} has to be copied, because of its layout or because it is "
                "read-only, but shares memory with another argument; pass a copy of it"
            )

    def write_back(self) -> None:
        if isinstance(self.original, DeviceArray):
            if self._has_changed():
                self.original.write(self.copy)
        elif self.original.flags.writeable and not _may_repeat_elements(self.original):
            self.original[...] = self.copy
        elif self._has_changed():
            problem = "repeats elements" if self.original.flags.writeable else "is read-only"
            raise ValueError(f"{self.label} {problem}, but the function writes to it")

    def _has_changed(self) -> bool:
        return self.before.tobytes() != self.copy.tobytes()


def prepare_again(
    failed: PythonCall, passers: Sequence[Passer], given: Sequence[object]
) -> PythonCall:
    """Give each misfit a stand-in. An array that is passed twice has the same one both times."""
    values = [failed.arrays.get(position, value) for position, value in enumerate(given)]
    call = PythonCall(failed.session)
    call.on_device = failed.on_device
    for argument in failed.misfits:
        if isinstance(values[argument.position], Shifted):
            continue
        stand_in = _StandIn(argument, failed.arrays[argument.position])
        for position, array in failed.arrays.items():
            if _is_same(array, stand_in.original):
                values[position] = stand_in.passed
            else:
                stand_in.check_is_alone(array)
        call.write_backs.append(stand_in.write_back)
    for add, value in zip(passers, values, strict=True):
        add(value, call)
    if call.misfits:
        label = call.misfits[0].label
        raise ValueError(f"{label} is also passed with another layout; pass a copy of it")
    return call


def _is_same(a: Any, b: Any) -> bool:
    if a is b or isinstance(a, DeviceArray) or isinstance(b, DeviceArray):
        return a is b
    # This holds the address, the shape, the strides and whether it is read-only.
    return bool(a.dtype == b.dtype and a.__array_interface__ == b.__array_interface__)


def _strides_of_copy(argument: MemrefArgument, sizes: Sequence[int]) -> list[int]:
    """Give each `?` a stride that steps over all the dimensions placed before it."""
    stated = argument.stated_strides(sizes)
    strides = [stride or 0 for stride in stated]
    for dimension in reversed(range(len(sizes))):
        if stated[dimension] is None:
            strides[dimension] = argument.span(sizes, strides, 0) // argument.element_bytes
    return strides


def _may_repeat_elements(array: Array) -> bool:
    """Slices and transposes never do: each stride steps over all that the smaller ones reach."""
    reach = array.itemsize
    for stride, size in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if size > 1 and stride < reach:
            return True
        reach += stride * (size - 1)
    return False
