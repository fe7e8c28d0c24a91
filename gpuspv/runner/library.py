"""A built program's shared library, loaded so that it has globals of its own."""

from __future__ import annotations

import ctypes
import os
import shutil
import weakref
from pathlib import Path

_first_loads: dict[Path, object] = {}


class LoadedLibrary:
    def __init__(self, path: Path, unload: bool) -> None:
        """With `unload`, the code and the globals go when nothing refers to this object."""
        # The system loads one file only once, so each later load gets a copy.
        claim = object()
        is_first = _first_loads.setdefault(path, claim) is claim
        self.functions = ctypes.CDLL(str(path)) if is_first else _load_copy(path)
        self.functions.gpuspv_error.restype = ctypes.c_char_p
        if unload:
            handle = ctypes.c_void_p(self.functions._handle)
            weakref.finalize(self, ctypes.CDLL(None).dlclose, handle).atexit = False

    def free(self, block: ctypes.c_void_p) -> None:
        """Free a block that a host function returned."""
        self.functions.gpuspv_runner_free(block)


def _load_copy(path: Path) -> ctypes.CDLL:
    from tempfile import TemporaryDirectory

    # The system's own folder may forbid running code.
    parent = path.parent if os.access(path.parent, os.W_OK) else None
    with TemporaryDirectory(prefix="load-", dir=parent) as folder:
        return ctypes.CDLL(str(shutil.copyfile(path, Path(folder, path.name))))
