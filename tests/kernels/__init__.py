"""Whole kernels, each with inputs and a NumPy reference."""

import zlib
from pathlib import Path

import numpy as np

from tests.kernels import corpus, pitfalls

KERNELS = {path.stem: path for path in sorted(Path(__file__).parent.glob("*/*.mlir"))}
"""The source of each kernel, by name."""

NEED_64_BITS = frozenset({"spmv_csr"})
NEED_SUBGROUPS = frozenset({"dot_subgroup", "scan_shuffle"})
NEED_OPTIONAL_FEATURES = NEED_64_BITS | NEED_SUBGROUPS


def case(name):
    """Return a fresh case for a kernel. Its name seeds the inputs."""
    build = getattr(corpus if hasattr(corpus, name) else pitfalls, name)
    return build(np.random.default_rng(zlib.crc32(name.encode())))
