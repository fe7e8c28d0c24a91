"""What a C build has read, and whether a new build would read the same."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TypedDict

from gpuspv import runtime, templates
from gpuspv.build import fingerprints


class Snapshot(TypedDict):
    """Paths are as the compiler spelt them, so a relative one follows the working directory."""

    digests: dict[str, str]
    folders: list[str]
    names: list[str]
    matches: str
    """A digest of which folders have which of those names. A new match may hide a header."""


class Dependencies:
    def __init__(self, scratch: Path, copies: str = "") -> None:
        """`scratch` is the new folder of the build, whose files count no more than gpuspv's own.

        Nor do those in `copies`, a folder with a copy of the runtime, as the compiler spells it.
        """
        self._started = scratch.stat().st_ctime_ns
        own = (scratch, fingerprints.PACKAGE, templates.DIRECTORY, copies)
        self._own = tuple(os.path.join(folder, "") for folder in own if folder)
        self._copied = runtime.HEADERS if copies else ()
        self._files: set[str] = set()
        self._searched: set[str] = set()

    def counts(self, path: str) -> bool:
        return not path.startswith(self._own)

    def add(self, files: Iterable[str], searched: Iterable[str] = ()) -> None:
        self._files.update(filter(self.counts, files))
        self._searched.update(filter(self.counts, (os.path.join(each, "") for each in searched)))

    def snapshot(self) -> Snapshot | None:
        """Return None if a file changed during the build, which may have seen either text."""
        try:
            digests = {file: fingerprints.of_file(file) for file in sorted(self._files)}
            if any(os.stat(file).st_ctime_ns > self._started for file in digests):
                return None
        except OSError:
            return None
        # An `#include "..."` looks beside its own file first.
        folders = sorted({*self._searched, *map(os.path.dirname, digests)})
        names = sorted(
            {
                file.removeprefix(start)
                for file in digests
                for start in map(_as_the_compiler_spells, self._searched)
                if file.startswith(start) and not os.path.isabs(file.removeprefix(start))
            }.union(self._copied)
        )
        return Snapshot(
            digests=digests, folders=folders, names=names, matches=_matches(folders, names)
        )


def are_unchanged(snapshot: Snapshot) -> bool:
    return _matches(snapshot["folders"], snapshot["names"]) == snapshot["matches"] and all(
        fingerprints.of_file(file) == digest for file, digest in snapshot["digests"].items()
    )


def _as_the_compiler_spells(folder: str) -> str:
    return folder.removeprefix("./")


def _matches(folders: list[str], names: list[str]) -> str:
    heads = [(name.partition("/")[0], name) for name in names]
    found: list[str] = []
    for folder in folders:
        listed = set(os.listdir(folder or ".") if os.path.isdir(folder or ".") else ())
        paths = (os.path.join(folder, name) for head, name in heads if head in listed)
        found += filter(os.path.exists, paths)
    return fingerprints.of_data(found)
