"""One source's part of the graph: its index, its artefacts and its manifest.

The index says what the source holds. Each artefact is made from two of its entries, a module and
a target env, so an edit to any other leaves it alone.
"""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from SCons.Errors import BuildError

from gpuspv import foreign
from gpuspv.abi import manifest
from gpuspv.build import fingerprints
from gpuspv.scons import orphans
from gpuspv.scons.compilation import Compilation, Kept
from gpuspv.scons.index import ModuleSummary, SourceSummary, read_summary
from gpuspv.scons.input_files import InputFile
from gpuspv.scons.internals import graph, nodes, records
from gpuspv.scons.internals.nodes import Output
from gpuspv.scons.ownership import INDEX_FOLDER
from gpuspv.scons.recipe import Directory, Inputs, Node, Recipe
from gpuspv.scons.unit_recipes import ArtefactRecipe, IndexRecipe, ManifestRecipe, label

if TYPE_CHECKING:
    from gpuspv.abi.interface import Interface
    from gpuspv.build.outputs import Recognise
    from gpuspv.scons.builder_call import BuilderCall


class ModuleTarget(NamedTuple):
    module: ModuleSummary
    target: str
    variant: str
    env: str


class UnitNodes:
    """The nodes of one compilation unit: a source, with its imports."""

    def __init__(self, call: BuilderCall, source: Node, folder: Directory, stem: str) -> None:
        self.call = call
        self.source = source
        self.folder = folder
        self.stem = stem
        self.manifest = self._declare(manifest.manifest_file(stem), ManifestRecipe(self))
        indexes = folder.Dir(INDEX_FOLDER)
        self.index = nodes.declare(call.env, indexes, f"{stem}.index", IndexRecipe(self), source)
        self.index.add_source([source])
        # Otherwise SCons would wait for every index before it wrote the first artefact.
        folder.add_ignore([indexes])
        self.dependents = [self.manifest]
        """The outputs that go stale with any artefact."""
        self._artefacts: dict[str, Output] = {}

    def artefact(self, file: str) -> Output:
        """Declare a name that is, was or may turn out to be an artefact."""
        if file not in self._artefacts:
            self._artefacts[file] = self._declare(file, ArtefactRecipe(self, file))
        return self._artefacts[file]

    def artefacts(self) -> list[Output]:
        """Return the artefacts to build or clean. There are none until the index is final."""
        if self.call.run.cleans:
            return [self.artefact(file) for file in sorted(self.owned)]
        return [self.artefact(file) for file in self.pairs] if self.settle() else []

    def start(self) -> None:
        """Declare the last build's artefacts: a scanner may name them before the source is read."""
        call = self.call
        self.files = [InputFile(self.source, call.settings.defines), *call.imports]
        self.compilation = Compilation(self.files, self.stem, call.settings, call.glue, call.run)
        self._settled = False
        self._load(self.index.get_contents())
        self.owned: set[str] = set()
        self.claim(self.pairs)
        others = self._artefacts.keys() - self.owned  # of an earlier build, with `--interactive`
        self.claim(file for file in others if self._artefacts[file].recorded_inputs())

    def claim(self, files: Iterable[str]) -> None:
        """Declare artefacts of an earlier build, unless another builder has the name now."""
        for file in files:
            if file in self._artefacts or not records.has_builder(self.folder, file):
                self.owned.add(file)
                self.artefact(file)

    def forget(self) -> None:
        outputs = [self.index, *self._artefacts.values(), *self.dependents]
        read = [file.node for file in self.files]
        for node in (*map(graph.origin, read), *read, *outputs):
            graph.forget(node)

    def settle(self) -> bool:
        """Return whether the index is final. The first time that it is, delete the orphans."""
        run = self.call.run
        if not self._settled and not run.cleans and graph.is_finished(self.index):
            self._settled = True
            if self.compilation.result is not None:
                self._load(self.compilation.result.index_data)
            elif graph.was_built(self.index):
                self._load(self.index.get_contents())
            if run.writes:
                for file in self.owned - self.pairs.keys():
                    orphans.delete(self.folder, file)
                    self._artefacts[file].clear()
            self.owned.update(self.pairs)
        return self._settled

    def is_readable(self) -> bool:
        """Return whether the source and its imports are there, with all that they include."""
        return all(file.is_ready(self.index.recorded_inputs) for file in self.files)

    def skip_if_current(self) -> bool:
        """Finish the outputs that are up to date, and return whether all are."""
        asked_for = self.call.run.request.names
        return (
            all(graph.skip_source(file.node, asked_for) for file in self.files)
            and self.is_readable()
            and self.index.skip_if_current(asked_for)
            and all(node.skip_if_current(asked_for) for node in self.artefacts())
            and self.manifest.skip_if_current(asked_for)
        )

    def is_stale(self) -> bool:
        """Return whether this build is sure to need the compiler for this source."""
        if not self.is_readable() or not all(graph.origin(f.node).exists() for f in self.files):
            return False
        if not self.index.is_current():
            return not self.index.is_cached()
        artefacts = map(self.artefact, self.pairs)
        return any(not node.is_current() and not node.is_cached() for node in artefacts)

    def note_kept(self) -> Compilation:
        """Note what the last build left that needs no lowering, before any of it is replaced."""
        if self.compilation.kept is None:
            self.compilation.kept = dict(self._kept())
        return self.compilation

    def remove_stale_outputs(self) -> None:
        """After an error, leave nothing that the source no longer compiles to."""
        if not self.compilation.failed or not self.call.run.writes:
            return
        stale = [self.artefact(file) for file in self.owned]
        if self._settled:
            for node in stale:
                node.clear()
            stale = [node for node in self.artefacts() if not node.is_current()]
        for node in (*stale, *self.dependents):
            node.delete()
            node.clear()

    def interface(self) -> Interface:
        if self.summary["interface"] is None:  # `-i` has carried on past an error.
            raise BuildError(errstr=f"{self.compilation.name} did not compile")
        return self.summary["interface"]

    def interface_digest(self) -> str:
        self.settle()
        return fingerprints.of_data(self.summary["interface"])

    @cached_property
    def earlier_outputs(self) -> Recognise:
        from gpuspv.build.recognition import SourceOutputs

        return SourceOutputs(self.folder.abspath, self.stem)

    def artefact_digests(self) -> Inputs:
        return {label(file): self.artefact(file).digest() for file in self.pairs}

    def _declare(self, name: str, recipe: Recipe) -> Output:
        return nodes.declare(self.call.env, self.folder, name, recipe, self.source)

    def _load(self, index: bytes) -> None:
        self.summary: SourceSummary = {"modules": [], "interface": None, "host_digest": ""}
        self.pairs: dict[str, ModuleTarget] = {}
        with suppress(ValueError, KeyError, TypeError):  # Missing or damaged, so it will be remade.
            summary = read_summary(index)
            chosen = () if foreign.is_binary(self.source.name) else self.call.settings.targets
            pairs = [
                ModuleTarget(module, *target)
                for module in summary["modules"]
                for target in chosen or module["targets"]
                if target[1] not in module["left_out"]
            ]
            self.pairs = {
                manifest.artefact_file(self.stem, pair.module["key"], pair.variant): pair
                for pair in pairs
            }
            self.summary = summary

    def _kept(self) -> Iterable[tuple[str, Kept]]:
        described = self.manifest.stored_inputs()
        if described is None:
            return
        for record in manifest.loads(self.manifest.get_contents())["artefacts"]:
            file = record["file"]
            node = self._artefacts.get(file)
            if node is None or node.stored_digest() != described.get(label(file)):
                continue
            inputs = node.stored_inputs()
            if inputs is not None and inputs.items() >= self.call.tools.items():
                module_digest, env, *_ = inputs.values()
                yield file, Kept(module_digest, env, record)
