"""A library's part of the graph: its header, the glue of each source, and their objects."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from SCons.Errors import BuildError

from gpuspv.abi import manifest
from gpuspv.abi.manifest import Artefact
from gpuspv.build import fingerprints
from gpuspv.diagnostics import CompileError
from gpuspv.scons import settings
from gpuspv.scons.builder_call import BuilderCall
from gpuspv.scons.c_folder import CFolder
from gpuspv.scons.index import read_host_program
from gpuspv.scons.internals.nodes import Output
from gpuspv.scons.recipe import Inputs, Node, Recipe
from gpuspv.scons.template_folders import TemplateFolders
from gpuspv.scons.units import UnitNodes
from gpuspv.scons.weights import WeightsFile

if TYPE_CHECKING:
    from gpuspv.abi.interface import Interface
    from gpuspv.glue import Glue


class Library:
    def __init__(self, files: CFolder, call: BuilderCall) -> None:
        self.name = files.name
        self.files = files
        self.call = call
        self._weights: list[WeightsFile] = []
        self.header = files.declare(files.include, f"{self.name}.h", _Header(self))
        self.objects = [files.compile(self._declare_glue(unit)) for unit in call.units]
        call.env.Requires(self.objects, self.header)

    def start(self) -> None:
        self.templates = TemplateFolders(self.call.env, self.call.base, self.files.folder)
        vars(self).pop("_glue", None)
        self.is_self_contained = settings.is_self_contained(self.call.env, self.files.src)
        for file in self._weights:
            file.start(self.is_self_contained)

    def tools(self) -> Inputs:
        return {"gpuspv's glue": fingerprints.of_glue(), "a template": self.templates.digest}

    def render(self, write: Callable[[Glue], str]) -> bytes:
        try:
            return write(self._glue).encode()
        except CompileError as error:
            self.call.run.failures.report(error)
            raise BuildError(errstr=f"library {self.name} could not be generated") from None

    def path_of(self, unit: UnitNodes) -> str:
        """Return a source's stem, after the folders that tell it from its namesakes."""
        path = Path(unit.folder.abspath, unit.stem)
        return path.relative_to(self.files.folder.abspath).as_posix()

    def interface_of(self, unit: UnitNodes) -> Interface:
        return {**unit.interface(), "path": self.path_of(unit)}

    @cached_property
    def _glue(self) -> Glue:
        from gpuspv.build.compiled_templates import CompiledTemplates
        from gpuspv.glue import Glue

        return Glue(self.name, self.templates.paths, CompiledTemplates())

    def _declare_glue(self, unit: UnitNodes) -> Output:
        # A plain name: it goes through a shell, and an archive keeps no folders.
        name = manifest.glue_file(self.name, manifest.file_name_part(self.path_of(unit)))
        weights = WeightsFile(self.files, unit, name)
        self._weights.append(weights)
        glue = self.files.declare(self.files.src, name, _Glue(self, unit, weights), unit.source)
        unit.dependents.append(glue)
        return glue


class _Header(Recipe):
    def __init__(self, library: Library) -> None:
        self.library = library
        self.units = library.call.units

    def needs(self) -> list[Node]:
        return [*(unit.index for unit in self.units), *self.library.templates.generated]

    def files_read(self) -> list[str]:
        return self.library.templates.files()

    def inputs(self) -> Inputs:
        interfaces = {
            f"the interface of {self.library.path_of(unit)}": unit.interface_digest()
            for unit in self.units
        }
        return interfaces | self.library.tools()

    def make(self) -> bytes:
        return self.library.render(self._write)

    def _write(self, glue: Glue) -> str:
        try:
            return glue.header([self.library.interface_of(unit) for unit in self.units])
        except CompileError:
            from gpuspv.build.jobs import locate_clashes

            call = self.library.call
            sources = (unit.files[0].file() for unit in self.units)
            imports = tuple(each.file() for each in call.imports)
            locate_clashes(sources, imports, call.settings.options)
            raise


class _Glue(Recipe):
    def __init__(self, library: Library, unit: UnitNodes, weights: WeightsFile) -> None:
        self.library = library
        self.unit = unit
        self.weights = weights

    def needs(self) -> list[Node]:
        return [self.unit.manifest, *self.weights.nodes(), *self.library.templates.generated]

    def inputs(self) -> Inputs:
        unit = self.unit
        own = {
            "the interface": unit.interface_digest(),
            "the host code": unit.summary["host_digest"],
        }
        if self._holds_weights():
            own["the weights in the C"] = unit.summary["weights_digest"]
        return own | unit.artefact_digests() | self.library.tools()

    def make(self) -> bytes:
        unit = self.unit
        program = read_host_program(unit.index.get_contents())
        if self._holds_weights():
            program["weights"]["pieces"] = unit.compilation.weights()
        records = manifest.loads(unit.manifest.get_contents())["artefacts"]
        artefacts = [Artefact(r, unit.artefact(r["file"]).get_contents()) for r in records]
        interface = self.library.interface_of(unit)
        return self.library.render(lambda glue: glue.source(interface, program, artefacts))

    def _holds_weights(self) -> bool:
        return self.library.is_self_contained and "weights_digest" in self.unit.summary
