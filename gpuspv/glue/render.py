"""Finds the templates, renders them, and reports their faults as located errors."""

from __future__ import annotations

import os
import traceback
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2

from gpuspv.abi import ral, tables
from gpuspv.abi.cnames import check_library_name, identifier
from gpuspv.abi.interface import RENAME_NOTE, Interface, clashes, public_functions
from gpuspv.abi.manifest import WEIGHTS_SUFFIX, Artefact
from gpuspv.diagnostics import CompileError, Diagnostic, Place
from gpuspv.glue import context, ctext, trees
from gpuspv.glue.parameters import ParameterNames
from gpuspv.templates import DIRECTORY as BUILT_IN

HEADER = "header.h.j2"
SOURCE = "source.c.j2"
DEFAULT = "host/default.c.j2"

_FILTERS = {
    "c_chars": ctext.c_chars,
    "c_comment": ctext.c_comment,
    "c_identifier": identifier,
    "c_parameter_names": ParameterNames,
    "c_rows": ctext.c_rows,
    "c_string": ctext.c_string,
    "c_tree": trees.c_tree,
    "c_words": ctext.c_words,
    "from_hex": bytes.fromhex,
    "join_bytes": b"".join,
}


class Glue:
    """The C of one library. A template in `template_dirs` replaces the built-in one of its name."""

    def __init__(
        self,
        library: str,
        template_dirs: Iterable[str | os.PathLike[str]] = (),
        compiled: jinja2.BytecodeCache | None = None,
    ) -> None:
        check_library_name(library)
        self.library = identifier(library)
        self._prefix = f"{self.library}_"
        self.folders = [*(os.fspath(folder) for folder in template_dirs), BUILT_IN]
        for folder in self.folders:
            if not os.path.isdir(folder):
                raise CompileError(Diagnostic(f"the template folder '{folder}' does not exist"))
        built_in = jinja2.PrefixLoader({"gpuspv": jinja2.FileSystemLoader(BUILT_IN)})
        self._environment = jinja2.Environment(
            loader=jinja2.ChoiceLoader([jinja2.FileSystemLoader(self.folders), built_in]),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            auto_reload=False,
            bytecode_cache=compiled,
            optimized=False,  # Folding constants costs more at start-up than it ever saves.
        )
        self._environment.filters.update(_FILTERS)
        self._environment.globals.update(
            library=self.library,
            launch_key=ral.LAUNCH_KEY,
            WEIGHTS_SUFFIX=WEIGHTS_SUFFIX,
            DYNAMIC=tables.DYNAMIC,
            PUSH=tables.PUSH,
            SPECIALIZED=tables.SPECIALIZED,
        )

    def header(self, interfaces: Sequence[Interface]) -> str:
        """Return `<library>.h`. Raises if two public functions would share a C name."""
        functions = (each for interface in interfaces for each in public_functions(interface))
        notes = (RENAME_NOTE,)
        if errors := [Diagnostic(message, notes=notes) for _, message in clashes(functions)]:
            raise CompileError(*errors)
        sources = [context.declared(self._prefix, interface) for interface in interfaces]
        host_functions = [function for source in sources for function in source.functions]
        return self._render(HEADER, sources=sources, functions=host_functions)

    def source(
        self, interface: Interface, host_program: Mapping[str, Any], artefacts: Sequence[Artefact]
    ) -> str:
        """Return one source's C file. A module's artefacts are in order of preference."""
        declared = context.declared(self._prefix, interface)
        names = context.Names(self._prefix, interface)
        modules = context.defined(declared.modules, artefacts, names)
        return self._render(
            SOURCE,
            source=declared.name,
            modules={module.key: module for module in modules},
            functions=declared.functions,
            lister=declared.lister,
            host=host_program,
            weights_name=context.weights_name(self._prefix, interface, host_program),
            static_name=names,
        )

    def defaults(self, host_program: Mapping[str, Any]) -> list[str]:
        """Return a C file for each external function that can do without the user's definition."""
        return [
            self._render(DEFAULT, external=external)
            for external in host_program["externals"]
            if external["helper"] or external["plain"]
        ]

    def _render(self, name: str, **variables: object) -> str:
        try:
            return self._environment.get_template(name).render(variables)
        except Exception as error:  # A user's template can raise anything.
            raise CompileError(self._explain(error, name)) from error

    def _explain(self, error: Exception, name: str) -> Diagnostic:
        """Jinja puts a frame for each template line into the traceback."""
        problem = f"{type(error).__name__}: {error}"
        if isinstance(error, jinja2.TemplateNotFound):
            problem = f"there is no template '{error.name}'"
        elif isinstance(error, jinja2.TemplateError) and error.message:
            problem = error.message
        folders = [Path(folder).absolute() for folder in self.folders]
        for frame in reversed(traceback.extract_tb(error.__traceback__)):
            if any(map(Path(frame.filename).absolute().is_relative_to, folders)):
                place = Place(frame.filename, frame.lineno or 1, 1, frame.line or "")
                return Diagnostic(problem, place)
        return Diagnostic(problem, notes=(f"while rendering {name}",))
