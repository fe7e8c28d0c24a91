"""C identifiers for MLIR symbols, which may hold any text."""

import re
from collections.abc import Iterable

_NOT_IN_IDENTIFIER = re.compile(r"[^A-Za-z0-9_]")


def identifier(text: str) -> str:
    """Return a C identifier. Different texts may give the same one: see `Scope`."""
    name = _NOT_IN_IDENTIFIER.sub("_", text)
    return name if name[:1].isalpha() else f"m{name}"


def public_name(library: str, *symbols: str) -> str:
    """Return `<library>_<module>_<kernel>` or `<library>_<function>`."""
    return identifier("_".join([library, *symbols]))


class Scope:
    """Hands out names, each once: a name that is taken gets `_1`, `_2` and so on."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._last_suffix = dict.fromkeys(map(self.compared, taken), 0)

    def compared(self, name: str) -> str:
        """Return the form in which two names count as the same."""
        return name

    def claim(self, wanted: str) -> str:
        base = self.compared(wanted)
        name = wanted
        while self.compared(name) in self._last_suffix:
            self._last_suffix[base] += 1
            name = f"{wanted}_{self._last_suffix[base]}"
        self._last_suffix[self.compared(name)] = 0
        return name
