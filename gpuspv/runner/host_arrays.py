"""NumPy's view of any array on the host, and the dtypes of MLIR's types."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpuspv.abi.signature import scalar_bytes
from gpuspv.runner.calls import Described
from gpuspv.runner.scalars import ml_dtype

Array = np.ndarray[Any, Any]

_FLOATS = {"f16": "float16", "f32": "float32", "f64": "float64"}
_COMPLEX = {"f32": "complex64", "f64": "complex128"}
_ARRAY_PROTOCOL = ("__array_interface__", "__array_struct__", "__array__")
_DLPACK_HOST_MEMORY = (1, 3, 11)  # the CPU's, and what CUDA and ROCm have pinned


def is_numpy_complex(described: Described) -> bool:
    """NumPy has no complex type of any other part, so that is an array's last dimension."""
    return bool(described.get("complex")) and described["scalar"] in _COMPLEX


def dtypes_of(described: Described) -> list[np.dtype[Any]]:
    """Return the dtypes that hold a type, the one for results first."""
    scalar = described["scalar"]
    bits = 8 * scalar_bytes(scalar)
    if is_numpy_complex(described):
        names = [_COMPLEX[scalar]]
    elif scalar in _FLOATS:
        names = [_FLOATS[scalar]]
    elif scalar[0] != "i":
        names = [*filter(None, [ml_dtype(scalar)]), f"uint{bits}"]
    else:
        kinds = ("uint", "int") if described["unsigned"] else ("int", "uint")
        names = ["bool"] if scalar == "i1" else [f"{kind}{bits}" for kind in kinds]
    return [np.dtype(name) for name in names]


def as_array(value: Any, label: str) -> Array:
    """Return an array on the value's own memory, or else a read-only copy."""
    if isinstance(value, np.ndarray):
        return value
    if (
        hasattr(value, "__dlpack_device__")
        and value.__dlpack_device__()[0] not in _DLPACK_HOST_MEMORY
    ):
        raise TypeError(f"{label} is on another library's device; copy it to the host first")
    if any(hasattr(value, name) for name in _ARRAY_PROTOCOL):
        array = np.asarray(value)
        # What a function wrote to a copy would be lost, so that has to be an error.
        if array.size and not np.may_share_memory(array, np.asarray(value)):
            array.flags.writeable = False
        return array
    if hasattr(value, "__dlpack__"):
        return np.from_dlpack(value)
    try:
        return np.asarray(memoryview(value))
    except TypeError:
        raise TypeError(
            f"{label} must be a NumPy array, a device array, or something with the array protocol "
            f"or DLPack, not {type(value).__name__}"
        ) from None
