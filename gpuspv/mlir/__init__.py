"""MLIR text and xDSL IR: reading, checking, outlining and printing."""

import dataclasses
from typing import Any

from gpuspv.user_cache import cached_compiler


def _import_xdsl() -> None:
    """Half of this import would go on compiling the 800 methods that `dataclasses` writes."""
    with cached_compiler("xdsl") as compiled:

        def run(text: str, *scopes: Any) -> None:
            exec(compiled(text), *scopes)

        vars(dataclasses)["exec"] = run
        try:
            import xdsl.dialects.builtin  # noqa: F401
        finally:
            del vars(dataclasses)["exec"]


_import_xdsl()
