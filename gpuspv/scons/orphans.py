"""Finds what earlier builds left behind, and deletes what no source stands for any more."""

from __future__ import annotations

import os
from collections import defaultdict
from pathlib import Path

from gpuspv.scons import ownership
from gpuspv.scons.internals import graph, records
from gpuspv.scons.ownership import INDEX_FOLDER
from gpuspv.scons.recipe import Directory

STEM = "the source's name"
"""The input that tells which source a file from an earlier build belongs to."""


def earlier_folders(top: Directory) -> list[Directory]:
    """Return the output folders of earlier builds that are still there."""
    paths = (Path(top.abspath, path) for path in records.recorded_folders(top))
    indexes = (path for path in paths if path.name == INDEX_FOLDER and path.is_dir())
    return [top.Dir(str(path.parent)) for path in indexes]


def files_by_stem(folder: Directory) -> dict[str, list[str]]:
    """Return the manifests and artefacts of earlier builds that are not declared yet."""
    files = defaultdict(list)
    for name, inputs, _ in records.left_behind(folder):
        if STEM in inputs:
            files[inputs[STEM]].append(name)
    return files


def delete_for_removed_sources(folder: Directory, in_use: bool) -> None:
    """A folder that is not in use may be another configuration's: only deleted sources count."""
    if not os.path.isdir(folder.entry_abspath(INDEX_FOLDER)):
        return
    indexes = folder.Dir(INDEX_FOLDER)
    deleted = {
        index: inputs[STEM]
        for index, inputs, sources in records.left_behind(indexes)
        if in_use or _is_gone(folder.fs.Top, sources[0])
    }
    files = files_by_stem(folder) if deleted else {}
    for index, stem in deleted.items():
        for name in files.get(stem, []):
            delete(folder, name)
        delete(indexes, index)


def delete_from_library(folder: Directory) -> None:
    """A library's folder holds that library alone, so what it does not declare is an orphan."""
    for path, _, names in os.walk(folder.abspath):
        inner = folder.Dir(path)
        others = (name for name in names if name != ownership.LEDGER)
        if undeclared := [name for name in others if not records.has_builder(inner, name)]:
            recorded = {name for name, _, _ in records.left_behind(inner)}
            for name in undeclared:
                if name in recorded or ownership.is_listed(path, name):
                    delete(inner, name)


def delete(folder: Directory, name: str) -> None:
    """Delete a former output if it is as a build left it. Either way its place is the user's."""
    outputs, listed_as = ownership.locate(folder.abspath, name)
    outputs.remove([listed_as], lambda _, data: records.has_record_of(folder, name, data))
    outputs.forget(listed_as)


def _is_gone(top: Directory, path: str) -> bool:
    source = top.Entry(os.path.join(".", path))
    return not source.is_derived() and not graph.origin(source).exists()
