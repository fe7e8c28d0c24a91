"""The IR files in `ir/`, made ready to run.

A file holds one `gpu.module`. Each kernel runs as one workgroup of `THREADS`, on seeded random
buffers. `vector.print` marks a value to compare: it becomes stores to one more buffer. A file
with a line such as `// types: i8 f32` runs once for each, in place of `!t`.
"""

import re
import zlib
from pathlib import Path

import numpy as np

from tests.conformance.cpu import KERNEL, MEMREF_ARGUMENT
from tests.conformance.scalars import named

THREADS = 16

_PRINT = re.compile(r"vector\.print (%[\w#]+) : (\S+)")
_OBSERVED = f"memref<{THREADS}x1024xi32>"


def _shape_and_scalar(type_):
    *shape, name = re.findall(r"\d+(?=x)|index|b?f\d+|i\d+", type_)
    return tuple(map(int, shape)), named(name)


def _random_buffer(rng, type_):
    shape, t = _shape_and_scalar(type_)
    if "vector" in type_:
        shape = (*shape[:-1], 1 << (shape[-1] - 1).bit_length())
    if t.is_float:
        # Odd quarters: never zero, and small sums and products of them are exact.
        return np.asarray((2 * rng.integers(-16, 16, shape) + 1) / 4).astype(t.dtype)
    if t.bits == 1:
        return np.asarray(rng.random(shape) < 0.5)
    bound = 1000 if t.name == "index" else 1 << (t.bits - 1)
    return np.asarray(rng.integers(-bound, bound, shape, t.dtype))


def _to_words(name, t):
    """Return ops that define `name.0`, and perhaps `name.1`, as the bits of `name` in i32s."""
    ops = []
    if t.name == "index":
        return [f"{name}.0 = arith.index_cast {name} : index to i32"], 1
    bits = name
    if t.is_float:
        bits = f"{name}.bits"
        ops.append(f"{bits} = arith.bitcast {name} : {t.name} to i{t.bits}")
    if t.bits <= 32:
        cast = "bitcast" if t.bits == 32 else "extui"
        return [*ops, f"{name}.0 = arith.{cast} {bits} : i{t.bits} to i32"], 1
    return [
        *ops,
        f"{name}.0 = arith.trunci {bits} : i64 to i32",
        f"{name}.half = arith.constant 32 : i64",
        f"{name}.high = arith.shrui {bits}, {name}.half : i64",
        f"{name}.1 = arith.trunci {name}.high : i64 to i32",
    ], 2


class Example:
    """One file, for one type."""

    def __init__(self, path, element):
        self.path = path
        self.name = f"{path.stem}-{element}" if element else path.stem
        self.arguments = {}
        self.observed = {}
        """For each kernel, a description of each word that it records."""
        text = path.read_text().replace("!t", element)
        self.has_f64 = bool(re.search(r"f64\b", re.sub(r"//.*", "", text)))
        self._text = text
        self.source = re.sub(f"{KERNEL.pattern}|{_PRINT.pattern}", self._rewrite, text)

    def _rewrite(self, match):
        kernel, listed, value, type_ = match.groups()
        if kernel is None:
            return self._record(value, type_, self._text.count("\n", 0, match.start()) + 1)
        rng = np.random.default_rng(zlib.crc32(kernel.encode()))
        types = [_OBSERVED, *MEMREF_ARGUMENT.findall(listed)]
        self.arguments[kernel] = [_random_buffer(rng, type_) for type_ in types]
        self._words = self.observed[kernel] = []
        arguments = f"%o.all: {_OBSERVED}" + (f", {listed}" if listed else "")
        return f"gpu.func @{kernel}({arguments}) kernel {{ %o.row = gpu.thread_id x"

    def _record(self, value, type_, line):
        shape, t = _shape_and_scalar(type_)
        ops = []
        for lane in np.ndindex(shape):
            name = f"%o.v{len(self._words)}"
            if "vector" in type_:
                ops.append(f"{name} = vector.extract {value}{list(lane)} : {t.name} from {type_}")
            else:
                ops.append(f"{name}.if = arith.constant true")
                ops.append(f"{name} = arith.select {name}.if, {value}, {value} : {type_}")
            conversions, count = _to_words(name, t)
            ops += conversions
            for word in range(count):
                ops.append(f"{name}.at{word} = index.constant {len(self._words)}")
                ops.append(
                    f"memref.store {name}.{word}, %o.all[%o.row, {name}.at{word}] : {_OBSERVED}"
                )
                self._words.append(f"{self.path.name}:{line}: {value}{list(lane) or ''}")
        # All on one line, so that errors keep the file's line numbers.
        return " ".join(ops)

    def mistakes(self, kernel, actual, expected):
        lines = []
        for word, label in enumerate(self.observed[kernel]):
            got, wanted = actual[0][:, word], expected[0][:, word]
            if threads := np.flatnonzero(got != wanted).tolist():
                first = threads[0]
                lines.append(
                    f"{label} in threads {threads}: {got[first]:#x}, not {wanted[first]:#x}"
                )
        for position, (got, wanted) in enumerate(zip(actual[1:], expected[1:], strict=True)):
            if wrong := np.argwhere(np.atleast_1d(got != wanted)).tolist():
                lines.append(f"@{kernel}: argument {position} differs at {wrong[:8]}")
        return lines


def load_examples():
    examples = []
    for path in sorted(Path(__file__).with_name("ir").glob("*.mlir")):
        listed = re.search(r"^// types: (.*)", path.read_text(), re.MULTILINE)
        examples += [Example(path, element) for element in (listed[1].split() if listed else [""])]
    return examples
