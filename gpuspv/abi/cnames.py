"""C identifiers for MLIR symbols, which may hold any text."""

import re
import zlib
from collections.abc import Iterable

from gpuspv.diagnostics import CompileError, Diagnostic

_LIBRARY_NAME = re.compile(r"\w[\w.+-]*")
_NOT_IN_IDENTIFIER = re.compile(r"[^A-Za-z0-9_]")
_LONGEST = 200  # MSVC tells names apart by their first 247 characters


def identifier(text: str) -> str:
    """Return a C identifier. Different texts may give the same one: see `Scope`."""
    name = c_name_part(text)
    return name if name and not name[0].isdigit() else f"m{name}"


def c_name_part(*symbols: str) -> str:
    """Join symbols into text that can follow a prefix in an identifier."""
    name = _NOT_IN_IDENTIFIER.sub(_substitute, "_".join(symbols))
    if len(name) > _LONGEST:
        return f"{name[: _LONGEST - 9]}_{zlib.crc32(name.encode()):08x}"
    return name


def public_name(library: str, *symbols: str) -> str:
    """Return `<library>_<module>_<kernel>` or `<library>_<function>`."""
    return f"{identifier(library)}_{c_name_part(*symbols)}"


def check_library_name(library: str) -> None:
    """A library's name starts its functions' names, and names its header."""
    if not _LIBRARY_NAME.fullmatch(library):
        note = "use letters, digits and '_.+-', with no folder"
        raise CompileError(Diagnostic(f"'{library}' cannot name a library", notes=(note,)))
    if f"{identifier(library).lower()}_".startswith("gpuspv_"):
        message = f"the library name '{library}' would clash with the runtime's names"
        raise CompileError(Diagnostic(message, notes=("choose one that does not start so",)))


def _substitute(character: re.Match[str]) -> str:
    return "_" if character[0].isascii() else f"u{ord(character[0]):04x}"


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
