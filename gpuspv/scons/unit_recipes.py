"""How a source's index, artefacts and manifest are made, and what each is made from."""

from __future__ import annotations

from typing import TYPE_CHECKING

from SCons.Errors import BuildError

from gpuspv.abi import manifest
from gpuspv.scons.index import IN_GROUP, is_index
from gpuspv.scons.internals import graph
from gpuspv.scons.orphans import STEM
from gpuspv.scons.recipe import Inputs, Node, Recipe

if TYPE_CHECKING:
    from gpuspv.scons.units import UnitNodes


def label(file: str) -> str:
    return f"`{file}'"


class _UnitRecipe(Recipe):
    def __init__(self, unit: UnitNodes) -> None:
        self.unit = unit

    def prepare(self) -> None:
        self.unit.note_kept()

    def recognise(self, name: str, contents: bytes) -> bool:
        return self.unit.earlier_outputs(name, contents)


class IndexRecipe(_UnitRecipe):
    message = "GPUSPVREADCOMSTR"

    def needs(self) -> list[Node]:
        unit = self.unit
        unit.call.work_ahead()
        if not unit.call.run.cleans:
            unit.is_readable()  # That finds the next generated include.
        imports = (file.node for file in unit.call.imports)
        return [*imports, *(node for file in unit.files for node in file.generated)]

    def has_unlisted_inputs(self) -> bool:
        return any(file.is_template for file in self.unit.files)

    def prepare(self) -> None:
        for file in self.unit.call.imports:
            if file.node.missing():
                raise BuildError(self.unit.index, f"the import `{file.name}' does not exist")
        super().prepare()

    def inputs(self) -> Inputs:
        unit = self.unit
        inputs = {name: value for file in unit.files for name, value in file.inputs().items()}
        # The index says which members of a group each module does without.
        if members := [name for name, _, env in unit.call.settings.targets if IN_GROUP in env]:
            inputs["a group of targets"] = " ".join(sorted(members))
        role = "library" if unit.call.glue else "artefacts"
        return inputs | {STEM: unit.stem, "its use": role} | unit.call.tools

    def make(self) -> bytes:
        return self.unit.compilation.index()

    def recognise(self, name: str, contents: bytes) -> bool:
        return is_index(contents)

    def dry_run(self) -> None:
        """Read the source in memory, so that a dry run lists the very artefacts to be made."""
        if not any(map(graph.was_built, [self.unit.source, *self.needs()])):
            self.make()


class ArtefactRecipe(_UnitRecipe):
    message = "GPUSPVCOMSTR"

    def __init__(self, unit: UnitNodes, file: str) -> None:
        super().__init__(unit)
        self.file = file

    def needs(self) -> list[Node]:
        self.unit.settle()
        return [self.unit.index]

    def is_wanted(self) -> bool:
        unit = self.unit
        if unit.call.run.cleans:
            return self.file in unit.owned
        if self.file in unit.pairs:
            return True
        node = unit.artefact(self.file)
        return node in unit.call.run.request.artefacts and not node.rexists()  # `make` explains.

    def inputs(self) -> Inputs:
        if self.file not in self.unit.pairs:
            return {}
        module, _, variant, env = self.unit.pairs[self.file]
        # `UnitNodes._kept` reads the first two back by position, as their labels vary.
        return {
            f"module @{module['name']}": module["digest"],
            f"target env {variant}": env,
            STEM: self.unit.stem,
        } | self.unit.call.tools

    def reason_if_missing(self) -> str:
        if self.file not in self.unit.pairs:
            return super().reason_if_missing()
        module, target, *_ = self.unit.pairs[self.file]
        return f"module @{module['name']} has no artefact for target env {target}"

    def make(self) -> bytes:
        unit = self.unit
        if self.file not in unit.pairs:
            known = ", ".join(unit.pairs)
            raise BuildError(errstr=f"{unit.compilation.name} has no such artefact, only {known}")
        return unit.compilation.artefact(self.file).binary


class ManifestRecipe(_UnitRecipe):
    def needs(self) -> list[Node]:
        return [self.unit.index, *self.unit.artefacts()]

    def inputs(self) -> Inputs:
        unit = self.unit
        own = {
            STEM: unit.stem,
            "the source's file": unit.source.name,
            "the targets' spelling": " ".join(
                pair.target for pair in unit.pairs.values() if pair.target != pair.variant
            ),
        }
        return own | unit.artefact_digests()

    def stands_for_inputs(self) -> bool:
        return True  # It is what `env.Spirv` returns, so depending on it must cover the artefacts.

    def make(self) -> bytes:
        unit = self.unit
        records = [
            unit.compilation.record(file, pair.module["digest"], pair.env) | {"target": pair.target}
            for file, pair in unit.pairs.items()
        ]
        return manifest.dumps(unit.source.name, records).encode()
