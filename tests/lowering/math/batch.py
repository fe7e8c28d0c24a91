"""One kernel that applies many ops, each to its own columns of operands."""

import numpy as np
import pytest

from tests.conformance import scalars
from tests.support.kernels import BARE_VULKAN, OPENCL, RICH_VULKAN, run_kernel, target_id

BLOCK = 32

ONLY_FLOAT64 = "doubles=vulkan1.0+Float64"
"""No 64-bit integers to hold an f64's bits, and no promise to preserve NaN and infinity."""

FLOAT_CASES = [
    (t, ONLY_FLOAT64 if t.is_wide and target == BARE_VULKAN else target)
    for t in scalars.FLOATS
    for target in (BARE_VULKAN, RICH_VULKAN, OPENCL)
]


class Batch:
    def __init__(self, count, lanes=0):
        self.count = count
        self.lanes = lanes
        self._groups = -(-count // (BLOCK * (lanes or 1)))
        self._columns = self._groups * BLOCK * (lanes or 1)
        self._dialect = "vector" if lanes else "memref"
        self._rows = {}
        self._lines = []
        self._loaded = {}
        self._outputs = {}

    def _emit(self, text, results=1):
        name = f"%v{len(self._lines)}"
        self._lines.append(f"{name}:{results} = {text}")
        return name

    def _new_row(self, t, values):
        """Return the address and types that a load or store of the row takes."""
        rows = self._rows.setdefault(t, [])
        row = self._emit(f"arith.constant {len(rows)} : index")
        rows.append(np.resize(values, self._columns))
        address = f"%{t.name}[{row}, %column] : memref<?x{self._columns}x{t.name}>"
        return address + (f", {t.type(self.lanes)}" if self.lanes else "")

    def load(self, t, values):
        key = t, values.tobytes()
        if key not in self._loaded:
            self._loaded[key] = self._emit(f"{self._dialect}.load {self._new_row(t, values)}")
        return self._loaded[key]

    def constant(self, t, value):
        literal = f"dense<{t.literal(value)}>" if self.lanes else t.literal(value)
        return self._emit(f"arith.constant {literal} : {t.type(self.lanes)}")

    def add(self, text, t, *keys):
        """Apply an op that has a result of type `t` for each key."""
        op = self._emit(text, len(keys))
        for number, key in enumerate(keys):
            address = self._new_row(t, t.array([77]))
            self._outputs[key] = t, len(self._rows[t]) - 1
            self._lines.append(f"{self._dialect}.store {op}#{number}, {address}")

    def source(self):
        arguments = [f"%{t.name}: memref<?x{self._columns}x{t.name}>" for t in self._rows]
        lines = [
            "gpu.module @kernels {",
            f"gpu.func @batch({', '.join(arguments)}) kernel {{",
            "%thread = gpu.global_id x",
            f"%lanes = arith.constant {self.lanes or 1} : index",
            "%column = arith.muli %thread, %lanes : index",
            *self._lines,
            "gpu.return",
            "}",
            "}",
        ]
        return "\n".join(lines)

    def run(self, target, **options):
        """Return the column of results for each key."""
        arguments = [np.stack(rows) for rows in self._rows.values()]
        grid, block = (self._groups, 1, 1), (BLOCK, 1, 1)
        results = run_kernel(self.source(), target, arguments, grid, block, **options)
        buffers = dict(zip(self._rows, results, strict=True))
        return {key: buffers[t][row, : self.count] for key, (t, row) in self._outputs.items()}


def on_floats(cases=FLOAT_CASES):
    """Run a test for each float type `t` and `target`."""
    ids = [f"{t.name}-{target_id(target)}" for t, target in cases]
    return pytest.mark.parametrize(("t", "target"), cases, ids=ids)
