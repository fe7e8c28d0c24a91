"""Arrays that stay on a program's device from one call to the next."""

from __future__ import annotations

import ctypes
import weakref
from collections.abc import Sequence
from math import prod
from typing import Any, NoReturn

import numpy as np

from gpuspv.abi.signature import row_major_strides
from gpuspv.runner.host_arrays import Array, as_array
from gpuspv.runner.session import Session


class DeviceArray:
    """From `program.to_device`, or a result of a call that was given one."""

    def __init__(
        self,
        session: Session,
        buffer: ctypes.c_void_p,
        dtype: np.dtype[Any],
        shape: Sequence[int],
        strides: Sequence[int],
        offset: int,
    ) -> None:
        self.session, self.buffer = session, buffer
        self.dtype, self.shape = dtype, tuple(shape)
        self.strides, self.offset = tuple(strides), offset
        """In bytes."""
        weakref.finalize(self, session.drop, buffer).atexit = False

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array with no dimensions has no length")
        return self.shape[0]

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype})"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a device array cannot be copied or pickled; use its numpy()")

    def numpy(self) -> Array:
        """Wait for the program's work, and return a copy on the host."""
        image, view = self._host_image()
        self._transfer("gpuspv_read", image)
        return view

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a device array can only be copied to the host")
        return self.numpy().astype(self.dtype if dtype is None else dtype, copy=False)

    def write(self, values: Any) -> None:
        """Replace the contents with an array of the same shape and dtype."""
        array = as_array(values, "the argument of write()")
        if array.dtype != self.dtype:
            raise TypeError(f"write() needs dtype {self.dtype}, not {array.dtype}")
        if array.shape != self.shape:
            raise ValueError(f"write() needs shape {self.shape}, not {array.shape}")
        if self.offset or array.strides != self.strides or not array.flags.c_contiguous:
            image, view = self._host_image()
            view[...] = array
            array = image
        self._transfer("gpuspv_write", array)

    def _host_image(self) -> tuple[Array, Array]:
        """Return room for the buffer's bytes, and the elements in it."""
        steps = zip(self.shape, self.strides, strict=True)
        reach = sum((size - 1) * max(stride, 0) for size, stride in steps) + self.dtype.itemsize
        if self.size == 0:
            return np.empty(0, np.uint8), np.empty(self.shape, self.dtype)
        image = np.empty(self.offset + reach, np.uint8)
        return image, np.ndarray(self.shape, self.dtype, image, self.offset, self.strides)

    def _transfer(self, function: str, host: Array) -> None:
        address, count = ctypes.c_void_p(host.ctypes.data), ctypes.c_size_t(host.nbytes)
        self.session.call(function, self.buffer, ctypes.c_size_t(0), address, count)


def to_device(session: Session, values: Any) -> DeviceArray:
    array = as_array(values, "the argument of to_device()")
    if array.dtype.hasobject or array.dtype.kind not in "biufcV" or not array.dtype.isnative:
        raise TypeError(f"no memref has elements of dtype {array.dtype}")
    session.open_device()
    buffer = ctypes.c_void_p()
    session.call("gpuspv_alloc", ctypes.c_size_t(array.nbytes), ctypes.byref(buffer))
    strides = row_major_strides(array.shape, array.dtype.itemsize)
    made = DeviceArray(session, buffer, array.dtype, array.shape, strides, 0)
    made.write(array)
    return made
