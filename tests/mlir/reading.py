"""Small ways to put text through the reader and through mlir-opt."""

import re
import subprocess
from bisect import bisect_right
from itertools import accumulate
from pathlib import Path

import pytest

from gpuspv.diagnostics import CompileError, Source
from gpuspv.mlir import reader
from gpuspv.mlir.syntax.printer import print_parts
from tests.kernels import KERNELS
from tests.support.tools import mlir_tool

OP_FILES = {path.stem: path for path in sorted(Path(__file__).parent.glob("ops/*.mlir"))}
"""Between them, these hold every op that the reader knows."""

SAMPLES = KERNELS | {n: path for n, path in OP_FILES.items() if n not in ("older", "linalg_random")}
"""The files that MLIR 22 takes, and reads as the same ops."""

SPLIT = "\n// -----\n"

_ARGUMENTS = (
    "%i: i32, %f: f32, %n: index, %c: i1, %v: vector<4xf32>, %t: vector<2x4xf32>, "
    "%k: vector<4xi1>, %a: memref<8x8xf32>, %d: memref<?xi32>"
)


def read(text):
    return reader.read(Source("test.mlir", text))


def generic(text):
    """Return the IR of a source as text, which is equal where the IR is."""
    return [print_parts([module]) for module in read(text)]


def kernel(body):
    """Return a source whose second line is `body`, in a kernel with arguments of many types."""
    return f"gpu.module @m {{ gpu.func @k({_ARGUMENTS}) kernel {{\n{body}\ngpu.return }} }}\n"


def ops_named(text, name):
    return [op for module in read(text) for op in module.nested() if op.name == name]


def refusal(text):
    """Return the one diagnostic that reading a source gives."""
    with pytest.raises(CompileError) as caught:
        read(text)
    [diagnostic] = caught.value.diagnostics
    return diagnostic


def mlir_opt(texts, *flags, version=22):
    """Put sources through one mlir-opt. Return what it prints, and its first error for each."""
    command = [mlir_tool(version=version), "--split-input-file", "--allow-unregistered-dialect"]
    data = SPLIT.join(texts).encode(errors="surrogateescape")
    result = subprocess.run([*command, *flags], input=data, capture_output=True)
    report = result.stderr.decode(errors="replace")
    found = re.findall(r"(?m)^(?:within split at )?<stdin>:(\d+).*?: error: (.*)", report)
    if result.returncode != bool(found):
        return _each_half(texts, flags, version)
    markers = list(accumulate(text.count("\n") + 2 for text in texts))
    errors = [None] * len(texts)
    for line, message in reversed(found):
        errors[bisect_right(markers[:-1], int(line))] = message
    return result.stdout.decode(errors="surrogateescape").split(SPLIT[1:]), errors


def _each_half(texts, flags, version):
    if len(texts) == 1:
        return [""], ["mlir-opt crashed"]
    middle = len(texts) // 2
    first = mlir_opt(texts[:middle], *flags, version=version)
    second = mlir_opt(texts[middle:], *flags, version=version)
    return first[0] + second[0], first[1] + second[1]
