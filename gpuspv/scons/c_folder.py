"""A folder of generated C, with its copy of the runtime."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import SCons.CacheDir
from SCons.Platform.posix import subprocess_spawn
from SCons.Subst import Literal

from gpuspv import runtime
from gpuspv.build import fingerprints
from gpuspv.scons import settings
from gpuspv.scons.host_code import HostCode
from gpuspv.scons.internals import checked, nodes
from gpuspv.scons.internals.nodes import Output
from gpuspv.scons.ownership import C_FOLDERS, LIBRARY_SUFFIX
from gpuspv.scons.recipe import Directory, Environment, Inputs, Node, Recipe

_NOTHING = b"/* No library has host functions, which need this. */\ntypedef int gpuspv_unused;\n"


class CFolder:
    """`<name>.gpuspv/`, with `include/` and `src/`."""

    def __init__(self, env: Environment, folder: Directory) -> None:
        self.env = env
        self.folder = folder
        self.name: str = folder.name.removesuffix(LIBRARY_SUFFIX)
        self.include, self.src = map(folder.Dir, C_FOLDERS)
        self.outputs: list[Output] = []
        self.is_split = False
        """Whether the glue and the runtime are built apart, and so may lie in two libraries."""
        path = self.include.get_path(folder.fs.Top)
        # SCons expands CPPPATH once too often, and so loses a `$` in it.
        self.flags = [Literal(f"-I{path}")] if "$" in path else []
        # A string, because SCons looks in repositories only for those.
        self.search_path = (path if Path(path).is_absolute() else f"#{path}").replace("$", "$$")
        self.headers = [self.declare(self.include, name, _Copy(name)) for name in runtime.HEADERS]
        self.public_headers = [node for node in self.headers if node.name in runtime.PUBLIC_HEADERS]

    def declare(self, folder: Directory, name: str, recipe: Recipe, source: Node = None) -> Output:
        self.outputs.append(nodes.declare(self.env, folder, name, recipe, source))
        return self.outputs[-1]

    def compile(self, source: Node, **overrides: Any) -> Node:
        """Return an object that suits a program, a static library and a shared one alike."""
        name = Path(source.name).stem + self.env.subst("$OBJSUFFIX")
        if source.name in runtime.DISPATCH_UNITS:
            overrides |= settings.optimisation(self.env)
        if self.is_split:
            flags = overrides.get("SHCFLAGS", ["$SHCFLAGS"])
            overrides["SHCFLAGS"] = [*flags, "${CPPDEFPREFIX}GPUSPV_SHARED_RUNTIME"]
        target = self.env.SharedObject(self.src.File(name), source, **overrides)[0]
        checked.check_object(target)
        return target

    def compile_runtime(self, host_code: HostCode) -> list[Node]:
        # From copies: a path to the installed package would keep objects out of a shared cache.
        recipes = {name: _Copy(name) for name in runtime.UNITS}
        recipes |= {name: _HostCopy(name, host_code) for name in runtime.HOST_UNITS}
        sources = (self.declare(self.src, *each) for each in recipes.items())
        return [self.compile(source, SPAWN=partial(self._spawn, source)) for source in sources]

    def _spawn(
        self, source: Node, shell: str, escape: Any, program: str, words: list[str], variables: Any
    ) -> Any:
        """Run a command that compiles the runtime, unless the user's cache has its result."""
        from gpuspv.build import runtime_objects

        spawn = self.env["SPAWN"]
        if spawn is subprocess_spawn and SCons.CacheDir.cache_enabled:
            unit = runtime_objects.Copy(str(self.folder), str(source), f"{self.name}.h")
            status = runtime_objects.make(" ".join(words), variables, unit)
            if status is not None:
                return status
        return spawn(shell, escape, program, words, variables)


class _Copy(Recipe):
    """A file of the runtime."""

    message = None

    def __init__(self, name: str) -> None:
        self.file = name

    def inputs(self) -> Inputs:
        return {"gpuspv's runtime": fingerprints.of_bytes(self.make())}

    def make(self) -> bytes:
        return runtime.read(self.file)


class _HostCopy(_Copy):
    """A file that only host functions need. It is left empty if the build has none."""

    def __init__(self, name: str, host_code: HostCode) -> None:
        super().__init__(name)
        self.host_code = host_code

    def make(self) -> bytes:
        return super().make() if self.host_code.is_possible() else _NOTHING

    def recognise(self, name: str, contents: bytes) -> bool:
        return contents == _NOTHING or super().recognise(name, contents)
