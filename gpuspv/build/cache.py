"""The user's cache of what gpuspv has built, which processes can share and anyone can delete.

Each file is named after its contents or all of its inputs, and appears whole or not at all.
"""

from __future__ import annotations

import json
import os
import re
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from gpuspv import user_cache
from gpuspv.build import fingerprints
from gpuspv.build.dependencies import Dependencies, are_unchanged
from gpuspv.build.ledger import checksum
from gpuspv.build.outputs import Outputs
from gpuspv.diagnostics import CompileError, Diagnostic

_SECONDS_PER_DAY = 24 * 3600
_SECONDS_KEPT_UNUSED = 30 * _SECONDS_PER_DAY
_PRUNED = ".gpuspv-pruned"

_RELEASED_NAME = re.compile(r"(runtime-|devices-)?[0-9a-f]{32}\.(json|a|so|dylib|dll)")
_RELEASED_ENTRY = re.compile(rb'\{"library": "[0-9a-f]{32}\.\w+", "functions": ')


class CachedFile(NamedTuple):
    file: Path
    facts: dict[str, Any]
    """Whatever was stored with it."""


def directory() -> Path:
    return user_cache.root() / "programs"


@contextmanager
def scratch() -> Iterator[Path]:
    """A folder to build in. It is the system's, so that the cache holds only finished files."""
    from tempfile import TemporaryDirectory

    with TemporaryDirectory(prefix="gpuspv-") as folder:
        yield Path(folder)


def has(key: str) -> bool:
    """Return whether `find` is likely to succeed."""
    return (directory() / f"{key}.json").exists()


def find(key: str) -> CachedFile | None:
    """Return what `store` was given, unless a file that it was made from has changed."""
    path = directory() / f"{key}.json"
    try:
        record = json.loads(path.read_bytes())
        file = directory() / record["file"]
        if file.stem != fingerprints.of_file(file) or not are_unchanged(record["dependencies"]):
            return None
    except (OSError, ValueError, LookupError, TypeError):
        return None
    _mark_used(path, file)
    return CachedFile(file, record["facts"])


def store(key: str, built: Path, facts: dict[str, Any], dependencies: Dependencies) -> CachedFile:
    """Copy a file in. New contents get a new name, as a process loads each path only once."""
    data = built.read_bytes()
    name = fingerprints.of_bytes(data) + built.suffix
    files = {name: data}
    if (snapshot := dependencies.snapshot()) is not None:
        record = {"file": name, "facts": facts, "dependencies": snapshot}
        files[f"{key}.json"] = json.dumps(record).encode()
    _write(files)
    return CachedFile(directory() / name, facts)


def recall(name: str) -> bytes | None:
    """Return what `remember` was given, if it is still there and whole."""
    try:
        path = directory() / name
        digest, _, data = path.read_bytes().partition(b"\n")
    except (OSError, RuntimeError):  # The second is for a user without a home.
        return None
    _mark_used(path)
    return data if digest == checksum(data).encode() else None


def remember(name: str, data: bytes) -> None:
    """Keep something that only saves time, so that a cache which is not writable is no error."""
    with suppress(CompileError, RuntimeError):
        _write({name: b"%s\n%s" % (checksum(data).encode(), data)})


def _write(files: dict[str, bytes]) -> None:
    try:
        outputs = Outputs(str(directory()), remakes_altered=True)
        outputs.update(files, recognise=_is_released_file)
        _mark_used(*(directory() / name for name in files))
        _prune_daily(outputs)
    except OSError as error:
        message = f"cannot write to the cache '{directory()}': {error.strerror}"
        note = "set GPUSPV_CACHE_DIR to a folder that you can write to"
        raise CompileError(Diagnostic(message, notes=(note,))) from None


def _prune_daily(outputs: Outputs) -> None:
    """Not on each write, since it takes a look at every file."""
    stamp = directory() / _PRUNED
    if stamp.exists() and 0 <= time.time() - stamp.stat().st_mtime < _SECONDS_PER_DAY:
        return
    with closing(outputs):
        outputs.update({_PRUNED: b""})
        _mark_used(stamp)
        outputs.remove(_unused(outputs), _is_released_file)


def _mark_used(*paths: Path) -> None:
    with suppress(OSError):  # A cache that is read-only can still be used.
        for path in paths:
            os.utime(path)


def _unused(outputs: Outputs) -> Iterator[str]:
    oldest = time.time() - _SECONDS_KEPT_UNUSED
    listed = set(outputs.listed())
    for entry in os.scandir(directory()):
        if entry.name in listed or _RELEASED_NAME.fullmatch(entry.name):
            with suppress(FileNotFoundError):  # Another process was first.
                if entry.stat(follow_symlinks=False).st_mtime < oldest:
                    yield entry.name


def _is_released_file(name: str, data: bytes) -> bool:
    """gpuspv 0.1 kept no ledger."""
    if not _RELEASED_NAME.fullmatch(name):
        return False
    if name.endswith(".json"):
        return _RELEASED_ENTRY.match(data) is not None
    return b"gpuspv_" in data
