"""A kernel's boundary: from the compiler, through the manifest and the glue, to the driver."""

from functools import partial

from tests.lowering import sources

kernel = partial(sources.kernel, abi="")
"""The launch chooses its block."""
