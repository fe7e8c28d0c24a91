"""`gpuspv compile`: builds many sources into one folder."""

from __future__ import annotations

import gc
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from gpuspv import compiler, foreign
from gpuspv.abi import manifest
from gpuspv.abi.interface import Interface
from gpuspv.abi.stems import stem_of
from gpuspv.build import jobs, sources
from gpuspv.build.defines import Defines
from gpuspv.build.outputs import LEDGER, Outputs
from gpuspv.build.recognition import SourceOutputs, is_c_file, source_stem_of
from gpuspv.build.sources import SourceFile
from gpuspv.build.tasks import Task, attempt
from gpuspv.cli.terminal import file_error, with_progress
from gpuspv.diagnostics import CompileError, Diagnostic
from gpuspv.options import Options
from gpuspv.targets import Target

if TYPE_CHECKING:
    from gpuspv.cli.library import LibraryFiles

_LONG_BUILD_BYTES = 32 << 10
"""Below this much source, neither forking nor a progress bar is worth its cost."""

_OBJECTS_PER_COLLECTION = 500_000


class BatchSettings(NamedTuple):
    targets: Sequence[Target]
    """Empty when each module's own targets apply."""
    options: Options
    imports: tuple[SourceFile, ...]
    defines: Defines


class _Made(NamedTuple):
    """All that comes of one source."""

    files: dict[str, bytes]
    """By name, the manifest last."""
    interface: Interface | None
    inputs: list[str]
    weights: list[bytes]
    """In pieces, which are joined only once the source's text is out of memory."""


