"""Gives each program or library that takes a `SpirvLibrary` what it needs to compile and link.

It runs once all SConscripts are read, so it reaches targets of any Environment, declared in any
order, whatever they override.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePath
from typing import Any

from SCons.Util import flatten

from gpuspv.scons import internals, settings
from gpuspv.scons.library import CFolder
from gpuspv.scons.recipe import Node


class Linker:
    def __init__(self) -> None:
        self._folders: dict[Node, list[CFolder]] = {}
        """For each object or library, the generated C that it holds or links to."""
        self._runtime_objects: set[Node] = set()
        self._by_library_name: dict[str, list[Node]] = defaultdict(list)

    def add_glue(self, objects: Iterable[Node], folder: CFolder) -> None:
        self._folders |= {node: [folder] for node in objects}

    def add_runtime(self, objects: list[Node], folder: CFolder) -> None:
        self.add_glue(objects, folder)
        self._runtime_objects.update(objects)

    def connect(self, derived: Iterable[Node]) -> None:
        if not self._folders:
            return
        ours = set(self._folders)
        for node in ours:
            _find_headers(node, self._folders[node])
        consumers = [node for node in derived if internals.combines_objects(node)]
        for node in consumers:
            stem = PurePath(node.name).stem
            for name in {stem, stem.removeprefix("lib")}:
                self._by_library_name[name].append(node)
        for node in consumers:
            if folders := self._folders_of(node):
                internals.drop_sources(node, self._with_one_runtime)
                # Last, even if they are also listed earlier: archives before them need them.
                libraries = settings.system_libraries(folders[0].env)
                internals.override(node, "LIBS", [*_listed(node, "LIBS"), *libraries])
                for source in node.sources:
                    if source.has_builder() and source not in ours:
                        _find_headers(source, folders)

    def _folders_of(self, node: Node) -> list[CFolder]:
        if node not in self._folders:
            self._folders[node] = []  # A program's LIBS may name the program's own library.
            if node.has_builder() and internals.combines_objects(node):
                parts = [*node.sources, *self._libraries_of(node)]
                found = (folder for part in parts for folder in self._folders_of(part))
                self._folders[node] = list(dict.fromkeys(found))
        return self._folders[node]

    def _libraries_of(self, node: Node) -> Iterable[Node]:
        for library in _listed(node, "LIBS"):
            if isinstance(library, str):
                yield from self._by_library_name.get(node.get_build_env().subst(library), [])
            elif hasattr(library, "sources"):
                yield library

    def _with_one_runtime(self, sources: list[Node]) -> list[Node]:
        """Keep the first of each runtime object, though libraries bring a copy each."""
        kept: dict[object, Node] = {}
        for node in sources:
            key = PurePath(node.name).stem if node in self._runtime_objects else node
            kept.setdefault(key, node)
        return list(kept.values())


def _find_headers(node: Node, folders: list[CFolder]) -> None:
    _extend(node, "CPPPATH", [folder.search_path for folder in folders])
    _extend(node, "CPPFLAGS", [flag for folder in folders for flag in folder.flags])


def _listed(node: Node, variable: str) -> list[Any]:
    return list(flatten(node.get_build_env().get(variable) or []))


def _extend(node: Node, variable: str, items: list[Any]) -> None:
    present = _listed(node, variable)
    if missing := [item for item in items if item not in present]:
        internals.override(node, variable, [*present, *missing])
