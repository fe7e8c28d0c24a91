"""Reads and writes whole files, with few system calls."""

from __future__ import annotations

import os
import stat
from contextlib import suppress
from threading import get_native_id

TEMPORARY = r"\.gpuspv-[0-9a-f]{8}-\d+\.tmp"
_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
_PROCESS = os.urandom(4).hex()  # Containers that share a folder may also share thread ids.


def read_plain_file(path: str) -> bytes | None:
    """Return None unless a file lies there that is no link, folder, pipe or device."""
    try:
        return read_file(path) if stat.S_ISREG(os.lstat(path).st_mode) else None
    except OSError:
        return None


def read_file(path: str | os.PathLike[str]) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.read()


def replace_file(path: str, data: bytes) -> None:
    """Readers see the old file or the new one, and other hard links to it keep the old."""
    temporary = os.path.join(os.path.dirname(path), f".gpuspv-{_PROCESS}-{get_native_id()}.tmp")
    try:
        create_file(temporary, data)
        os.replace(temporary, path)
    except BaseException as error:
        with suppress(OSError):
            os.remove(temporary)
        if isinstance(error, OSError):
            error.filename, error.filename2 = path, None
        raise


def create_file(path: str, data: bytes) -> None:
    """With half the system calls of `open`, each of which hands the GIL to another thread."""
    descriptor = os.open(path, _NEW_FILE, 0o666)
    try:
        try:
            write_all(descriptor, data)
        finally:
            os.close(descriptor)
    except BaseException:
        os.remove(path)
        raise


def write_all(descriptor: int, data: bytes) -> None:
    """A write may stop early, and raises only the next time."""
    while data:
        data = data[os.write(descriptor, data) :]
