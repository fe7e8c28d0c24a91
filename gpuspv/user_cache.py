"""Where the user's cache is, and the bytecode that it keeps for Python that libraries generate."""

from __future__ import annotations

import marshal
import os
import sys
from binascii import crc32
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.util import MAGIC_NUMBER
from pathlib import Path
from types import CodeType

_HEADER = b"gpuspv bytecode\n"
_CHECKSUM_BYTES = 4


def root() -> Path:
    if chosen := os.environ.get("GPUSPV_CACHE_DIR"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "gpuspv").absolute()


@contextmanager
def cached_compiler(name: str) -> Iterator[Callable[[str], CodeType]]:
    """Give a function that compiles Python text, unless an earlier process compiled the same.

    The text is the key, so nothing goes stale. Without a usable cache it only takes longer.
    """
    tag = f"{sys.implementation.name}-{MAGIC_NUMBER[:2].hex()}-{sys.flags.optimize}"
    stored = None
    with suppress(OSError, RuntimeError):  # The second is for a user who has no home.
        path = root() / "bytecode" / f"{name}.{tag}"
        stored = _read(path)
    known = stored or {}
    count = len(known)

    def compiled(text: str) -> CodeType:
        if text not in known:
            known[text] = compile(text, "<string>", "exec", dont_inherit=True)
        return known[text]

    yield compiled
    if stored is not None and len(known) > count:
        with suppress(OSError):
            _write(path, marshal.dumps(known))


def _read(path: Path) -> dict[str, CodeType] | None:
    """Return None if the file is not gpuspv's to replace."""
    if not os.path.lexists(path):
        return {}
    stored = path.read_bytes()
    if not stored.startswith(_HEADER):
        return None
    data = stored[len(_HEADER) + _CHECKSUM_BYTES :]
    return marshal.loads(data) if stored.startswith(_preamble(data)) else {}


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f"{path.name}.{os.urandom(8).hex()}")
    try:
        unfinished.write_bytes(_preamble(data) + data)
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def _preamble(data: bytes) -> bytes:
    return _HEADER + crc32(data).to_bytes(_CHECKSUM_BYTES)
