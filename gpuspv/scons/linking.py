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

from gpuspv.scons import settings
from gpuspv.scons.c_folder import CFolder
from gpuspv.scons.internals import graph
from gpuspv.scons.recipe import Node


class Linker:
    def __init__(self) -> None:
        self._glue: dict[Node, CFolder] = {}
        self._runtime: dict[Node, CFolder] = {}
        self._by_library_name: dict[str, list[Node]] = defaultdict(list)
        self._contents: dict[Node, dict[Node, None]] = {}

    def add_glue(self, objects: Iterable[Node], folder: CFolder) -> None:
        self._glue |= dict.fromkeys(objects, folder)

    def add_runtime(self, objects: Iterable[Node], folder: CFolder) -> None:
        self._runtime |= dict.fromkeys(objects, folder)

    def connect(self, derived: Iterable[Node]) -> None:
        ours = self._glue | self._runtime
        if not ours:
            return
        consumers = list(filter(graph.combines_objects, derived))
        for node in consumers:
            for stem in {PurePath(node.name).stem, node.name.partition(".")[0]}:  # libx.so.1.2
                for name in {stem, stem.removeprefix("lib")}:
                    self._by_library_name[name].append(node)
        folders_of = {node: found for node in consumers if (found := self._folders_of(node))}

        # An object looks first in the folders of its own target, then in those of the programs.
        searched: dict[Node, list[CFolder]] = defaultdict(list)
        for parts_of in (self._parts_of, self._contents_of):
            for node, folders in folders_of.items():
                for part in parts_of(node):
                    if part.has_builder() and not graph.combines_objects(part):
                        searched[part] += folders
        searched |= {node: [folder] for node, folder in ours.items()}
        everywhere = list(dict.fromkeys(ours.values()))
        for node, folders in searched.items():
            _find_headers(node, folders, everywhere)
        for node, folders in folders_of.items():
            self._link(node, folders[0])

    def _folders_of(self, node: Node) -> list[CFolder]:
        contents = self._contents_of(node)
        glue = [self._glue[part] for part in contents if part in self._glue]
        runtimes = [self._runtime[part] for part in contents if part in self._runtime]
        return list(dict.fromkeys([*glue, *runtimes]))

    def _contents_of(self, node: Node) -> Iterable[Node]:
        """Return all that goes into a program or library, however deep."""
        if node not in self._contents:
            self._contents[node] = {}  # A program's LIBS may name the program's own library.
            parts = self._parts_of(node)
            deeper = (inner for part in parts for inner in self._contents_of(part))
            self._contents[node] = dict.fromkeys([*parts, *deeper])
        return self._contents[node]

    def _parts_of(self, node: Node) -> list[Node]:
        if not node.has_builder() or not graph.combines_objects(node):
            return []
        parts = list(node.sources)
        for library in _listed(node, "LIBS"):
            if isinstance(library, str):
                parts += self._by_library_name.get(node.get_build_env().subst(library), [])
            elif hasattr(library, "sources"):
                parts.append(library)
        return list(map(graph.before_installing, parts))

    def _link(self, node: Node, folder: CFolder) -> None:
        graph.drop_sources(node, self._with_one_runtime)
        libraries = self._with_one_runtime([*node.sources, *_listed(node, "LIBS")])
        # Last, even if they are also listed earlier: archives before them need them.
        libraries += settings.system_libraries(folder.env)
        graph.override(node, "LIBS", libraries[len(node.sources) :])

    def _with_one_runtime(self, items: list[Any]) -> list[Any]:
        """Keep the first of each runtime object, though libraries bring a copy each."""
        kept: dict[object, Any] = {}
        for position, item in enumerate(items):
            is_runtime = hasattr(item, "sources") and item in self._runtime
            kept.setdefault(PurePath(item.name).stem if is_runtime else position, item)
        return list(kept.values())


def _find_headers(node: Node, folders: list[CFolder], everywhere: list[CFolder]) -> None:
    """Add the folders, and hide other libraries of the same name, whose header would win."""
    chosen: dict[str, CFolder] = {}
    for folder in folders:
        chosen.setdefault(folder.name, folder)
    hidden = [other.search_path for other in everywhere if chosen.get(other.name, other) != other]
    present = settings.include_path(node.get_build_env())
    wanted = [item for item in present if item not in hidden]
    wanted += [each.search_path for each in chosen.values() if each.search_path not in wanted]
    if wanted != present:
        graph.override(node, "CPPPATH", wanted)
    if flags := [flag for folder in chosen.values() for flag in folder.flags]:
        graph.override(node, "CPPFLAGS", [*_listed(node, "CPPFLAGS"), *flags])


def _listed(node: Node, variable: str) -> list[Any]:
    return list(flatten(node.get_build_env().get(variable) or []))
