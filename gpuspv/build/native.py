"""The target `native`: the best device on this machine, with all that it has."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gpuspv.targets import Api

NATIVE = "native"

_NATIVE = re.compile(rf"(?:([^=#]*)=)?\s*{NATIVE}\s*")


def resolve_native(texts: Iterable[str], api: Api | None = None) -> list[str]:
    """Spell out each `[NAME=]native` as its env, so that a rebuild key holds the device."""
    resolved = list(texts)
    for position, text in enumerate(resolved):
        if match := _NATIVE.fullmatch(text):
            from gpuspv.build.devices import best_device

            name = NATIVE if match[1] is None else match[1]
            resolved[position] = f"{name}={best_device(api).env}"
    return resolved
