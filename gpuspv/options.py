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

    checked: bool = False
    """Report a kernel's access outside its memref, instead of making it."""

    mlir_version: int = 0
    """The MLIR that printed a source in generic form, or 0 if the source must tell."""


BUILD_DEFAULTS = Options()
RUN_DEFAULTS = Options(checked=True)
"""For `gpuspv run` and `gpuspv.load`."""


def options_from(keywords: Mapping[str, Any], defaults: Options = BUILD_DEFAULTS) -> Options:
    """Check the keyword arguments that a user passed to a function."""
    for name in keywords.keys() - Options._fields:
        raise TypeError("; ".join([f"unknown option '{name}'", *suggest(name, Options._fields)]))
    options = defaults._replace(**keywords)
    if type(options.mlir_version) is not int or options.mlir_version < 0:
        raise ValueError(f"mlir_version is a number such as 22, not {options.mlir_version!r}")
    return options
