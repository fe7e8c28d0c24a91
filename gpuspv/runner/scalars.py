"""Python numbers as the scalars of a public function."""

from __future__ import annotations

import ctypes
import operator
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from numbers import Real
from typing import Any

from gpuspv.abi.signature import scalar_bytes
from gpuspv.runner.calls import Described, Passer, PythonCall, Receiver

_SIGNED = {1: ctypes.c_int8, 2: ctypes.c_int16, 4: ctypes.c_int32, 8: ctypes.c_int64}
_UNSIGNED = {1: ctypes.c_uint8, 2: ctypes.c_uint16, 4: ctypes.c_uint32, 8: ctypes.c_uint64}


def c_type(described: Described) -> Any:
    scalar = described["scalar"]
    if is_byte_float(scalar):
        return ctypes.c_uint8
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
        if is_byte_float(scalar):
            return make(_byte_float(scalar)(float(value)).tobytes()[0])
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


def decoded(described: Described, value: Any) -> Any:
    """Return the number that a C value stands for."""
    scalar = described["scalar"]
    if not is_byte_float(scalar):
        return value
    return float(import_module("numpy").uint8(value).view(_byte_float(scalar)))


def ml_dtype(scalar: str) -> Any:
    """Return the type in the package ml_dtypes for `bf16` or an 8-bit float, or None."""
    name = "bfloat16" if scalar == "bf16" else f"float8_{scalar[2:].lower()}"
    return find_spec("ml_dtypes") and getattr(import_module("ml_dtypes"), name, None)


def is_byte_float(scalar: str) -> bool:
    """C has those as their bits."""
    return scalar.startswith("f8")


def _byte_float(scalar: str) -> Any:
    if (found := ml_dtype(scalar)) is None:
        raise TypeError(f"a number of type {scalar} needs ml_dtypes: `pip install -U ml_dtypes`")
    return found


def _is_numpy(value: Any, kinds: str) -> bool:
    """NumPy's bool and ml_dtypes' bfloat16 do not register as Python numbers."""
    return getattr(value, "shape", None) == () and value.dtype.kind in kinds


def passer(described: Described, label: str) -> Passer:
    convert = converter(described, label)
    return lambda value, call: call.values.append(convert(value))


def receiver(described: Described) -> Receiver:
    make = c_type(described)

    def receive(call: PythonCall) -> Callable[[], object]:
        slot = make()
        call.values.append(ctypes.byref(slot))
        return lambda: decoded(described, slot.value)

    return receive
