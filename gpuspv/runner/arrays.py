"""NumPy arrays as the memrefs and vectors of a public function."""

from __future__ import annotations

import ctypes
import weakref
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.util import find_spec
from math import prod
from operator import itemgetter
from typing import Any

import numpy as np

from gpuspv.abi.host import MAX_RANK
from gpuspv.abi.signature import padded_shape, row_major_strides, scalar_bytes
from gpuspv.runner.marshal import Argument, Call, Described, Free, Result, c_type, converter

Array = np.ndarray[Any, Any]
Extents = Sequence[int | None]

_Bytes: Any = ctypes.c_char * 0  # ctypes passes it as a pointer to the memory that it wraps.
_FLOATS = {"f16": "float16", "f32": "float32", "f64": "float64"}


def _dtypes(described: Described) -> list[np.dtype[Any]]:
    """Return the dtypes that hold a type, the one for results first."""
    scalar = described["scalar"]
    if scalar == "bf16":
        native = [import_module("ml_dtypes").bfloat16] if find_spec("ml_dtypes") else []
        names = [*native, "uint16"]
    elif scalar in _FLOATS:
        names = [_FLOATS[scalar]]
    else:
        bits = 8 * scalar_bytes(scalar)
        kinds = ("uint", "int") if described["unsigned"] else ("int", "uint")
        names = ["bool"] if scalar == "i1" else [f"{kind}{bits}" for kind in kinds]
    return [np.dtype(name) for name in names]


class _Memref:
    """A memref's type. Its array has the memref's dimensions, then those of a vector element."""

    def __init__(self, described: Described) -> None:
        self.dtypes = _dtypes(described)
        self.unranked = described["kind"] == "unranked"
        self.vector = tuple(described["vector"])
        self.sizes: Extents = described["sizes"]
        self.strides: Extents | None = described["strides"]
        self.offset: int | None = described["offset"]
        self.lane_strides = row_major_strides(padded_shape(self.vector), self.dtypes[0].itemsize)
        self.element_bytes = self.dtypes[0].itemsize * prod(padded_shape(self.vector))

    def byte_strides(self, strides: Sequence[int]) -> list[int]:
        return [stride * self.element_bytes for stride in strides] + self.lane_strides

    def span(self, sizes: Sequence[int], strides: Sequence[int], offset: int) -> int:
        """Return the bytes from the pointer to the end of the last element."""
        reach = sum(
            (size - 1) * max(stride, 0) for size, stride in zip(sizes, strides, strict=True)
        )
        return (offset + (0 if 0 in sizes else reach + 1)) * self.element_bytes

    def view(
        self, memory: Any, dtype: Any, sizes: Sequence[int], strides: Sequence[int], offset: int
    ) -> Array:
        shape, start = (*sizes, *self.vector), offset * self.element_bytes
        return np.ndarray(shape, dtype, memory, start, self.byte_strides(strides))


class _Copy:
    """Stands in for an array that is read-only, or whose layout the type does not allow."""

    def __init__(self, original: Array, stand_in: Array, label: str) -> None:
        self.original, self.stand_in, self.label = original, stand_in, label
        stand_in[...] = original

    def check_aliases(self, arrays: Sequence[Array]) -> None:
        for other in arrays:
            can_change = self.original.flags.writeable or other.flags.writeable
            if other is not self.original and can_change and np.shares_memory(other, self.original):
                raise ValueError(
                    f"{self.label} has to be copied, because of its layout or because it is "
                    "read-only, but shares memory with another argument; pass a copy of it"
                )

    def finish(self) -> None:
        if self.original.flags.writeable:
            self.original[...] = self.stand_in
        elif self.original.tobytes() != self.stand_in.tobytes():
            raise ValueError(f"{self.label} is read-only, but the function writes to it")


