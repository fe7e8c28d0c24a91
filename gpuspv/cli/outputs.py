"""The output folder: files change atomically, only when they differ, and never stay stale."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from gpuspv.abi import manifest

_MAKE_ESCAPES = str.maketrans({" ": "\\ ", "#": "\\#", "$": "$$", ":": "\\:"})


class OutputFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._prefix = os.path.join(path, "")

    def write(self, files: Mapping[str, bytes]) -> None:
        for name, data in files.items():
            write_if_changed(self._prefix + name, data)

    def remove(self, names: Iterable[str]) -> None:
        for name in names:
            with suppress(FileNotFoundError):
                os.remove(self._prefix + name)

    def artefacts_of(self, stem: str) -> set[str]:
        """Return the `.spv` files that an earlier run made from a source, as its manifest says."""
        try:
            with open(self._prefix + manifest.manifest_file(stem), "rb") as file:
                listed = [record["file"] for record in manifest.loads(file.read())["artefacts"]]
            return {name for name in listed if _could_be_artefact(name, stem)}
        except (OSError, ValueError, LookupError, TypeError):
            return set()


def write_if_changed(path: str, data: bytes) -> None:
    with suppress(FileNotFoundError), open(path, "rb", buffering=0) as file:
        if file.read() == data:
            return
    temporary = os.path.join(os.path.dirname(path), f".gpuspv-{os.getpid()}.tmp")
    try:
        with open(temporary, "wb") as output:
            output.write(data)
        os.replace(temporary, path)
    except BaseException as error:
        with suppress(OSError):
            os.remove(temporary)
        if isinstance(error, OSError):
            error.filename = path
        raise


def make_rule(targets: Iterable[Path], inputs: Iterable[Path]) -> bytes:
    """Return a depfile's content, as Make and Ninja read it."""
    heading = " ".join(str(path).translate(_MAKE_ESCAPES) for path in targets) + ":"
    lines = [heading, *(str(path).translate(_MAKE_ESCAPES) for path in inputs)]
    return os.fsencode(" \\\n  ".join(lines) + "\n")


def _could_be_artefact(name: str, stem: str) -> bool:
    """An edited manifest must not get other files deleted."""
    return os.path.basename(name) == name and name.startswith(f"{stem}.") and name.endswith(".spv")
