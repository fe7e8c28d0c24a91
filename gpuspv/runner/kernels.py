"""`program.launch`: calls a kernel's own C function."""

from __future__ import annotations

import ctypes
import operator
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from gpuspv.abi.cnames import public_name
from gpuspv.abi.interface import ModuleInterface, signature_of
from gpuspv.abi.signature import Argument, Layout, Signature
from gpuspv.diagnostics import suggest
from gpuspv.runner import marshal, scalars
from gpuspv.runner.calls import Described, Passer, PythonCall
from gpuspv.runner.request import LIBRARY
from gpuspv.runner.session import Session

if TYPE_CHECKING:
    from gpuspv.runner.foreign_buffers import ForeignBuffer
    from gpuspv.runner.memrefs import MemrefArgument, Placement

Sizes = int | Sequence[int]

_I32: Described = {"scalar": "i32", "unsigned": False}


class _Dim3(ctypes.Structure):
    _fields_ = (("sizes", ctypes.c_int64 * 3),)


class _Staged(ctypes.Structure):
    """staged_array in entry.c: a NumPy array that has to go to the device for a launch."""

    _fields_ = (
        ("pointer", ctypes.c_void_p),
        ("bytes", ctypes.c_int64),
        ("element_bytes", ctypes.c_size_t),
        ("position", ctypes.c_size_t),
        ("buffer", ctypes.c_void_p),
    )


class _KernelPlace(NamedTuple):
    module_number: int
    number: int
    c_name: str
    signature: Signature
    defaults: Sequence[object]
    """Of its last arguments."""


class Kernels:
    """A program's kernels by name. Of modules that share a name, the later go by their keys."""

    def __init__(self, session: Session, modules: Sequence[ModuleInterface]) -> None:
        self._session = session
        self._places: dict[str, _KernelPlace] = {}
        self._launchers: dict[str, Launcher] = {}
        for module_number, module in enumerate(modules):
            for number, kernel in enumerate(module["kernels"]):
                signature = signature_of(kernel)
                name = f"{module['name']}.{signature.name}"
                if name in self._places:
                    name = f"{module['key']}.{signature.name}"
                self._places[name] = _KernelPlace(
                    module_number, number, kernel["c_name"], signature, kernel.get("defaults", ())
                )

    def launcher(self, name: str) -> Launcher:
        if name not in self._launchers:
            if name not in self._places:
                in_modules = [f"'{full}'" for full in self._places if full.endswith(f".{name}")]
                hints = [f"did you mean {in_modules[0]}?"] if in_modules else []
                hints = hints or [*suggest(str(name), self._places)]
                raise ValueError("; ".join([f"the program has no kernel '{name}'", *hints]))
            self._launchers[name] = Launcher(self._session, name, self._places[name])
        return self._launchers[name]


class Launcher:
    def __init__(self, session: Session, name: str, kernel: _KernelPlace) -> None:
        self._session, self._name, self._kernel = session, name, kernel
        session.open_device()
        self._function = session.library.functions[public_name(LIBRARY, kernel.c_name)]
        self._passers = [
            _passer(argument, f"argument {position} of {name}", position)
            for position, argument in enumerate(kernel.signature.arguments)
        ]

    def __call__(
        self, grid: Sizes, given: Sequence[object], block: Sizes | None, shared_bytes: int
    ) -> None:
        if len(given) != len(self._passers):
            given = self._with_defaults(given)
        leading = list(self._leading(grid, block, shared_bytes))
        session = self._session
        call = marshal.prepare(session, self._passers, given)
        try:
            with session as library:
                session.check(self._dispatch(library, leading, call))
                finish = library.gpuspv_flush if call.on_device else library.gpuspv_wait
                session.check(finish(session.context))
        finally:
            call.finish()

    def _with_defaults(self, given: Sequence[object]) -> Sequence[object]:
        defaults, most = self._kernel.defaults, len(self._passers)
        least = most - len(defaults)
        if not least <= len(given) <= most:
            count = f"{least} to {most}" if defaults else most
            raise TypeError(f"{self._name} takes {count} arguments, not {len(given)}")
        return [*given, *defaults[len(given) - least :]]

    def _leading(self, grid: Sizes, block: Sizes | None, shared_bytes: int) -> Iterator[object]:
        """Yield the C values that come before the kernel's own arguments."""
        signature = self._kernel.signature
        yield _Dim3(_three(grid, "grid"))
        if signature.workgroup_size is None:
            if block is None:
                raise TypeError(f"{self._name} has no block size of its own, so it needs block=")
            yield _Dim3(_three(block, "block"))
        elif block is not None and _three(block, "block") != signature.workgroup_size:
            raise ValueError(f"{self._name} has a block of {signature.workgroup_size}, not {block}")
        if signature.dynamic_shared_memory:
            yield scalars.converter(_I32, "shared_bytes")(shared_bytes)

    def _dispatch(self, library: ctypes.CDLL, leading: list[object], call: PythonCall) -> int:
        context, kernel = self._session.context, self._kernel
        slots = {slot: each for slot, each in enumerate(call.values) if isinstance(each, _Staged)}
        if not slots:
            return int(self._function(context, *leading, *call.values))
        staged = (_Staged * len(slots))(*slots.values())
        staging = ctypes.c_void_p()
        status: int = library.gpuspv_runner_stage(
            context, kernel.module_number, kernel.number, len(slots), staged, ctypes.byref(staging)
        )
        try:
            for slot, array in zip(slots, staged, strict=True):
                call.values[slot] = ctypes.c_void_p(array.buffer)
            status = status or self._function(context, *leading, *call.values)
        finally:
            status = int(library.gpuspv_runner_unstage(staging, status))
        return status


