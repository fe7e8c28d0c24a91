"""Many math ops in one kernel, with their results by key, and the cases to run it on."""

import pytest

from tests.conformance import scalars
from tests.support.kernels import BARE_VULKAN, OPENCL, RICH_VULKAN, target_id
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
