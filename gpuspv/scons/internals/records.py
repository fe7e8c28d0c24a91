"""What SCons has recorded of earlier builds."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator

import SCons.SConsign
from SCons.Node.FS import _my_normcase
from SCons.Util import hash_signature

from gpuspv.scons.internals.signatures import sign
from gpuspv.scons.recipe import Directory, Inputs, Node

ACTION_NAME = "gpuspv "
"""The start of the action that is recorded for an `Output`. Its inputs follow."""


def stored_signature(node: Node) -> str:
    return str(getattr(node.get_stored_info().binfo, "bact", ""))


def looks_edited(source: Node) -> bool | None:
    """Guess from its time and size, without reading it. None: no build has seen it."""
    seen = source.get_stored_info().ninfo
    if not hasattr(seen, "size"):
        return None
    return bool((seen.timestamp, seen.size) != (source.get_timestamp(), source.get_size()))


def parse_inputs(signature: str) -> Inputs | None:
    if not signature.startswith(ACTION_NAME + "{"):
        return None
    inputs: Inputs = json.loads(signature.removeprefix(ACTION_NAME))
    return inputs


def has_builder(folder: Directory, name: str) -> bool:
    node = folder.entries.get(_my_normcase(name))
    return node is not None and bool(node.has_builder())


def left_behind(folder: Directory) -> Iterator[tuple[str, Inputs, list[str]]]:
    """Yield each file in `folder` that an earlier build made, and that has no builder now.

    With its name come its inputs, which are empty unless it was an `Output`, and its sources.
    """
    if not os.path.isdir(folder.get_abspath()):
        return
    entries = folder.sconsign().entries
    for name in os.listdir(folder.get_abspath()):
        entry = None if has_builder(folder, name) else entries.get(name)
        if entry is not None and (signature := getattr(entry.binfo, "bact", None)):
            yield name, parse_inputs(signature) or {}, list(map(str, entry.binfo.bsources))


def recorded_folders(top: Directory) -> list[str]:
    """Return the paths of the folders that earlier builds have written to."""
    if SCons.SConsign.ForDirectory is not SCons.SConsign.DB:  # Each folder has its own records.
        return []
    return list(map(os.fsdecode, SCons.SConsign.Get_DataBase(top)[0].keys()))


def has_record_of(folder: Directory, name: str, contents: bytes) -> bool:
    """Return whether an earlier build left these contents in an output, or in its object."""
    entries = folder.sconsign().entries
    own, source = (
        str(getattr(getattr(entries.get(each), "binfo", None), "bact", ""))
        for each in (name, os.path.splitext(name)[0] + ".c")
    )
    if not own or not (own.startswith(ACTION_NAME) or source.startswith(ACTION_NAME)):
        return False
    # A manifest's signature covers its inputs too, and gpuspv 0.1 signed as SCons does.
    signed = (
        each(contents + more) for each in (sign, hash_signature) for more in (b"", own.encode())
    )
    return getattr(entries[name].ninfo, "csig", None) in signed
