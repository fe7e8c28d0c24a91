"""Which ledger lists a file that the builders write."""

from __future__ import annotations

import os
from functools import cache

from gpuspv.build.outputs import Outputs

INDEX_FOLDER = ".gpuspv"
LIBRARY_SUFFIX = ".gpuspv"
C_FOLDERS = ("include", "src")
LEDGER = ".index"
"""It lies among the indexes of the sources."""

_MOST_OPEN_LEDGERS = 32

_in_use: dict[str, Outputs] = {}


def locate(folder: str, name: str) -> tuple[Outputs, str]:
    """Return the outputs that a file belongs to, and its name among them."""
    outputs, start = _locate_folder(folder)
    return outputs, start + name


def is_listed(folder: str, name: str) -> bool:
    outputs, listed_as = locate(folder, name)
    return listed_as in outputs.listed()


def close() -> None:
    for outputs in _in_use.values():
        outputs.close()


@cache
def _locate_folder(folder: str) -> tuple[Outputs, str]:
    """An output folder's ledger also covers the folders that gpuspv makes in it."""
    parent, name = os.path.split(folder)
    is_inner = name == INDEX_FOLDER or (name in C_FOLDERS and parent.endswith(LIBRARY_SUFFIX))
    root = parent if is_inner else folder
    stays_open = len(_in_use) < _MOST_OPEN_LEDGERS
    new = Outputs(root, f"{INDEX_FOLDER}/{LEDGER}", remakes_altered=True, stays_open=stays_open)
    return _in_use.setdefault(root, new), f"{name}/" if is_inner else ""