class _MemrefArgument(_Memref):
    def __init__(self, described: Described, label: str) -> None:
        super().__init__(described)
        self.label = label
        self.shape = (*self.sizes, *self.vector)
        fixed = [axis for axis, size in enumerate(self.shape) if size is not None]
        self.static_part = itemgetter(*fixed) if fixed else len
        self.static = self.static_part(self.shape)
        self.dynamic = [axis for axis, size in enumerate(self.sizes) if size is None]
        # NumPy exports no buffer for bfloat16.
        is_plain = not (self.unranked or self.vector) and self.strides is None
        self.direct_dtype = self.dtypes[0] if is_plain and described["scalar"] != "bf16" else None

    def __call__(self, array: Any, call: Call) -> None:
        call.arrays.append(array)
        if not self._pass_directly(array, call.values):
            self._check(array)
            self._pass_with_layout(array, call)

    def _pass_directly(self, array: Any, values: list[object]) -> bool:
        """The common case, which has to take about a microsecond."""
        if type(array) is not np.ndarray or array.dtype is not self.direct_dtype:
            return False
        if not (array.flags.carray and self._has_shape(shape := array.shape)):
            return False
        values.append(_Bytes.from_buffer(array))
        for dimension in self.dynamic:
            values.append(ctypes.c_int64(shape[dimension]))
        return True

    def _has_shape(self, shape: tuple[int, ...]) -> bool:
        if self.unranked:
            return shape[max(len(shape) - len(self.vector), 0) :] == self.vector
        return len(shape) == len(self.shape) and self.static_part(shape) == self.static

    def _check(self, array: Any) -> None:
        if not isinstance(array, np.ndarray):
            raise TypeError(f"{self.label} must be a NumPy array, not {type(array).__name__}")
        if array.dtype not in self.dtypes:
            wanted = " or ".join(map(str, self.dtypes))
            raise TypeError(f"{self.label} must have dtype {wanted}, not {array.dtype}")
        if not self._has_shape(array.shape):
            parts = ["?" if size is None else str(size) for size in self.shape]
            wanted = ", ".join(["...", *parts] if self.unranked else parts)
            raise ValueError(f"{self.label} must have shape ({wanted}), not {array.shape}")

    def _pass_with_layout(self, array: Array, call: Call) -> None:
        sizes = array.shape[: array.ndim - len(self.vector)]
        strides = self._strides_in_place(array, sizes)
        memory = array
        if strides is None:
            strides = self._strides_of_copy(sizes)
            memory = self._copy(array, sizes, strides, call)
        call.values.append(ctypes.c_void_p(memory.ctypes.data))
        if self.unranked:
            call.values += [ctypes.c_int64(len(sizes)), (ctypes.c_int64 * len(sizes))(*sizes)]
            return
        stated = [*self.sizes, *(self.strides or [1] * len(sizes)), self.offset]
        extents = zip(stated, [*sizes, *strides, 0], strict=True)
        call.values += [ctypes.c_int64(extent) for static, extent in extents if static is None]

    def _stated_strides(self, sizes: Sequence[int]) -> Extents:
        return row_major_strides(sizes) if self.strides is None else self.strides

    def _strides_in_place(self, array: Array, sizes: Sequence[int]) -> list[int] | None:
        """Return the strides with which C can use the array itself, if there are any."""
        if self.offset or not array.flags.behaved or padded_shape(self.vector) != self.vector:
            return None
        strides = [
            max(actual // self.element_bytes, 0) if stated is None else stated
            for stated, actual in zip(self._stated_strides(sizes), array.strides, strict=False)
        ]
        pairs = zip(array.shape, array.strides, self.byte_strides(strides), strict=True)
        return strides if all(size <= 1 or own == used for size, own, used in pairs) else None

    def _strides_of_copy(self, sizes: Sequence[int]) -> list[int]:
        """Give each `?` a stride that steps over all the dimensions placed before it."""
        stated = self._stated_strides(sizes)
        strides = [stride or 0 for stride in stated]
        for dimension in reversed(range(len(sizes))):
            if stated[dimension] is None:
                strides[dimension] = self.span(sizes, strides, 0) // self.element_bytes
        return strides

    def _copy(self, array: Array, sizes: Sequence[int], strides: list[int], call: Call) -> Array:
        """Return the memory of a stand-in. An array that is passed twice gets only one."""
        for copy in call.copies:
            if isinstance(copy, _Copy) and copy.original is array:
                if list(copy.stand_in.strides) != self.byte_strides(strides) or self.offset:
                    raise ValueError(f"{self.label} is also passed with another layout")
                return copy.stand_in
        if sum(other is array for other in call.arrays) > 1:
            raise ValueError(f"{self.label} is also passed with another layout")
        memory = np.zeros(self.span(sizes, strides, self.offset or 0), np.uint8)
        stand_in = self.view(memory, array.dtype, sizes, strides, self.offset or 0)
        call.copies.append(_Copy(array, stand_in, self.label))
        return memory


def argument(described: Described, label: str) -> Argument:
    if described["kind"] != "value":
        return _MemrefArgument(described, label)
    shape, convert = tuple(described["vector"]), converter(described, label)
    lanes = c_type(described) * prod(shape)

    def add(value: Any, call: Call) -> None:
        if np.shape(value) != shape:
            raise ValueError(f"{label} must have shape {shape}, not {np.shape(value)}")
        call.values.append(lanes(*map(convert, np.ravel(value))))

    return add


class _MemrefResult(_Memref):
    def __init__(self, described: Described, free: Free) -> None:
        super().__init__(described)
        self.free = free

    def __call__(self, call: Call) -> Callable[[], Array]:
        pointer = ctypes.c_void_p()
        call.values.append(ctypes.byref(pointer))
        if self.unranked:
            rank, sizes = ctypes.c_int64(), (ctypes.c_int64 * MAX_RANK)()
            call.values += [ctypes.byref(rank), sizes]
            return lambda: self._own(pointer, sizes[: rank.value], None, 0)
        stated = [*self.sizes, *(self.strides or ()), self.offset]
        slots = [ctypes.c_int64(extent or 0) for extent in stated]
        pairs = zip(slots, stated, strict=True)
        call.values += [ctypes.byref(slot) for slot, extent in pairs if extent is None]

        def read() -> Array:
            *extents, offset = (slot.value for slot in slots)
            rank = len(self.sizes)
            return self._own(pointer, extents[:rank], extents[rank:] or None, offset)

        return read

    def _own(
        self, pointer: ctypes.c_void_p, sizes: list[int], strides: list[int] | None, offset: int
    ) -> Array:
        """Wrap the block without copying it, and free it when the last view of it goes."""
        strides = strides or row_major_strides(sizes)
        block_type = ctypes.c_char * self.span(sizes, strides, offset)
        memory = block_type.from_address(pointer.value or 0)
        weakref.finalize(memory, self.free, pointer).atexit = False
        return self.view(memory, self.dtypes[0], sizes, strides, offset)


def result(described: Described, free: Free) -> Result:
    if described["kind"] != "value":
        return _MemrefResult(described, free)
    shape = tuple(described["vector"])
    make = c_type(described) * prod(shape)

    def receive(call: Call) -> Callable[[], Array]:
        lanes = make()
        call.values.append(lanes)
        return lambda: np.array(lanes).reshape(shape)

    return receive
