"""Run an artefact on a real driver, with NumPy arrays for its memrefs.

Each driver has one long-lived process, so a kernel that crashes or hangs fails only its own test.
"""

import atexit
import subprocess
import sys
import tempfile
from functools import cache
from math import prod
from multiprocessing import Pipe

import numpy as np

from gpuspv.abi.signature import padded_shape
from gpuspv.abi.tables import module_table
from gpuspv.runner.printing import LAYER_SETTINGS
from tests.support.tools import DRIVERS, ROOT, driver_for, environment

SECONDS_ALLOWED = 120

GUARD = bytes(range(101, 165))
"""Follows every buffer, to show a write past its end."""


class DriverError(Exception):
    """The runtime refused a launch or reported a failure, or the driver crashed or complained."""


class Results(list):
    """The arguments after a launch. `output` is what the kernel printed."""

    output = ""


class BufferView(np.ndarray):
    """`array.view(BufferView)` reaches a kernel as a `gpuspv_view` that starts at the array."""


class _Driver:
    def __init__(self, name, prints):
        self.name = name
        self.api = DRIVERS[name]
        self.variables = environment(name) | {
            "GPUSPV_CACHE_DIR": str(ROOT / ".cache" / "runner"),
            "PYTHONPATH": str(ROOT),
        }
        if prints:
            self.variables |= LAYER_SETTINGS
        self.process = None
        atexit.register(self.stop)

    def start(self):
        their_requests, self.requests = Pipe(duplex=False)
        self.replies, their_replies = Pipe(duplex=False)
        self.streams = [tempfile.TemporaryFile(buffering=0) for _ in range(2)]  # noqa: SIM115
        self.folder = tempfile.TemporaryDirectory()  # PoCL leaves files there when it aborts.
        # Each launch loads its module anew, and Intel's driver has no cache of its own.
        caching = {"GPUSPV_CACHE": self.folder.name} if self.name == "intel" else {}
        pipes = [their_requests.fileno(), their_replies.fileno()]
        self.process = subprocess.Popen(
            [sys.executable, "-m", "tests.support.driver_process", self.api, *map(str, pipes)],
            cwd=self.folder.name,
            env=self.variables | caching,
            pass_fds=pipes,
            stdin=subprocess.DEVNULL,
            stdout=self.streams[0],
            stderr=self.streams[1],
        )
        their_requests.close()
        their_replies.close()

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()
            for each in (self.requests, self.replies, *self.streams):
                each.close()
            self.folder.cleanup()
            self.process = None

    def take_output(self):
        texts = []
        for stream in self.streams:
            stream.seek(0)
            texts.append(stream.read().decode(errors="replace"))
            stream.seek(0)  # The process shares this position.
            stream.truncate()
        return texts

    def exchange(self, request):
        """Return the buffers' contents and what was printed."""
        if not self.process:
            self.start()
        try:
            self.requests.send(request)
            if not self.replies.poll(SECONDS_ALLOWED):
                raise DriverError(f"the {self.name} driver hung for {SECONDS_ALLOWED} s")
            reply = self.replies.recv()
        except (EOFError, BrokenPipeError):
            status, log = self.process.wait(), "".join(self.take_output())
            self.stop()
            raise DriverError(f"the {self.name} driver died with status {status}\n{log}") from None
        except BaseException:
            self.stop()
            raise
        output, errors = self.take_output()
        if isinstance(reply, str):
            raise DriverError(f"{reply}\n{output}{errors}".rstrip())
        if "Validation Error" in output or "Validation Warning" in output:
            self.stop()  # The layer falls silent about a message that it has often given.
            raise DriverError(f"the validation layer complained:\n{output}")
        return reply, output


_driver = cache(_Driver)


def _address(array):
    return array.__array_interface__["data"][0]


def _whole(array):
    """Return the array that owns this one's memory, if an array does."""
    base = array
    while getattr(base, "base", None) is not None:
        base = base.base
    return base if isinstance(base, np.ndarray) else None


def _place(array, argument):
    """Return the array to upload, and where this one's elements are in it."""
    layout = argument.memref
    whole = _whole(array)
    if isinstance(array, BufferView):
        assert whole is not None
    elif layout.strides is None and layout.offset == 0:
        starts_it = whole is not None and _address(whole) == _address(array)
        if not (array.flags.c_contiguous and starts_it):
            whole = array = array.copy()
    elif whole is None:
        whole = array = array.copy()
    return whole, _address(array) - _address(whole), array.strides


def _memref(array, argument, wholes):
    """Return the value to send, and a function that finds the array in the final contents."""
    rank = len(argument.memref.sizes)
    size = argument.element_bytes
    assert array.itemsize * prod(padded_shape(argument.vector)) == size, f"{array.dtype} is wrong"
    whole, start, strides = _place(array, argument)
    if not any(whole is known for known in wholes):
        wholes.append(whole)
    position = [whole is known for known in wholes].index(True)
    sizes = array.shape[:rank]
    if None not in argument.memref.sizes:
        sizes = argument.memref.sizes  # A flat array will do for a static shape.
    steps = (*(stride // size for stride in strides), *[0] * rank)[:rank]

    def result(contents):
        memory = bytearray(contents[position])
        return np.ndarray(array.shape, array.dtype, memory, start, strides)

    assert len(sizes) == rank, f"the memref has rank {rank}, but the array has {array.ndim}"
    if isinstance(array, BufferView):
        end = np.lib.array_utils.byte_bounds(array)[1] - _address(whole)
        return ((position, start, end - start), 0, *sizes, *steps), result
    return (position, start // size, *sizes, *steps), result


def _encode(value, argument, wholes):
    if argument.memref is None:
        convert = int if argument.scalar[0] == "i" else float
        return [convert(lane) for lane in np.ravel(value)], lambda _: value
    if argument.memref.space != "workgroup":
        return _memref(value, argument, wholes)
    sizes = argument.memref.sizes if value is None else getattr(value, "shape", value)
    return (None, 0, *sizes, *[0] * len(sizes)), lambda _: value


def run(artefact, kernel_name, signature, args, grid, block=None, shared_bytes=0):
    """Launch a kernel, and return copies of its arguments as they are afterwards.

    A view gives a strided memref its strides and offset, and arrays that share memory share a
    buffer. For a workgroup memref, pass its sizes, or None if they are static.
    """
    assert signature.name == kernel_name
    record = artefact.record
    table = module_table(record["module"], [signature], [artefact])
    wholes = []
    encoded = [_encode(*pair, wholes) for pair in zip(args, signature.arguments, strict=True)]
    contents = [whole.tobytes("A") + GUARD for whole in wholes]
    block = block or table.variants[0].entries[0].block
    shapes = [(*map(int, shape), 1, 1)[:3] for shape in (grid, block)]
    prints = b"NonSemantic.DebugPrintf" in artefact.binary

    request = (table, contents, [value for value, _ in encoded], *shapes, shared_bytes)
    contents, output = _driver(driver_for(record["api"]), prints).exchange(request)
    if not all(data.endswith(GUARD) for data in contents):
        raise DriverError("the kernel wrote past the end of a buffer")
    results = Results(result(contents) for _, result in encoded)
    results.output = output
    return results
