"""`gpuspv compile --depfile`: which rule it writes."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from gpuspv import templates
from gpuspv.build import depfile, fingerprints
from gpuspv.build.outputs import check_evident_file, write_evident_file


def check(path: Path) -> None:
    """Refuse, before any work is done, a name that belongs to another file."""
    check_evident_file(str(path), depfile.is_ours)


def write(
    path: Path,
    targets: Sequence[Path],
    sources: Sequence[str],
    template_dirs: Sequence[Path] | None,
    output: Path,
) -> None:
    """`template_dirs` is None if no glue is made."""
    inputs = [*sources, *sorted(fingerprints.files_in(fingerprints.PACKAGE))]
    if template_dirs is not None:
        inputs += sorted(fingerprints.files_in(templates.DIRECTORY))
        written = [*targets, path]
        inputs += (name for folder in template_dirs for name in _templates(folder, output, written))
    path.parent.mkdir(parents=True, exist_ok=True)
    rule = depfile.contents(list(map(str, targets)), list(dict.fromkeys(inputs)))
    write_evident_file(str(path), rule, depfile.is_ours)


def _templates(folder: Path, output: Path, written: Sequence[Path]) -> Iterator[str]:
    """Yield the files, and their folders, whose time changes when a new template appears.

    What the command writes among them is left out, or its rule could never be satisfied.
    """
    own = {os.path.realpath(path) for path in written}
    changing = {os.path.realpath(output), *map(os.path.dirname, own)}
    files = sorted(fingerprints.files_in(folder))
    for file in files:
        real = os.path.realpath(file)
        is_output = os.path.dirname(real) == os.path.realpath(output) and not file.endswith(".j2")
        if real not in own and not is_output:
            yield file
    folders = sorted({str(folder), *map(os.path.dirname, files)})
    yield from (each for each in folders if os.path.realpath(each) not in changing)
