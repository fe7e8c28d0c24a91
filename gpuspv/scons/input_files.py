"""A source or an import as one build finds it, with its includes if it is a template."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cached_property

from gpuspv.build import sources
from gpuspv.build.defines import Defines
from gpuspv.build.sources import Includes, SourceFile
from gpuspv.scons.internals import graph
from gpuspv.scons.recipe import Inputs, Node


class InputFile:
    def __init__(self, node: Node, defines: Defines, role: str = "") -> None:
        """`role` tells its inputs from those of the other files of one index."""
        self.node = node
        self.is_template = sources.is_template(node.name)
        self._defines = defines
        self._label = f"{role}`{node.name}'"
        self._includes: Includes | None = None if self.is_template else ()
        self.generated: dict[Node, None] = {}
        """The includes that other builders make."""

    @cached_property
    def name(self) -> str:
        return str(graph.origin(self.node))

    @cached_property
    def data(self) -> bytes:
        """Read once: what is signed is what is compiled, even if the file changes meanwhile."""
        return sources.read_if_there(graph.origin(self.node).get_abspath()) or b""

    def is_ready(self, earlier: Callable[[], Inputs]) -> bool:
        """Return whether all of it can be read now. If not, `generated` has what to wait for.

        `earlier` gives an index's last inputs. While they hold, no template is rendered.
        """
        if not graph.is_ready(self.node):
            return False
        if self._includes is None and all(map(graph.is_finished, self.generated)):
            includes = self._unchanged_includes(earlier())
            if includes is None and all(map(graph.is_finished, self.generated)):
                includes = sources.find_includes(self.name, self.data, self._defines, self._read)
            if all(map(graph.is_finished, self.generated)):
                self._includes = includes
        return self._includes is not None

    def file(self) -> SourceFile:
        if not self.is_template:
            return SourceFile(self.name, self.data)
        return SourceFile(self.name, self.data, self._defines, self._includes or ())

    def inputs(self) -> Inputs:
        included = {
            self._label_of(path): sources.digest_of(data) for path, data in self._includes or ()
        }
        return self._own_inputs | included

    @cached_property
    def _own_inputs(self) -> Inputs:
        inputs = {self._label: f"{sources.digest_of(self.data)} {self.node.name}"}
        if self.is_template:
            inputs[f"a define for {self._label}"] = self._defines
        return inputs

    def _label_of(self, include: str) -> str:
        return f"{self._label}'s include `{include}'"

    def _unchanged_includes(self, earlier: Inputs) -> Includes | None:
        """Each is looked at only if all before it are unchanged, and so still ask for it."""
        if not earlier.items() >= self._own_inputs.items():
            return None
        start = self._label_of("")[:-1]
        includes = []
        for label, digest in earlier.items():
            if label.startswith(start):
                path = label[len(start) : -1]
                includes.append((path, data := self._read(path)))
                if sources.digest_of(data) != digest:
                    return None
        return tuple(includes)

    def _read(self, include: str) -> bytes | None:
        """Look in the variant folder, its source folder and the repositories, as SCons would."""
        folder = self.node.dir
        folders = dict.fromkeys([*folder.srcnode().get_all_rdirs(), *folder.get_all_rdirs()])
        paths = [os.path.normpath(os.path.join(each.abspath, include)) for each in folders]
        for path in paths:
            if (node := graph.derived_at(folder, path)) is not None:
                self.generated[node] = None
                is_made = graph.is_finished(node)
                return sources.read_if_there(node.rfile().get_abspath()) if is_made else None
        found = (data for data in map(sources.read_if_there, paths) if data is not None)
        return next(found, None)
