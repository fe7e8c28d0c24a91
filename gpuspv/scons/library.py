"""A library's part of the graph: its header, the glue of each source, the runtime, the objects."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from SCons.Errors import BuildError
from SCons.Subst import Literal

from gpuspv import runtime
from gpuspv.abi import manifest
from gpuspv.abi.manifest import Artefact
from gpuspv.diagnostics import CompileError
from gpuspv.scons import fingerprints, internals, jobs, settings
from gpuspv.scons.compilation import report
from gpuspv.scons.internals import Output
from gpuspv.scons.recipe import Directory, Environment, Inputs, Node, Recipe
from gpuspv.scons.template_folders import TemplateFolders
from gpuspv.scons.units import Group, Unit

if TYPE_CHECKING:
    from gpuspv.glue import Glue


class CFolder:
    """Generated C, in `include/` and `src/`, with the runtime's headers."""

    def __init__(self, env: Environment, folder: Directory) -> None:
        self.env = env
        self.folder = folder
        self.include = folder.Dir("include")
        self.src = folder.Dir("src")
        self.outputs: list[Output] = []
        path = self.include.get_path(folder.fs.Top)
        # SCons expands CPPPATH once too often, and so loses a `$` in it.
        self.flags = [Literal(f"-I{path}")] if "$" in path else []
        # A string, because SCons looks in repositories only for those.
        self.search_path = (path if Path(path).is_absolute() else f"#{path}").replace("$", "$$")
        self.headers = [self.declare(self.include, name, _Copy(name)) for name in runtime.HEADERS]

    def declare(self, folder: Directory, name: str, recipe: Recipe, source: Node = None) -> Output:
        self.outputs.append(internals.declare(self.env, folder, name, recipe, source))
        return self.outputs[-1]

    def compile(self, source: Node) -> Node:
        """Return an object that suits a program, a static library and a shared one alike."""
        name = Path(source.name).stem + self.env.subst("$OBJSUFFIX")
        is_hot = source.name in runtime.DISPATCH_SOURCES
        overrides = settings.optimisation(self.env) if is_hot else {}
        target = self.env.SharedObject(self.src.File(name), source, **overrides)[0]
        internals.check_contents(target)
        return target

    def compile_runtime(self) -> list[Node]:
        # From copies: a path to the installed package would keep objects out of a shared cache.
        return [self.compile(self.declare(self.src, name, _Copy(name))) for name in runtime.SOURCES]


class Library:
    def __init__(self, name: str, files: CFolder, group: Group) -> None:
        self.name = name
        self.files = files
        self.group = group
        self.header = files.declare(files.include, f"{name}.h", _Header(self))
        self.objects = [files.compile(self._declare_glue(unit)) for unit in group.units]
        group.env.Requires(self.objects, self.header)
        self._base = group.env.Dir(".")

    def start(self) -> None:
        self.templates = TemplateFolders(self.group.env, self._base, self.files.folder)
        vars(self).pop("_glue", None)

    def tools(self) -> Inputs:
        return {"gpuspv's glue": fingerprints.of_glue(), "a template": self.templates.digest}

    def render(self, write: Callable[[Glue], str]) -> bytes:
        try:
            return write(self._glue).encode()
        except CompileError as error:
            report(error)
            raise BuildError(errstr=f"library {self.name} could not be generated") from None

    def path_of(self, unit: Unit) -> str:
        """Return a source's stem, after the folders that tell it from its namesakes."""
        path = Path(unit.folder.abspath, unit.stem)
        return path.relative_to(self.files.folder.abspath).as_posix()

    @cached_property
    def _glue(self) -> Glue:
        from gpuspv.glue import Glue

        return Glue(self.name, self.templates.paths)

    def _declare_glue(self, unit: Unit) -> Output:
        # A plain name: it goes through a shell, and an archive keeps no folders.
        name = manifest.glue_file(self.name, manifest.file_name_part(self.path_of(unit)))
        glue = self.files.declare(self.files.src, name, _Glue(self, unit), unit.source)
        unit.dependents.append(glue)
        return glue


class _Copy(Recipe):
    """A file of the runtime."""

    message = None

    def __init__(self, name: str) -> None:
        self.path = runtime.DIRECTORY / name

    def inputs(self) -> Inputs:
        return {"gpuspv's runtime": fingerprints.of_bytes(self.make())}

    def make(self) -> bytes:
        return self.path.read_bytes()


class _Header(Recipe):
    def __init__(self, library: Library) -> None:
        self.library = library
        self.units = library.group.units

    def needs(self) -> list[Node]:
        return [*(unit.index for unit in self.units), *self.library.templates.generated]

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
            return glue.header([unit.interface() for unit in self.units])
        except CompileError:
            from gpuspv import compiler
            from gpuspv.mlir.reader import decode

            compiled = (unit.compilation for unit in self.units)
            compiler.locate_clashes(decode(each.name, each.text) for each in compiled)
            raise


class _Glue(Recipe):
    def __init__(self, library: Library, unit: Unit) -> None:
        self.library = library
        self.unit = unit

    def needs(self) -> list[Node]:
        return [self.unit.manifest, *self.library.templates.generated]

    def inputs(self) -> Inputs:
        unit = self.unit
        own = {
            "the interface": unit.interface_digest(),
            "the host code": unit.summary["host_digest"],
        }
        return own | unit.artefact_digests() | self.library.tools()

    def make(self) -> bytes:
        unit = self.unit
        program = jobs.read_host_program(unit.index.get_contents())
        records = manifest.loads(unit.manifest.get_contents())["artefacts"]
        artefacts = [Artefact(r, unit.artefact(r["file"]).get_contents()) for r in records]
        return self.library.render(lambda glue: glue.source(unit.interface(), program, artefacts))
