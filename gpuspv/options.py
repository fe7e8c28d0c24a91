"""Build options that change what is made from a source."""

from typing import NamedTuple


class Options(NamedTuple):
    fast_math: bool = False
    """Treat every float op as if it had `fastmath<fast>`."""

    strip_names: bool = False
    """Leave out the debug names of kernels, buffers and variables."""

    source_lines: bool = False
    """Record each op's source line in the artefact."""

    optimize: bool = False
    """Run spirv-opt on each artefact."""

    validate: bool = False
    """Run spirv-val on each artefact."""
