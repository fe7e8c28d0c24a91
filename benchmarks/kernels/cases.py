"""The kernels' arguments and launches, and what NumPy makes of them."""

from collections.abc import Callable
from ctypes import c_float, c_int32, c_int64, c_void_p
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class Case(NamedTuple):
    peer: str
    """The stem of the GLSL and OpenCL C files."""
    scalars: list[float]
    arrays: list[Array]
    """They follow the scalars, and the last is the output."""
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    expected: Array
    is_output_static: bool = False

    def arguments(self, buffers: list[c_void_p], integer: type[c_int32 | c_int64]) -> list[Any]:
        """Return the scalars, and then each buffer followed by its dynamic sizes."""
        arguments: list[Any] = [c_float(scalar) for scalar in self.scalars]
        for buffer, array in zip(buffers, self.arrays, strict=True):
            is_static = self.is_output_static and array is self.arrays[-1]
            arguments += [buffer, *map(integer, () if is_static else array.shape)]
        return arguments


def _random(*shape: int) -> Array:
    return np.random.default_rng(shape).random(shape, np.float32)


def _saxpy() -> Case:
    x, y = _random(2, 255 << 16)
    return Case("saxpy", [2.5], [x, y], (x.size // 256, 1, 1), (256, 1, 1), 2.5 * x + y)


def _matmul() -> Case:
    a, b = _random(2, 512, 512)
    return Case("matmul", [], [a, b, np.zeros_like(a)], (32, 32, 1), (16, 16, 1), a @ b)


def _reduction() -> Case:
    x = _random(1 << 23)
    sums = x.reshape(-1, 256).sum(1)
    return Case("reduction", [], [x, np.zeros_like(sums)], (sums.size, 1, 1), (256, 1, 1), sums)


def _softmax() -> Case:
    logits = 10 * _random(4000, 1000)
    powers = np.exp(logits - logits.max(1, keepdims=True))
    expected = powers / powers.sum(1, keepdims=True)
    return Case("softmax", [], [logits, np.zeros_like(logits)], (4000, 1, 1), (64, 1, 1), expected)


def _stencil() -> Case:
    u = _random(4000, 4000)
    total = u[1:-1, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] + u[:-2, 1:-1] + u[2:, 1:-1]
    expected = np.pad(total * 0.2, 1)
    return Case("stencil", [], [u, np.zeros_like(u)], (125, 500, 1), (32, 8, 1), expected)


def _histogram() -> Case:
    pixels = np.random.default_rng(0).integers(0, 256, 1 << 23, np.uint8)
    arrays = [pixels, np.zeros(256, np.int32)]
    return Case("histogram", [], arrays, (1024, 1, 1), (256, 1, 1), np.bincount(pixels), True)


CASES: dict[str, Callable[[], Case]] = {
    "saxpy": _saxpy,
    "matmul": _matmul,
    "reduction": _reduction,
    "all_reduce": _reduction,
    "softmax": _softmax,
    "stencil": _stencil,
    "histogram": _histogram,
}
"""By the stem of the MLIR file."""
