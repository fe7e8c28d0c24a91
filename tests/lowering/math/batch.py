"""Many math ops in one kernel, with their results by key, and the cases to run it on."""

import numpy as np
import pytest

from tests.conformance import scalars
from tests.lowering.sources import kernel
from tests.support.kernels import BARE_VULKAN, OPENCL, RICH_VULKAN, run_kernel, target_id
from tests.support.rows import RowKernel

ONLY_FLOAT64 = "doubles=vulkan1.0+Float64"
"""No 64-bit integers to hold an f64's bits, and no promise to preserve NaN and infinity."""

FLOAT_CASES = [
    (t, ONLY_FLOAT64 if t.is_wide and target == BARE_VULKAN else target)
    for t in scalars.FLOATS
    for target in (BARE_VULKAN, RICH_VULKAN, OPENCL)
]


class Batch(RowKernel):
    def __init__(self, count, lanes=0):
        super().__init__(count, lanes)
        self.count = count
        self._outputs = {}

    def constant(self, t, value):
        literal = f"dense<{t.literal(value)}>" if self.lanes else t.literal(value)
        return self.emit(f"arith.constant {literal} : {t.type(self.lanes)}")

    def add(self, text, t, *keys):
        """Apply an op that has a result of type `t` for each key."""
        op = self.emit(text, len(keys))
        for number, key in enumerate(keys):
            self._outputs[key] = t, self.store(t, f"{op}#{number}")

    def run(self, target, **options):
        """Return the results for each key."""
        buffers = self.buffers_after(target, **options)
        return {key: buffers[t][row, : self.count] for key, (t, row) in self._outputs.items()}


def on_floats(cases=FLOAT_CASES):
    """Run a test for each float type `t` and `target`."""
    ids = [f"{t.name}-{target_id(target)}" for t, target in cases]
    return pytest.mark.parametrize(("t", "target"), cases, ids=ids)


def apply_op(op, values, target, dtype=None, results=1):
    """Return the last result of an op on `%x`, which is a vector if there are several values."""
    out = np.zeros(len(values), dtype or values.dtype)

    def element(array):
        scalar = f"{array.dtype.kind}{8 * array.itemsize}"
        return scalar if len(array) == 1 else f"vector<{len(array)}x{scalar}>"

    body = f"""%x = memref.load %in[] : memref<{element(values)}>
    %y:{results} = {op}
    memref.store %y#{results - 1}, %out[] : memref<{element(out)}>"""
    source = kernel(f"%in: memref<{element(values)}>, %out: memref<{element(out)}>", body)
    shape = out.shape if len(out) > 1 else ()
    return run_kernel(source, target, [values.reshape(shape), out.reshape(shape)])[1].ravel()
