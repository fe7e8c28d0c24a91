"""One launch of one kernel, with what it must compute."""

from typing import NamedTuple

import numpy as np


class Case(NamedTuple):
    """`args` has an array for each memref and a NumPy scalar for each value.

    On the host `index` is int64 and `i1` is bool. `grid` counts workgroups. `expected` maps an
    argument's position to its whole contents after the launch; the other arrays must not change.
    Floats match within `atol + rtol * |expected|` and NaN matches NaN. The rest match exactly.
    """

    args: list
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    expected: dict[int, np.ndarray]
    rtol: float = 0.0
    atol: float = 0.0

    def check(self, results):
        """Compare the arguments as they are after the launch with what is expected of them."""
        for position, (before, after) in enumerate(zip(self.args, results, strict=True)):
            expected = self.expected.get(position, before)
            label = f"argument {position}"
            if position in self.expected and expected.dtype.kind == "f":
                np.testing.assert_allclose(after, expected, self.rtol, self.atol, err_msg=label)
            else:
                np.testing.assert_array_equal(after, expected, err_msg=label)


def unwritten(like):
    """Return an output buffer that differs from the expected result in every element."""
    if like.dtype == np.bool_:
        return ~like
    return np.full(like.shape, -77, like.dtype)
