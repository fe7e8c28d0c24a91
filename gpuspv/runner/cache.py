"""The user's cache of built programs.

Every file is made elsewhere in the cache and renamed into place, and is named after its contents
or all of its inputs. So processes need no lock, and an interrupted one leaves nothing to trust.
"""

from __future__ import annotations

import json
import os
import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from gpuspv.scons import fingerprints

_SECONDS_KEPT_UNUSED = 30 * 24 * 3600


class Built(NamedTuple):
    library: Path
    functions: list[dict[str, Any]]
    """As `host.signatures` describes them."""
    needs_context: bool
    prints: bool
    """Whether a kernel does."""


def directory() -> Path:
    """Return the folder that only the runner writes to."""
    root = os.environ.get("GPUSPV_CACHE_DIR")
    if not root:
        root = os.path.join(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "gpuspv")
    return Path(root, "programs").absolute()


def find(key: str) -> Built | None:
    """Return what was stored, unless a file that it was made from has changed."""
    entry = directory() / f"{key}.json"
    try:
        record = json.loads(entry.read_bytes())
        library = directory() / record["library"]
        if library.stem != digest_of(library):
            return None
        if any(digest_of(Path(path)) != digest for path, digest in record["inputs"].items()):
            return None
    except (OSError, ValueError):
        return None
    mark_used(entry, library)
    return Built(library, record["functions"], record["needs_context"], record["prints"])


def store_library(library: Path) -> Path:
    """A new name for new contents: a process that has loaded one path never reads it again."""
    return library.replace(directory() / f"{digest_of(library)}{library.suffix}")


def store(key: str, built: Built, inputs: Mapping[str, str], scratch: Path) -> None:
    entry = scratch / "entry.json"
    entry.write_text(
        json.dumps(built._asdict() | {"library": built.library.name, "inputs": inputs})
    )
    entry.replace(directory() / f"{key}.json")


def digest_of(path: Path) -> str:
    return fingerprints.of_bytes(path.read_bytes())


def mark_used(*paths: Path) -> None:
    with suppress(OSError):  # A cache that is read-only can still be used.
        for path in paths:
            os.utime(path)


def prune() -> None:
    """Delete what has not been used for a month, and the scratch folders of killed builds."""
    oldest = time.time() - _SECONDS_KEPT_UNUSED
    for entry in os.scandir(directory()):
        with suppress(OSError):  # Another process may be first.
            if entry.stat().st_mtime < oldest:
                (shutil.rmtree if entry.is_dir() else os.remove)(entry.path)
