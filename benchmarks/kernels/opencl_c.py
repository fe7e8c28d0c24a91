"""Kernels in OpenCL C, which gpuspv's runtime does not take."""

import ctypes
from ctypes import byref, c_char_p, c_int32, c_int64, c_size_t, c_uint64, c_void_p
from pathlib import Path

from benchmarks.kernels.cases import Case
from benchmarks.kernels.device import Device, Launch

INDEX_TYPES: dict[str, type[c_int32 | c_int64]] = {"long": c_int64, "int": c_int32}
"""MLIR's `index` has 64 bits on OpenCL, where a programmer may choose 32."""

_CL_DEVICE_TYPE_ALL = c_uint64(0xFFFF_FFFF)


class OpenCL:
    """A context and a queue, which a `Device` shares."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._api = ctypes.CDLL("libOpenCL.so.1")
        platform, self._id = c_void_p(), c_void_p()
        self._call("GetPlatformIDs", 1, byref(platform), None)
        self._call("GetDeviceIDs", platform, _CL_DEVICE_TYPE_ALL, 1, byref(self._id), None)
        self._context = self._create("Context", None, 1, byref(self._id), None, None)
        self._queue = self._create("CommandQueue", self._context, self._id, c_uint64(0))
        device.adopt_opencl(self._context, self._queue)

    def _call(self, name: str, *arguments: object) -> None:
        if status := self._api[f"cl{name}"](*arguments):
            raise RuntimeError(f"cl{name} failed with {status}")

    def _create(self, name: str, *arguments: object) -> c_void_p:
        create, status = self._api[f"clCreate{name}"], c_int32()
        create.restype = c_void_p
        handle = c_void_p(create(*arguments, byref(status)))
        if status:
            raise RuntimeError(f"clCreate{name} failed with {status.value}")
        return handle

    def load(self, source: Path, case: Case, index: str) -> Launch:
        """Build a kernel whose sizes and indices have the type `index`."""
        text = c_char_p(source.read_bytes())
        program = self._create("ProgramWithSource", self._context, 1, byref(text), None)
        options = f"-DINDEX={index}".encode()
        self._call("BuildProgram", program, 1, byref(self._id), options, None, None)
        kernel = self._create("Kernel", program, b"run")
        threads = [groups * size for groups, size in zip(case.grid, case.block, strict=True)]
        sizes = [(c_size_t * 3)(*shape) for shape in (threads, case.block)]

        def launch(buffers: list[c_void_p]) -> None:
            handles = [c_void_p() for _ in buffers]
            for buffer, handle in zip(buffers, handles, strict=True):
                self._device.call("opencl_handle", buffer, byref(handle))
            for position, value in enumerate(case.arguments(handles, INDEX_TYPES[index])):
                size = c_size_t(ctypes.sizeof(value))
                self._call("SetKernelArg", kernel, position, size, byref(value))
            self._call("EnqueueNDRangeKernel", self._queue, kernel, 3, None, *sizes, 0, None, None)
            self._call("Finish", self._queue)

        return launch
