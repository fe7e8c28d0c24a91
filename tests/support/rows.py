"""A kernel that applies many ops at once, each to its own rows of operands."""

import numpy as np

from tests.support.kernels import run_kernel

BLOCK = 32


class RowKernel:
    """Each type has a buffer, with a row for each operand and result, and a column per sample.

    A thread takes one column, or `lanes` of them as a vector.
    """

    def __init__(self, samples, lanes):
        self.lanes = lanes
        self._groups = -(-samples // (BLOCK * (lanes or 1)))
        self.columns = self._groups * BLOCK * (lanes or 1)
        self._dialect = "vector" if lanes else "memref"
        self._rows = {}
        self._lines = []
        self._loaded = {}

    def emit(self, text, results=1):
        name = f"%v{len(self._lines)}"
        self._lines.append(f"{name}:{results} = {text}")
        return name

    def load(self, t, values):
        """Return the name of an operand that takes an array's values, over and over."""
        key = t, values.tobytes()
        if key not in self._loaded:
            self._loaded[key] = self.emit(f"{self._dialect}.load {self._new_row(t, values)}")
        return self._loaded[key]

    def store(self, t, name):
        """Store a value in a new row, and return that row's number."""
        address = self._new_row(t, t.array([77]))
        self._lines.append(f"{self._dialect}.store {name}, {address}")
        return len(self._rows[t]) - 1

    def _new_row(self, t, values):
        """Return the address and types that a load or store of the row takes."""
        rows = self._rows.setdefault(t, [])
        row = self.emit(f"arith.constant {len(rows)} : index")
        rows.append(np.resize(values, self.columns))
        address = f"%{t.name}[{row}, %column] : {self._buffer_type(t)}"
        return address + (f", {t.type(self.lanes)}" if self.lanes else "")

    def _buffer_type(self, t):
        return f"memref<?x{self.columns}x{t.name}>"

    def source(self):
        arguments = [f"%{t.name}: {self._buffer_type(t)}" for t in self._rows]
        lines = [
            "gpu.module @kernels {",
            f"gpu.func @rows({', '.join(arguments)}) kernel {{",
            "%thread = gpu.global_id x",
            f"%lanes = arith.constant {self.lanes or 1} : index",
            "%column = arith.muli %thread, %lanes : index",
            *self._lines,
            "gpu.return",
            "}",
            "}",
        ]
        return "\n".join(lines)

    def buffers_after(self, target, **options):
        """Run the kernel, and return each type's rows."""
        arguments = [np.stack(rows) for rows in self._rows.values()]
        grid, block = (self._groups, 1, 1), (BLOCK, 1, 1)
        results = run_kernel(self.source(), target, arguments, grid, block, **options)
        return dict(zip(self._rows, results, strict=True))
