"""`gpuspv compile`: builds many sources into one folder."""

from __future__ import annotations

import gc
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from gpuspv import compiler
from gpuspv.abi import manifest
from gpuspv.abi.interface import Interface
from gpuspv.cli.outputs import OutputFolder, make_rule, write_if_changed
from gpuspv.cli.terminal import file_error, with_progress
from gpuspv.diagnostics import CompileError, Diagnostic
from gpuspv.options import Options
from gpuspv.targets import Target

if TYPE_CHECKING:
    from gpuspv.glue import Glue

_LONG_BUILD_BYTES = 32 << 10
"""Below this much source, neither forking nor a progress bar is worth its cost."""

_OBJECTS_PER_COLLECTION = 500_000


class _Library(NamedTuple):
    name: str
    glue: Glue


_BuildAll = Callable[[compiler.Unit, Sequence[Target], Options], list[manifest.Artefact]]

_Outcome = Interface | CompileError | None
"""What a source adds to the library's header, if there is a library, or why it failed."""


class Batch:
    def __init__(
        self, folder: Path, targets: Sequence[Target], options: Options, emit_mlir: bool
    ) -> None:
        self._folder = OutputFolder(folder)
        self._targets = targets
        self._options = options
        self._emit_mlir = emit_mlir
        self._library: _Library | None = None

    def add_glue(self, name: str, template_dirs: Sequence[Path]) -> None:
        from gpuspv.glue import Glue

        self._library = _Library(name, Glue(name, template_dirs))

    def outputs(self, files: Sequence[Path]) -> list[str]:
        """Return the outputs whose names do not depend on what the sources hold."""
        names = [name for file in self._distinct(files) for name in self._fixed_outputs(file.stem)]
        if self._library is None:
            return names
        return [f"{self._library.name}.h", *names, *_runtime_files()]

    def run(self, files: Sequence[Path], jobs: int | None) -> None:
        """Build all that can be built, then raise the errors of the rest."""
        sources = self._distinct(files)
        self._folder.path.mkdir(parents=True, exist_ok=True)
        by_source = dict(self._build_all(sources, jobs))
        outcomes = [by_source[source] for source in sources]
        if errors := [outcome for outcome in outcomes if isinstance(outcome, CompileError)]:
            if self._library:
                self._folder.remove([f"{self._library.name}.h"])
            raise compiler.merge(errors)
        if self._library:
            interfaces = [outcome for outcome in outcomes if isinstance(outcome, dict)]
            self._finish_library(self._library, sources, interfaces)

    def write_depfile(self, files: Sequence[Path], depfile: Path, target: Path | None) -> None:
        """By default the rule names outputs that a build system can know of beforehand."""
        folders = [os.path.dirname(compiler.__file__)]
        names = [manifest.manifest_file(file.stem) for file in files]
        if self._library:
            folders += self._library.glue.folders
            names = [f"{self._library.name}.h"]
        own = (path for folder in folders for path in sorted(Path(folder).rglob("*")))
        inputs = (path for path in own if "__pycache__" not in path.parts and path.is_file())
        targets = [target] if target else [self._folder.path / name for name in names]
        depfile.parent.mkdir(parents=True, exist_ok=True)
        write_if_changed(str(depfile), make_rule(targets, dict.fromkeys([*files, *inputs])))

    def _distinct(self, files: Sequence[Path]) -> list[Path]:
        """Drop repeats, and refuse sources whose outputs would replace another's, or a source."""
        by_stem: dict[str, Path] = {}
        errors = []
        for file in files:
            first = by_stem.setdefault(file.stem.casefold(), file)
            if first is not file and first.resolve() != file.resolve():
                message = f"{first} and {file} would both write {manifest.manifest_file(file.stem)}"
                errors.append(Diagnostic(message, notes=("rename one, or use two -o folders",)))
        for file in by_stem.values() if self._emit_mlir else ():
            output = self._folder.path / manifest.host_module_file(file.stem)
            source = by_stem.get(output.stem.casefold())
            if source is not None and source.resolve() == output.resolve():
                message = f"the host module of {file} would replace the source {source}"
                errors.append(Diagnostic(message, notes=("use another -o folder",)))
        if errors:
            raise CompileError(*errors)
        return list(by_stem.values())

    def _build_all(self, sources: list[Path], jobs: int | None) -> Iterator[tuple[Path, _Outcome]]:
        gc.freeze()  # What the imports made is no garbage, and workers need not copy it.
        sizes = {source: _size(source) for source in sources}
        if sum(sizes.values()) < _LONG_BUILD_BYTES:
            return ((source, self._build(source, compiler.build_all)) for source in sources)
        from gpuspv.cli import parallel

        jobs = jobs or parallel.usable_cores()
        sources = sorted(sources, key=sizes.__getitem__, reverse=True)
        share = sum(sizes.values()) / jobs

        def build(source: Path) -> _Outcome:
            # A source that is more than one core's share of the work is spread out in its turn.
            if sizes[source] > share + _LONG_BUILD_BYTES:
                return self._build(source, partial(parallel.build_all, jobs=jobs))
            return self._build(source, compiler.build_all)

        outcomes = parallel.forked_map(build, sources, jobs)
        return zip(sources, with_progress(outcomes, len(sources)), strict=True)

    def _build(self, source: Path, build_all: _BuildAll) -> _Outcome:
        """Bring one source's outputs up to date, or leave none."""
        if gc.get_count()[0] > _OBJECTS_PER_COLLECTION:
            gc.collect(0)  # The IR of earlier sources, which is full of cycles.
        earlier = self._folder.artefacts_of(source.stem)
        files: dict[str, bytes] = {}
        try:
            files, interface = self._make(source, build_all)
            self._folder.remove(earlier - files.keys())
            self._folder.write(files)
        except BaseException as error:
            for name in (*earlier, *files, *self._fixed_outputs(source.stem)):
                with suppress(OSError):
                    self._folder.remove([name])
            if isinstance(error, OSError):
                return file_error(error)
            if isinstance(error, MemoryError):
                return CompileError(Diagnostic(f"{source}: out of memory"))
            if isinstance(error, CompileError):
                return CompileError(*error.diagnostics)  # without frames, which hold the IR
            raise
        return interface

    def _make(
        self, source: Path, build_all: _BuildAll
    ) -> tuple[dict[str, bytes], Interface | None]:
        """Return a source's outputs by name, the manifest last."""
        unit = compiler.read(source, glue=self._library is not None, options=self._options)
        artefacts = build_all(unit, self._targets, self._options)
        files = {artefact.record["file"]: artefact.binary for artefact in artefacts}
        interface = None
        if self._library:
            interface = compiler.interface(unit)
            text = self._library.glue.source(interface, compiler.host_program(unit), artefacts)
            files[manifest.glue_file(self._library.name, unit.stem)] = text.encode()
        if self._emit_mlir:
            text = compiler.host_module(unit, self._targets, artefacts)
            files[manifest.host_module_file(unit.stem)] = text.encode()
        text = manifest.dumps(unit.file_name, (artefact.record for artefact in artefacts))
        files[manifest.manifest_file(unit.stem)] = text.encode()
        return files, interface

    def _fixed_outputs(self, stem: str) -> Iterator[str]:
        yield manifest.manifest_file(stem)
        if self._library:
            yield manifest.glue_file(self._library.name, stem)
        if self._emit_mlir:
            yield manifest.host_module_file(stem)

    def _finish_library(
        self, library: _Library, sources: Sequence[Path], interfaces: Sequence[Interface]
    ) -> None:
        header = f"{library.name}.h"
        try:
            text = library.glue.header(interfaces)
        except CompileError:
            self._folder.remove([header])
            compiler.locate_clashes(sources, self._options)
            raise
        self._folder.write({name: path.read_bytes() for name, path in _runtime_files().items()})
        self._folder.write({header: text.encode()})

        # The glue of a source that has left the library must not reach the program.
        stems = {source.stem for source in sources}
        suffix = manifest.manifest_file("")
        listed = (name for name in os.listdir(self._folder.path) if name.endswith(suffix))
        others = {name.removesuffix(suffix) for name in listed} - stems
        self._folder.remove(manifest.glue_file(library.name, stem) for stem in others)


def _runtime_files() -> dict[str, Path]:
    from gpuspv import runtime

    return {name: runtime.FILES[name] for name in (*runtime.HEADERS, *runtime.SOURCES)}


def _size(source: Path) -> int:
    try:
        return source.stat().st_size
    except OSError:
        return 0  # Reading it reports the error.
