"""A file that lists what gpuspv wrote in a folder, with a digest of each file's contents.

A line is appended before its file is written, so a process may be killed at any moment. Writers
share a lock on the ledger, and it is compacted only while none of them holds that.
"""

from __future__ import annotations

import os
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from io import FileIO
from threading import Lock

from gpuspv.build.files import write_all
from gpuspv.diagnostics import CompileError, Diagnostic

Entries = dict[str, list[str]]
"""For each name, the digests that its file may have, the latest last."""

_HEADING = b"# The files that gpuspv wrote here. It replaces or deletes no other.\n"
_LINE = re.compile(r"^([0-9a-f]{32}) (.+)\n", re.MULTILINE)


class Ledger:
    def __init__(self, path: str, stays_open: bool = False) -> None:
        """`stays_open` saves system calls, and keeps other processes from compacting meanwhile."""
        self.path = path
        self._stays_open = stays_open
        self._open: FileIO | None = None
        self._opening = Lock()
        self._entries: Entries | None = None
        self._is_checked = False

    @property
    def entries(self) -> Entries:
        """What the ledger held when it was first read, and what this process has added."""
        if self._entries is None:
            return self.reload()
        return self._entries

    def reload(self) -> Entries:
        try:
            with self._locked("rb") as file:
                entries = _parse(file.read())
        except (FileNotFoundError, NotADirectoryError):
            entries = {}
        self._entries = entries
        return entries

    @contextmanager
    def recording(self, files: Sequence[tuple[str, str]]) -> Iterator[None]:
        """Add names with their digests, for the body to write those files."""
        file = self._open or self._open_to_append()
        try:
            # A full disk may have cut the last line short.
            write_all(file.fileno(), b"\n" + _lines(files))
            if self._entries is not None:
                for name, digest in files:
                    self._entries.setdefault(name, []).append(digest)
            yield
        finally:
            if not self._stays_open:
                file.close()

    def compact(self, settle: Callable[[Entries], dict[str, str]]) -> None:
        """Keep only what `settle` returns. No process writes a file while it runs."""
        self._entries = None
        if self._open is not None:
            self._open.close()
            self._open = None
        with self._locked("r+b", alone=True) as file:
            kept = settle(_parse(file.read()))
            # In place, which needs no room on the disk, and keeps the lock that others wait for.
            file.seek(0)
            write_all(file.fileno(), _HEADING + _lines(sorted(kept.items())))
            file.truncate()
            if not kept:
                os.remove(self.path)

    def _open_to_append(self) -> FileIO:
        with self._opening:
            if self._open is not None:
                return self._open
            if not self._is_checked:
                os.makedirs(os.path.dirname(self.path), exist_ok=True)
            file = self._locked("a+b")
            write_all(file.fileno(), _HEADING[file.tell() :])
            if self._stays_open:
                self._open = file
            return file

    def _locked(self, mode: str, alone: bool = False) -> FileIO:
        while True:
            file = FileIO(self.path, mode)
            try:
                _lock(file, alone, waits=not self._stays_open)
                if os.fstat(file.fileno()).st_nlink:  # or another process has just deleted it
                    self._check(file)
                    return file
            except BaseException:
                file.close()
                raise
            file.close()

    def _check(self, file: FileIO) -> None:
        if self._is_checked:
            return
        position = file.tell()
        file.seek(0)
        if not _HEADING.startswith(file.read(len(_HEADING))):
            raise in_the_way(self.path)
        file.seek(position)
        self._is_checked = True


def checksum(data: bytes) -> str:
    """Return a file's digest. It need only notice edits, and hashlib is slow to import."""
    return f"{zlib.crc32(data):08x}{zlib.adler32(data):08x}{len(data):016x}"


def in_the_way(path: str, reason: str = "gpuspv did not write it") -> CompileError:
    note = "move or delete it, or send the outputs elsewhere"
    return CompileError(Diagnostic(f"'{path}' is in the way, and {reason}", notes=(note,)))


def _lock(file: FileIO, alone: bool, waits: bool) -> None:
    if sys.platform != "win32":
        import fcntl

        if alone:
            fcntl.flock(file, fcntl.LOCK_EX | (0 if waits else fcntl.LOCK_NB))
            return
        with suppress(OSError):  # Where there are no locks, nobody compacts, so none is needed.
            fcntl.flock(file, fcntl.LOCK_SH)


def _lines(files: Iterable[tuple[str, str]]) -> bytes:
    """A name may hold a line break, but never a NUL, which therefore stands for one."""
    return os.fsencode(
        "".join(f"{digest} " + name.replace("\n", "\0") + "\n" for name, digest in files)
    )


def _parse(data: bytes) -> Entries:
    entries: Entries = {}
    for digest, name in _LINE.findall(os.fsdecode(data)):
        entries.setdefault(name.replace("\0", "\n"), []).append(digest)
    return entries
