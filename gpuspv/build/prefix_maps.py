"""The C compiler's flags that change `__FILE__`, through which glue finds its weights."""

from __future__ import annotations

from collections.abc import Iterable

_FLAGS = ("-ffile-prefix-map=", "-fmacro-prefix-map=")


def is_remapped(path: str, flags: Iterable[str]) -> bool:
    prefixes = (flag.split("=")[1] for flag in flags if flag.startswith(_FLAGS))
    return any(map(path.startswith, prefixes))