def _three(sizes: Any, what: str) -> tuple[int, ...]:
    try:
        listed = [*map(operator.index, sizes if hasattr(sizes, "__len__") else [sizes])]
    except TypeError:
        listed = []
    if not 1 <= len(listed) <= 3:
        raise TypeError(f"the {what} must be one, two or three integers, not {sizes!r}")
    if not all(0 <= size < 2**63 for size in listed):
        raise ValueError(f"the {what} {sizes!r} has a size that is negative or too large")
    return (*listed, 1, 1)[:3]


def _described(argument: Argument) -> Described:
    layout = argument.memref or Layout(())
    return {
        "kind": "memref" if argument.memref else "value",
        "scalar": argument.scalar,
        "unsigned": argument.is_unsigned,
        "vector": argument.vector,
        "complex": argument.is_complex,
        "sizes": layout.sizes,
        "strides": layout.strides,
        "offset": layout.offset,
    }


def _passer(argument: Argument, label: str, position: int) -> Passer:
    layout = argument.memref
    if layout is not None and layout.space == "workgroup":
        return _workgroup_passer(layout, label)
    if layout is not None and argument.spelling:
        buffers = marshal.with_numpy("foreign_buffers")
        return _foreign_passer(buffers.ForeignBuffer(_described(argument), label, position))
    passer: Any = marshal.passer(_described(argument), label, position)
    return passer if layout is None else _buffer_passer(passer)


def _buffer_of(argument: MemrefArgument, placement: Placement) -> object:
    if placement.on_device:
        return placement.pointer
    span = argument.span(placement.sizes, placement.strides, placement.offset)
    return _Staged(placement.pointer, span, argument.element_bytes, argument.position)


def _buffer_passer(argument: MemrefArgument) -> Passer:
    def add(value: Any, call: PythonCall) -> None:
        if placement := argument.place(value, call):
            call.values += [_buffer_of(argument, placement), *argument.extents(placement)]

    return add


def _foreign_passer(buffer: ForeignBuffer) -> Passer:
    def add(value: Any, call: PythonCall) -> None:
        argument = buffer.argument_for(value)
        if placement := argument.place(value, call):
            call.values.append(_buffer_of(argument, placement))

    return add


def _workgroup_passer(layout: Layout, label: str) -> Passer:
    """Workgroup memory has no contents to pass, so its argument is the `?`s of its type."""
    convert = scalars.converter({"scalar": "index", "unsigned": False}, label)

    def add(value: Any, call: PythonCall) -> None:
        extents = value if isinstance(value, tuple | list) else [value]
        if len(extents) != layout.dynamic_count:
            raise ValueError(
                f"{label} is workgroup memory, so it must be a tuple with an integer for each `?` "
                f"in its type, of which there are {layout.dynamic_count}"
            )
        call.values += map(convert, extents)

    return add
