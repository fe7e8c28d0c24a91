"""Arrays, on the host or on the device, as the memrefs of a public function."""

from __future__ import annotations

import ctypes
import weakref
from collections.abc import Callable, Sequence
from math import prod
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from gpuspv.abi.host import MAX_RANK
from gpuspv.abi.signature import padded_shape, row_major_strides
from gpuspv.runner.calls import Described, PythonCall
from gpuspv.runner.device_arrays import DeviceArray
from gpuspv.runner.host_arrays import Array, as_array, dtypes_of, is_numpy_complex

Extents = Sequence[int | None]

_Bytes: Any = ctypes.c_char * 0  # ctypes passes it as a pointer to the memory that it wraps.


class Shifted(NamedTuple):
    """A NumPy array whose memory starts some bytes before it, as a memref's `offset` needs."""

    array: Array
    offset: int


class Placement(NamedTuple):
    """An array as C takes it. The strides and the offset count elements."""

    pointer: ctypes.c_void_p
    sizes: Sequence[int]
    strides: list[int]
    offset: int
    on_device: bool


class MemrefType:
    """Its array has the memref's dimensions, then those of a vector element."""

    def __init__(self, described: Described) -> None:
        self.dtypes = dtypes_of(described)
        self.unranked = described["kind"] == "unranked"
        self.vector = () if is_numpy_complex(described) else tuple(described["vector"])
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

    def stated_strides(self, sizes: Sequence[int]) -> Extents:
        return row_major_strides(sizes) if self.strides is None else self.strides


class MemrefArgument(MemrefType):
    def __init__(self, described: Described, label: str, position: int) -> None:
        super().__init__(described)
        self.label, self.position = label, position
        self.shape = (*self.sizes, *self.vector)
        fixed = [axis for axis, size in enumerate(self.shape) if size is not None]
        self.static_part = itemgetter(*fixed) if fixed else len
        self.static = self.static_part(self.shape)
        self.dynamic = [axis for axis, size in enumerate(self.sizes) if size is None]
        # NumPy exports no buffer for the types of ml_dtypes.
        is_plain = not (self.unranked or self.vector) and self.strides is None
        self.direct_dtype = self.dtypes[0] if is_plain and self.dtypes[0].isbuiltin == 1 else None

    def __call__(self, value: Any, call: PythonCall) -> None:
        if self._pass_directly(value, call.values):
            call.arrays[self.position] = value
        elif placement := self.place(value, call):
            call.values += [placement.pointer, *self.extents(placement)]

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

    def place(self, value: Any, call: PythonCall) -> Placement | None:
        """Check an array. If C cannot use it as it is, note it as a misfit and return None."""
        array: Array | DeviceArray
        if isinstance(value, DeviceArray):
            if value.session is not call.session:
                raise ValueError(f"{self.label} is a device array of another program")
            call.on_device = True
            array, offset, pointer, usable = value, value.offset, value.buffer, True
        else:
            array, offset = value if isinstance(value, Shifted) else (value, 0)
            array = as_array(array, self.label)
            pointer = ctypes.c_void_p(array.ctypes.data - offset)
            # C may touch a vector's padding, which only a stand-in is known to have.
            has_room = isinstance(value, Shifted) or padded_shape(self.vector) == self.vector
            usable = array.flags.behaved and has_room
        self._check(array)
        call.arrays[self.position] = array
        sizes = array.shape[: array.ndim - len(self.vector)]
        strides = self._strides_in_place(array, sizes)
        elements, rest = divmod(offset, self.element_bytes)
        if not usable or strides is None or rest or self.offset not in (None, elements):
            call.misfits.append(self)
            return None
        return Placement(pointer, sizes, strides, elements, isinstance(value, DeviceArray))

    def extents(self, placement: Placement) -> list[object]:
        """Return the C values that follow the pointer."""
        _, sizes, strides, offset, _ = placement
        if self.unranked:
            return [ctypes.c_int64(len(sizes)), (ctypes.c_int64 * len(sizes))(*sizes)]
        stated = [*self.sizes, *(self.strides or [1] * len(sizes)), self.offset]
        pairs = zip(stated, [*sizes, *strides, offset], strict=True)
        return [ctypes.c_int64(extent) for static, extent in pairs if static is None]

    def _has_shape(self, shape: tuple[int, ...]) -> bool:
        if self.unranked:
            return shape[max(len(shape) - len(self.vector), 0) :] == self.vector
        return len(shape) == len(self.shape) and self.static_part(shape) == self.static

    def _check_shape(self, shape: tuple[int, ...]) -> None:
        if not self._has_shape(shape):
            parts = ["?" if size is None else str(size) for size in self.shape]
            wanted = ", ".join(["...", *parts] if self.unranked else parts)
            raise ValueError(f"{self.label} must have shape ({wanted}), not {shape}")

    def _check(self, array: Array | DeviceArray) -> None:
        if array.dtype not in self.dtypes:
            wanted = " or ".join(map(str, self.dtypes))
            raise TypeError(f"{self.label} must have dtype {wanted}, not {array.dtype}")
        self._check_shape(array.shape)

    def _strides_in_place(
        self, array: Array | DeviceArray, sizes: Sequence[int]
    ) -> list[int] | None:
        """Return the strides with which C can use the array itself, if there are any."""
        strides = [
            max(actual // self.element_bytes, 0) if stated is None else stated
            for stated, actual in zip(self.stated_strides(sizes), array.strides, strict=False)
        ]
        pairs = zip(array.shape, array.strides, self.byte_strides(strides), strict=True)
        fits = array.size == 0 or all(size == 1 or own == used for size, own, used in pairs)
        return strides if fits else None


class MemrefResult(MemrefType):
    def __call__(self, call: PythonCall) -> Callable[[], Array | DeviceArray]:
        pointer = ctypes.c_void_p()
        call.values.append(ctypes.byref(pointer))
        if self.unranked:
            rank, sizes = ctypes.c_int64(), (ctypes.c_int64 * MAX_RANK)()
            call.values += [ctypes.byref(rank), sizes]
            return lambda: self._own(call, pointer, sizes[: rank.value], None, 0)
        stated = [*self.sizes, *(self.strides or ()), self.offset]
        slots = [ctypes.c_int64(extent or 0) for extent in stated]
        pairs = zip(slots, stated, strict=True)
        call.values += [ctypes.byref(slot) for slot, extent in pairs if extent is None]

        def read() -> Array | DeviceArray:
            *extents, offset = (slot.value for slot in slots)
            rank = len(self.sizes)
            return self._own(call, pointer, extents[:rank], extents[rank:] or None, offset)

        return read

    def _own(
        self,
        call: PythonCall,
        pointer: ctypes.c_void_p,
        sizes: list[int],
        strides: list[int] | None,
        offset: int,
    ) -> Array | DeviceArray:
        """Wrap the block or the buffer without copying it, and free it when its last user goes."""
        strides = strides or row_major_strides(sizes)
        if 0 in sizes:
            offset = 0  # The result has no bytes.
        if call.on_device:
            layout = (*sizes, *self.vector), self.byte_strides(strides), offset * self.element_bytes
            return DeviceArray(call.session, pointer, self.dtypes[0], *layout)
        block_type = ctypes.c_char * self.span(sizes, strides, offset)
        memory = block_type.from_address(pointer.value or 0)
        weakref.finalize(memory, call.session.library.free, pointer).atexit = False
        return self.view(memory, self.dtypes[0], sizes, strides, offset)
