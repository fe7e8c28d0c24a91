"""gpuspv's runtime, and kernels that are dispatched through generated glue."""

import ctypes
import subprocess
from collections.abc import Callable
from ctypes import byref, c_int64, c_size_t, c_void_p
from pathlib import Path

import numpy as np

from benchmarks.kernels.cases import Array, Case
from gpuspv import compiler, runtime
from gpuspv.abi.manifest import Artefact
from gpuspv.abi.tables import Api
from gpuspv.glue import Glue

Launch = Callable[[list[c_void_p]], None]
"""Starts a kernel on the buffers of a case's arrays."""


class _Dim3(ctypes.Structure):
    _fields_ = tuple((axis, c_int64) for axis in "xyz")


def _shared_library(path: Path, *sources: Path) -> ctypes.CDLL:
    flags = ["-O2", "-shared", "-fPIC", *runtime.INCLUDE_FLAGS, "-ldl"]
    subprocess.run(["cc", *sources, *flags, "-o", path], check=True)
    return ctypes.CDLL(str(path), ctypes.RTLD_GLOBAL)


class Device:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        sources = (runtime.FILES[name] for name in runtime.DEVICE_SOURCES)
        self._runtime = _shared_library(folder / "runtime.so", *sources)
        self._runtime.gpuspv_error.restype = ctypes.c_char_p
        self._context = c_void_p()

    def open_vulkan(self) -> None:
        self._check(self._runtime.gpuspv_open(Api.VULKAN, byref(self._context)))

    def adopt_opencl(self, context: c_void_p, queue: c_void_p) -> None:
        self._check(self._runtime.gpuspv_opencl_adopt(context, queue, None, byref(self._context)))

    def _check(self, status: int) -> None:
        if status != 0:
            raise RuntimeError(self._runtime.gpuspv_error(self._context).decode())

    def call(self, name: str, *arguments: object) -> None:
        self._check(self._runtime[f"gpuspv_{name}"](self._context, *arguments))

    def allocate(self, like: Array) -> c_void_p:
        buffer = c_void_p()
        self.call("alloc", c_size_t(like.nbytes), byref(buffer))
        return buffer

    def write(self, buffer: c_void_p, array: Array) -> None:
        self.call("write", buffer, c_size_t(0), array.ctypes, c_size_t(array.nbytes))

    def read(self, buffer: c_void_p, like: Array) -> Array:
        array = np.empty_like(like)
        self.call("read", buffer, c_size_t(0), array.ctypes, c_size_t(array.nbytes))
        return array

    def load(self, library: str, unit: compiler.Unit, artefact: Artefact, case: Case) -> Launch:
        """Build the glue for a source's one kernel, with this artefact as its only variant."""
        interface, source = compiler.interface(unit), self._folder / f"{library}.c"
        source.write_text(Glue(library).source(interface, {}, [artefact]))
        kernel = artefact.record["kernels"][0]["name"]
        dispatch = _shared_library(source.with_suffix(".so"), source)[f"{library}_m_{kernel}"]

        def launch(buffers: list[c_void_p]) -> None:
            arguments = case.arguments(buffers, c_int64)
            self._check(dispatch(self._context, _Dim3(*case.grid), *arguments))

        return launch
