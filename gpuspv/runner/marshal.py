"""Turns Python arguments into a public function's C parameters, and its results back."""

from __future__ import annotations

import ctypes
import operator
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.util import find_spec
from numbers import Real
from types import ModuleType
from typing import Any, Protocol

from gpuspv.abi.signature import scalar_bytes
from gpuspv.diagnostics import CompileError, Diagnostic

Described = dict[str, Any]
"""An argument or a result in `host.signatures`."""
Free = Callable[[ctypes.c_void_p], object]

_SIGNED = {1: ctypes.c_int8, 2: ctypes.c_int16, 4: ctypes.c_int32, 8: ctypes.c_int64}
_UNSIGNED = {1: ctypes.c_uint8, 2: ctypes.c_uint16, 4: ctypes.c_uint32, 8: ctypes.c_uint64}


class Call:
    """What one call passes, and the arrays that stand in for ones that C cannot use directly."""

    __slots__ = ("arrays", "copies", "values")

    def __init__(self) -> None:
        self.values: list[object] = []
        self.arrays: list[Any] = []
        self.copies: list[Copy] = []


class Copy(Protocol):
    def check_aliases(self, arrays: Sequence[Any]) -> None: ...
    def finish(self) -> None: ...


Argument = Callable[[Any, Call], None]
Result = Callable[[Call], Callable[[], object]]
"""Adds the pointers for C to fill, and returns what reads them afterwards."""


def c_type(described: Described) -> Any:
    scalar = described["scalar"]
    if scalar[0] != "i":
        return ctypes.c_double if scalar == "f64" else ctypes.c_float
    integers = _UNSIGNED if described["unsigned"] else _SIGNED
    return ctypes.c_bool if scalar == "i1" else integers[scalar_bytes(scalar)]


def converter(described: Described, label: str) -> Callable[[Any], object]:
    """Return what checks a number and makes it a C value. Integers may be read with either sign."""
    scalar, make = described["scalar"], c_type(described)

    def to_float(value: Any) -> object:
        is_number = type(value) is float or isinstance(value, Real) or _is_numpy(value, "fV")
        if not is_number:
            raise TypeError(f"{label} must be a number, not {type(value).__name__}")
        return make(value)

    if scalar[0] != "i":
        return to_float
    width = 64 if scalar == "index" else int(scalar[1:])
    least, most = -(1 << (width - 1)), (1 << width) - 1

    def to_integer(value: Any) -> object:
        try:
            number = operator.index(value)
        except TypeError:
            if not _is_numpy(value, "b"):
                raise TypeError(f"{label} must be an integer, not {type(value).__name__}") from None
            number = int(value)
        if not least <= number <= most:
            raise ValueError(f"{label} is {number}, which does not fit {scalar}")
        return make(number)

    return to_integer


def _is_numpy(value: Any, kinds: str) -> bool:
    """NumPy's bool and ml_dtypes' bfloat16 do not register as Python numbers."""
    return getattr(value, "shape", None) == () and value.dtype.kind in kinds


def _arrays() -> ModuleType:
    """NumPy is optional, and slow to import."""
    if find_spec("numpy") is None:
        note = "install it with `pip install numpy`"
        raise CompileError(Diagnostic("memrefs and vectors need NumPy in Python", notes=(note,)))
    return import_module("gpuspv.runner.arrays")


def _argument(described: Described, label: str) -> Argument:
    if described["kind"] != "value" or described["vector"]:
        argument: Argument = _arrays().argument(described, label)
        return argument
    convert = converter(described, label)
    return lambda value, call: call.values.append(convert(value))


def _result(described: Described, free: Free) -> Result:
    if described["kind"] != "value" or described["vector"]:
        result: Result = _arrays().result(described, free)
        return result
    make = c_type(described)

    def receive(call: Call) -> Callable[[], object]:
        slot = make()
        call.values.append(ctypes.byref(slot))
        return lambda: slot.value

    return receive


def wrap(
    signature: dict[str, Any], invoke: Callable[[Sequence[object]], None], free: Free
) -> Callable[..., Any]:
    """Return a function that gives None, one result or a tuple, as Python's own do."""
    name = signature["name"]
    arguments = [
        _argument(described, f"argument {position} of {name}()")
        for position, described in enumerate(signature["arguments"])
    ]
    results = [_result(described, free) for described in signature["results"]]

    def method(*given: object) -> object:
        if len(given) != len(arguments):
            raise TypeError(f"{name}() takes {len(arguments)} arguments, not {len(given)}")
        call = Call()
        for add, value in zip(arguments, given, strict=True):
            add(value, call)
        readers = [receive(call) for receive in results]
        for copy in call.copies:
            copy.check_aliases(call.arrays)
        try:
            invoke(call.values)
            returned = [read() for read in readers]
        finally:
            for copy in call.copies:
                copy.finish()
        return returned[0] if len(returned) == 1 else tuple(returned) or None

    method.__name__ = method.__qualname__ = name
    method.__doc__ = f"@{name} : {signature['type']}"
    return method
