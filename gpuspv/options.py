"""Build options that change what is made from a source."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from gpuspv.diagnostics import suggest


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


def options_from(keywords: Mapping[str, Any]) -> Options:
    """Check the keyword arguments that a user passed to a function."""
    for name in keywords.keys() - Options._fields:
        raise TypeError("; ".join([f"unknown option '{name}'", *suggest(name, Options._fields)]))
    return Options(**keywords)