class Batch:
    def __init__(
        self,
        files: Sequence[Path],
        folder: Path,
        settings: BatchSettings,
        library: LibraryFiles | None,
        emit_mlir: bool,
    ) -> None:
        self._folder = folder
        self._outputs = Outputs(str(folder))
        self._settings = settings
        self._library = library
        self._emit_mlir = emit_mlir
        self.sources = self._distinct(files)
        self.inputs: list[str] = []
        """The sources, the imports and what they include, once it has run."""

    def outputs(self) -> list[str]:
        """Return the outputs whose names do not depend on what the sources hold."""
        names = [name for source in self.sources for name in self._fixed_outputs(source)]
        if self._library:
            return [self._library.header, *names, *self._library.runtime_files, LEDGER]
        has_binary = any(foreign.is_binary(source.name) for source in self.sources)
        return [*names, LEDGER] if self._emit_mlir or has_binary else names

    def main_outputs(self) -> list[Path]:
        """Return what a build system can depend on, to have all the outputs."""
        if self._library:
            return [self._folder / self._library.header]
        return [
            self._folder / manifest.manifest_file(stem_of(source.name)) for source in self.sources
        ]

    def run(self, cores: int | None) -> None:
        """Build all that can be built, then raise the errors of the rest."""
        self._folder.mkdir(parents=True, exist_ok=True)
        with closing(self._outputs):
            if self._library:
                self._library.start(self._outputs)
            stored = {source: self._store(source, made) for source, made in self._make_all(cores)}
            outcomes = [stored[source] for source in self.sources]
            if errors := [outcome for outcome in outcomes if isinstance(outcome, CompileError)]:
                if self._library:
                    self._library.fail(self._outputs)
                raise compiler.merge(errors)
            made = [outcome for outcome in outcomes if isinstance(outcome, _Made)]
            self.inputs = [path for each in made for path in each.inputs]
            self.inputs += (path for file in self._settings.imports for path in file.paths())
            if self._library:
                stems = {stem_of(source.name) for source in self.sources}
                interfaces = [each.interface for each in made if each.interface]
                self._library.finish(self._outputs, stems, interfaces, self._locate_clashes)

    def _locate_clashes(self) -> None:
        _, options, imports, defines = self._settings
        jobs.locate_clashes(
            (sources.load(each, defines) for each in self.sources), imports, options
        )

    def _distinct(self, files: Sequence[Path]) -> list[Path]:
        """Drop repeats, and refuse sources whose outputs would replace another's, or a source."""
        by_stem: dict[str, Path] = {}
        errors = []
        stems = {stem_of(file.name) for file in files}
        for file in files:
            if foreign.is_binary(file.name) and source_stem_of(str(file)) in stems:
                continue  # `*.spv` has also matched the artefact of another source.
            first = by_stem.setdefault(stem_of(file.name).casefold(), file)
            if first is not file and first.resolve() != file.resolve():
                name = manifest.manifest_file(stem_of(file.name))
                message = f"{first} and {file} would both write {name}"
                errors.append(Diagnostic(message, notes=("rename one, or use two -o folders",)))
        for file in by_stem.values() if self._emit_mlir else ():
            output = self._folder / manifest.host_module_file(stem_of(file.name))
            source = by_stem.get(stem_of(output.name).casefold())
            if source is not None and source.resolve() == output.resolve():
                message = f"the host module of {file} would replace the source {source}"
                errors.append(Diagnostic(message, notes=("use another -o folder",)))
        if errors:
            raise CompileError(*errors)
        return list(by_stem.values())

    def _make_all(self, cores: int | None) -> Iterator[tuple[Path, _Made | CompileError]]:
        gc.freeze()  # What the imports made is no garbage, and workers need not copy it.
        tasks = [Task(str(source), _size(source), source) for source in self.sources]
        total = sum(task.size for task in tasks)
        if total < _LONG_BUILD_BYTES:
            return ((task.argument, attempt(self._make, task)) for task in tasks)
        from gpuspv.build import pool

        cores = cores or pool.usable_cores()
        if len(tasks) == 1:  # Here, so that its outputs need not pass through a pipe.
            made = attempt(lambda source: self._make(source, cores), tasks[0])
            return iter([(tasks[0].argument, made)])
        tasks.sort(key=lambda task: task.size, reverse=True)
        # A source that is more than one core's share of the work is spread out in its turn.
        large = {task.argument for task in tasks if task.size > total / cores + _LONG_BUILD_BYTES}
        outcomes = pool.forked_map(
            lambda source: self._make(source, cores if source in large else 1), tasks, cores
        )
        in_order = (task.argument for task in tasks)
        return zip(in_order, with_progress(outcomes, len(tasks)), strict=True)

    def _make(self, source: Path, cores: int = 1) -> _Made:
        if gc.get_count()[0] > _OBJECTS_PER_COLLECTION:
            gc.collect(0)  # The IR of earlier sources, which is full of cycles.
        targets, options, imports, defines = self._settings
        file = sources.load(source, defines)
        stem = stem_of(source.name)
        host_module: dict[str, bytes] = {}
        host_program: dict[str, Any] = {}
        if foreign.is_binary(file.name):
            binary = foreign.compile(file.name, file.data, options)
            artefacts = [binary.artefact]
            interface = binary.interface if self._library else None
        else:
            unit, artefacts, _, interface, host_program, error = jobs.run(
                file,
                imports,
                lambda module: targets or module.targets,
                options,
                glue=self._library is not None,
                cores=cores,
            )
            if error is not None:
                raise error
            if self._emit_mlir:
                text = compiler.host_module(unit, targets, artefacts)
                host_module = {manifest.host_module_file(stem): text.encode()}
        files = {artefact.record["file"]: artefact.binary for artefact in artefacts} | host_module
        weights = self._library.take_weights(host_program) if self._library else []
        if self._library and interface:
            text = self._library.glue.source(interface, host_program, artefacts)
            files[self._library.glue_file(stem)] = text.encode()
        text = manifest.dumps(source.name, (artefact.record for artefact in artefacts))
        files[manifest.manifest_file(stem)] = text.encode()
        return _Made(files, interface, file.paths(), weights)

    def _store(self, source: Path, made: _Made | CompileError) -> _Made | CompileError:
        """Bring one source's outputs up to date, or leave none."""
        earlier = SourceOutputs(str(self._folder), stem_of(source.name))

        def recognise(name: str, data: bytes) -> bool:
            if name.endswith(".c"):
                return is_c_file(name, data)
            return earlier(name, data)

        names = {*earlier.artefacts, *self._fixed_outputs(source)}
        if self._library:
            names.add(weights_file := self._library.weights_file(stem_of(source.name)))
            if isinstance(made, _Made) and made.weights:
                files = {weights_file: b"".join(made.weights), **made.files}
                made = made._replace(files=files, weights=[])
        if isinstance(made, _Made):
            # Nothing in another compiler's binary says that gpuspv copied it.
            suffixes = (".json",) if foreign.is_binary(source.name) else (".json", ".spv")
            evident = (name for name in made.files if name.endswith(suffixes))
            try:
                self._outputs.update(made.files, names - made.files.keys(), recognise, evident)
                return made._replace(files={})
            except (CompileError, OSError) as error:
                names |= made.files.keys()
                made = file_error(error) if isinstance(error, OSError) else error
        with suppress(CompileError, OSError):  # The first error is the one to report.
            self._outputs.remove(names, recognise)
        return made

    def _fixed_outputs(self, source: Path) -> Iterator[str]:
        stem = stem_of(source.name)
        yield manifest.manifest_file(stem)
        if self._library:
            yield self._library.glue_file(stem)
        if self._emit_mlir and not foreign.is_binary(source.name):
            yield manifest.host_module_file(stem)


def _size(source: Path) -> int:
    try:
        return source.stat().st_size
    except OSError:
        return 0  # Reading it reports the error.
