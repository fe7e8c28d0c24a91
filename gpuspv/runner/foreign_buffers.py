"""Arrays as the buffers of a kernel from a `.spv` source, which have a type but no shape."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpuspv.runner.calls import Described
from gpuspv.runner.device_arrays import DeviceArray
from gpuspv.runner.host_arrays import as_array, dtypes_of
from gpuspv.runner.memrefs import MemrefArgument, Shifted


class ForeignBuffer:
    def __init__(self, described: Described, label: str, position: int) -> None:
        self._described, self._label, self._position = described, label, position
        self._dtypes = dtypes_of(described)
        self._arguments: dict[tuple[np.dtype[Any], int], MemrefArgument] = {}

    def argument_for(self, value: Any) -> MemrefArgument:
        """Return the row-major memref that has the array's own rank and dtype."""
        array = value.array if isinstance(value, Shifted) else value
        if not isinstance(array, DeviceArray):
            array = as_array(array, self._label)
        key = array.dtype, array.ndim
        if key not in self._arguments:
            self._check(array.dtype)
            described = self._described | {"sizes": (None,) * array.ndim}
            argument = MemrefArgument(described, self._label, self._position)
            argument.dtypes, argument.element_bytes = [array.dtype], array.dtype.itemsize
            self._arguments[key] = argument
        return self._arguments[key]

    def _check(self, dtype: np.dtype[Any]) -> None:
        """Bytes stand for any mixture of types, and a structured dtype for any layout."""
        part = np.finfo(dtype).dtype if dtype.kind == "c" else dtype
        fits = part in self._dtypes or dtype.names or self._described["scalar"] == "i8"
        if not fits or dtype.hasobject or not dtype.isnative or not dtype.itemsize:
            wanted = " or ".join(map(str, self._dtypes))
            raise TypeError(
                f"{self._label} must have dtype {wanted}, not {dtype}; "
                f"array.view('{self._dtypes[0]}') passes its bytes as they are"
            )
