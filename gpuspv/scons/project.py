"""All that the builders have declared in this SCons process, and what happens around a build."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial
from itertools import accumulate

from gpuspv.build.pool import Pool
from gpuspv.scons import failures, index, orphans, ownership
from gpuspv.scons.builder_call import BuilderCall
from gpuspv.scons.c_folder import CFolder
from gpuspv.scons.compilation import Run
from gpuspv.scons.host_code import HostCode
from gpuspv.scons.internals import graph, hooks, records
from gpuspv.scons.library import Library
from gpuspv.scons.linking import Linker
from gpuspv.scons.recipe import Directory, Node
from gpuspv.scons.units import UnitNodes

# SCons takes about as long to check this many sources as a worker takes to start.
_SOURCES_THAT_HIDE_A_WORKER = 50
_SOURCES_AHEAD = 24


class Project:
    def __init__(self) -> None:
        self.calls: list[BuilderCall] = []
        self.units: dict[Directory, dict[str, UnitNodes]] = defaultdict(dict)
        """By output folder, then by stem."""
        self.libraries: list[Library] = []
        self.c_folders: list[CFolder] = []
        self.runtimes: dict[tuple[int, bool], list[Node]] = {}
        """The runtime's objects, by the identity of the Environment that compiles them."""
        self.linker = Linker()
        self.host_code = HostCode()
        self._run: Run | None = None
        self._started: list[BuilderCall] = []
        self._stops_at_an_error = True

    def start(self, top: Directory, request: hooks.BuildRequest) -> None:
        if self._run is None:
            self._connect(top)
        else:
            self._forget()
        options = request.options
        sources = sum(map(len, self.units.values()))
        has_workers = options.num_jobs > 1 and sources >= _SOURCES_THAT_HIDE_A_WORKER
        pool = Pool(index.run, options.num_jobs, has_workers)
        self._stops_at_an_error = not (options.keep_going or options.ignore_errors)
        only_writes_ninja_file = not getattr(options, "disable_ninja", True)
        writes = not (options.no_exec or options.question or only_writes_ninja_file)
        self._run = Run(pool, failures.Failures(), writes, bool(options.clean), request)
        for after, call in enumerate(self.calls, 1):
            following = self.calls[after : after + _SOURCES_AHEAD] if has_workers else []
            call.start(self._run, _first_few(following))
        if writes and not options.clean and options.num_jobs > 1:
            pool.fork_ahead(self._sizes_of_edited(request.is_default), index.import_compiler)
        self.host_code.start()
        for library in self.libraries:
            library.start()
        for folder, units in self.units.items():
            _start_folder(folder, units)
        if writes:
            for folder in {*self.units, *orphans.earlier_folders(top)}:
                orphans.delete_for_removed_sources(folder, in_use=folder in self.units)
            for files in self.c_folders:
                orphans.delete_from_library(files.folder)
        self._started = self.calls

    def finish(self) -> None:
        if self._run is None:
            return
        try:
            if self._stops_at_an_error and self._run.failures.blame_a_source():
                failures.check_some(each for call in self._started for each in call.unreached())
        finally:
            self._run.pool.close()
            for call in self._started:
                call.finish()
            ownership.close()
            self._started = []

    def _sizes_of_edited(self, counts_unseen: bool) -> Iterator[int]:
        """A guess at the work to come. A build of named targets may never need some sources."""
        for call in self.calls:
            files = [*(unit.source for unit in call.units), *call.settings.imports]
            for file in filter(graph.is_plain_source, files):
                is_edited = records.looks_edited(file)
                if is_edited or (is_edited is None and counts_unseen):
                    yield file.get_size()

    def _connect(self, top: Directory) -> None:
        derived = graph.derived_files(top)
        self.linker.connect(derived)
        by_manifest = {unit.manifest: unit for call in self.calls for unit in call.units}
        for node in filter(graph.is_installed_copy, derived):
            if node.sources[0] in by_manifest:
                graph.wait_for(node, partial(_install_beside, node, by_manifest[node.sources[0]]))

    def _forget(self) -> None:
        """With `--interactive`, SCons resets only the nodes that the last build reached."""
        for call in self.calls:
            for unit in call.units:
                unit.forget()
        for files in self.c_folders:
            for node in files.outputs:
                graph.forget(node)


def _first_few(calls: list[BuilderCall]) -> list[BuilderCall]:
    """Only a few, since the targets asked for may not need them."""
    totals = accumulate(len(call.units) for call in calls)
    return [call for call, total in zip(calls, totals, strict=True) if total <= _SOURCES_AHEAD]


def _start_folder(folder: Directory, units: dict[str, UnitNodes]) -> None:
    for unit in units.values():
        unit.start()
    for stem, names in orphans.files_by_stem(folder).items():
        if stem in units:
            units[stem].claim(name for name in names if name.endswith(".spv"))
    # An SConscript or the command line may name an artefact that no build has made yet.
    for name in graph.undeclared(folder):
        stem = name.removesuffix(".spv").rpartition(".")[0] if name.endswith(".spv") else ""
        while stem := stem.rpartition(".")[0]:
            if stem in units:
                units[stem].artefact(name)
                break


def _install_beside(manifest_copy: Node, unit: UnitNodes) -> list[Node]:
    """A manifest is of no use without its artefacts, so they are installed with it."""
    return [graph.install_beside(manifest_copy, node) for node in unit.artefacts()]


@cache
def current() -> Project:
    project = Project()
    hooks.observe_builds(project)
    return project
