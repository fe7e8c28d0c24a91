"""Writes and deletes outputs, and touches only files that gpuspv can show it wrote.

A file is gpuspv's if the folder's ledger has its digest, or if it holds the very bytes that are to
be written. Failing that, the caller may recognise it by other evidence. A link or a folder is
never gpuspv's.
"""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress

from gpuspv.build.files import TEMPORARY, create_file, read_file, read_plain_file, replace_file
from gpuspv.build.ledger import Entries, Ledger, checksum, in_the_way

LEDGER = ".gpuspv-outputs"

Recognise = Callable[[str, bytes], bool]
"""Says whether a file that the ledger does not list is an output, given its name and contents."""

_NOT_YET_WRITTEN = "0" * 32


def recognise_nothing(name: str, data: bytes) -> bool:
    return False


class Outputs:
    """The outputs in and below one folder, named by their paths from it."""

    def __init__(
        self,
        folder: str,
        ledger: str = LEDGER,
        remakes_altered: bool = False,
        stays_open: bool = False,
    ) -> None:
        """With `remakes_altered`, a listed file may be replaced even if it has been changed."""
        self._prefix = os.path.join(folder, "")
        self._ledger = Ledger(self._prefix + ledger, stays_open)
        self._remakes_altered = remakes_altered
        self._forgotten: set[str] = set()
        self._has_changed = False

    def listed(self) -> Collection[str]:
        return self._ledger.entries.keys()

    def has(self, name: str) -> bool:
        """Return whether a file is there, just as gpuspv wrote it."""
        data = read_plain_file(self._prefix + name)
        return data is not None and self._is_ours(name, data, recognise_nothing)

    def update(
        self,
        files: Mapping[str, bytes],
        stale: Iterable[str] = (),
        recognise: Recognise = recognise_nothing,
        evident: Iterable[str] = (),
    ) -> None:
        """Write the files that differ and delete the stale ones, or else change nothing.

        `evident` names files that `recognise` will know again, so the ledger need not keep them.
        """
        evident = set(evident)
        found = {name: self._require_ours(name, recognise, new) for name, new in files.items()}
        self.remove(stale, recognise)
        changed = {name: new for name, new in files.items() if new != found[name]}
        unlisted = [
            (name, old)
            for name, old in found.items()
            if old is not None and (name in changed or name not in evident)
            if not self._is_listed(name, old)
        ]
        if changed or unlisted:
            self._write(changed, unlisted)
            self._forgotten |= evident

    def write(self, name: str, data: bytes, recognise: Recognise = recognise_nothing) -> None:
        """Write a file even if it is unchanged, in place: `remakes_altered` mends a torn one."""
        path = self._prefix + name
        old = self._require_ours(name, recognise, data)
        self._note_change(name)
        with self._ledger.recording([(name, checksum(data))]):
            if old is not None:
                os.remove(path)  # It may be read-only, or a hard link.
            create_file(path, data)

    def make_way(self, name: str, recognise: Recognise) -> None:
        """Clear a place for a file that another program writes. Call `adopt` once it has."""
        old = self._require_ours(name, recognise)
        self._note_change(name)
        with self._ledger.recording([(name, _NOT_YET_WRITTEN)]):
            if old is not None:
                os.remove(self._prefix + name)

    def adopt(self, name: str, contents: bytes | None = None) -> None:
        """`contents` are the file's, if the caller has just read it."""
        if (data := contents or read_plain_file(self._prefix + name)) is not None:
            self._write({}, [(name, data)])

    def remove(self, names: Iterable[str], recognise: Recognise = recognise_nothing) -> list[str]:
        """Delete those of the files that are gpuspv's, and return their names."""
        ours = [
            name
            for name in names
            if (data := read_plain_file(self._prefix + name)) is not None
            and self._is_ours(name, data, recognise)
        ]
        for name in ours:  # Only now, as one file may be the evidence for another.
            self._has_changed = True
            with suppress(FileNotFoundError):
                os.remove(self._prefix + name)
        return ours

    def forget(self, name: str) -> None:
        """Give up a name, so that whatever lies there, now or later, is the user's."""
        if self._ledger.entries.pop(name, None):
            self._has_changed = True
            self._forgotten.add(name)

    def close(self) -> None:
        """Leave the ledger as a build from nothing would."""
        if self._has_changed:
            with suppress(OSError):  # It is still true, only longer.
                self._ledger.compact(self._settle)
            self._forgotten.clear()
            self._has_changed = False

    def _require_ours(
        self, name: str, recognise: Recognise, new: bytes | None = None
    ) -> bytes | None:
        """Return what a file holds, or None if its place is free. Raise if it must stay."""
        path = self._prefix + name
        old = _read_what_is_in_the_way(path)
        if old is None or old == new or (self._remakes_altered and name in self._ledger.entries):
            return old
        if self._is_ours(name, old, recognise):
            return old
        if read_plain_file(path) != old:  # Another process has replaced it, and its line.
            return self._require_ours(name, recognise, new)
        if name not in self._ledger.entries:
            raise in_the_way(path)
        if self._remakes_altered:
            return old
        raise in_the_way(path, "it has been changed since gpuspv wrote it")

    def _is_ours(self, name: str, data: bytes, recognise: Recognise) -> bool:
        if self._is_listed(name, data):
            return True
        if name not in self._ledger.entries and recognise(name, data):
            return True
        self._ledger.reload()  # Another process may have written it a moment ago.
        return self._is_listed(name, data)

    def _is_listed(self, name: str, data: bytes) -> bool:
        digests = self._ledger.entries.get(name)
        return digests is not None and checksum(data) in digests

    def _write(self, files: Mapping[str, bytes], present: Iterable[tuple[str, bytes]]) -> None:
        """`present` are files to list as they are now, in case they are never replaced."""
        listed = [(name, checksum(data)) for name, data in (*present, *files.items())]
        for name, _ in listed:
            self._note_change(name)
        with self._ledger.recording(listed):
            for name, data in files.items():
                replace_file(self._prefix + name, data)

    def _note_change(self, name: str) -> None:
        self._has_changed = True
        self._forgotten.discard(name)

    def _settle(self, entries: Entries) -> dict[str, str]:
        """Return one digest for each file that is still there."""
        folders = {name.rpartition("/")[0] for name in entries}
        present = {name for folder in folders for name in self._tidy(folder)}
        kept = {}
        for name in (entries.keys() & present) - self._forgotten:
            *earlier, kept[name] = entries[name]
            if {*earlier} - {kept[name], _NOT_YET_WRITTEN}:
                digest = checksum(read_plain_file(self._prefix + name) or b"")
                if digest in earlier:
                    kept[name] = digest
        return kept

    def _tidy(self, folder: str) -> list[str]:
        """Delete what killed processes were writing in a folder, and list the rest."""
        start = folder and f"{folder}/"
        try:
            names = os.listdir(self._prefix + start)
        except (FileNotFoundError, NotADirectoryError):
            return []
        for name in names:
            if name.endswith(".tmp") and re.fullmatch(TEMPORARY, name):
                os.remove(self._prefix + start + name)
        return [start + name for name in names]


def write_evident_file(path: str, data: bytes, recognise: Recognise) -> None:
    """Write a file that lies apart from any ledger, since `recognise` will know it again."""
    if check_evident_file(path, recognise) != data:
        replace_file(path, data)


def check_evident_file(path: str, recognise: Recognise) -> bytes | None:
    old = _read_what_is_in_the_way(path)
    if old is not None and not recognise(path, old):
        raise in_the_way(path)
    return old


def _read_what_is_in_the_way(path: str) -> bytes | None:
    try:
        mode = os.lstat(path).st_mode
        if stat.S_ISREG(mode):
            return read_file(path)
    except FileNotFoundError:
        return None
    kinds = {stat.S_IFLNK: "a link", stat.S_IFDIR: "a folder"}
    raise in_the_way(path, f"it is {kinds.get(stat.S_IFMT(mode), 'not a plain file')}")
