"""The user's folders of templates, as one build finds them."""

from __future__ import annotations

import os
from functools import cached_property
from pathlib import Path

from SCons.Errors import UserError
from SCons.Util import flatten

from gpuspv.build import fingerprints
from gpuspv.scons import settings
from gpuspv.scons.internals import graph
from gpuspv.scons.recipe import Directory, Environment, Node


class TemplateFolders:
    def __init__(self, env: Environment, base: Directory, outputs: Directory) -> None:
        """Names are relative to `base`. `outputs` is where the library is written."""
        self._places: list[Directory] = []
        self.generated: list[Node] = []
        """The templates that other builders make."""
        for item in flatten(env.get(settings.variable("templates")) or []):
            name = os.fspath(item) if isinstance(item, Path) else item
            folder = base.Dir(env.subst(name)) if isinstance(name, str) else env.Dir(name)
            if outputs.is_under(folder) or outputs.is_under(folder.srcnode()):
                raise UserError(
                    f"gpuspv: '{folder}' holds outputs; give templates their own folder"
                )
            places = [*folder.srcnode().get_all_rdirs(), folder]
            generated = [
                node for node in graph.derived_files(base.fs.Top) if any(map(node.is_under, places))
            ]
            if not generated and not any(Path(place.abspath).is_dir() for place in places):
                raise UserError(f"gpuspv: the template folder '{folder.srcnode()}' does not exist")
            self._places += places
            self.generated += generated

    @cached_property
    def paths(self) -> list[Path]:
        """In the order of search. Ask only once `generated` is built."""
        paths = dict.fromkeys(Path(place.abspath) for place in self._places)
        return [path for path in paths if path.is_dir()]

    @cached_property
    def digest(self) -> str:
        return fingerprints.of_folders(self.paths)

    def files(self) -> list[str]:
        """Return the templates, and their folders, whose time changes with a new template."""
        files = [file for path in self.paths for file in fingerprints.files_in(path)]
        return sorted({*files, *map(os.path.dirname, files), *map(str, self.paths)})
