"""The methods that the tool adds to an Environment."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import wraps
from pathlib import PurePath
from traceback import extract_stack
from typing import Any

from SCons.Errors import UserError
from SCons.Node import NodeList
from SCons.Node.FS import File
from SCons.Util import flatten

from gpuspv import foreign
from gpuspv.abi.cnames import check_library_name
from gpuspv.abi.stems import stem_of
from gpuspv.diagnostics import CompileError
from gpuspv.scons import project, settings
from gpuspv.scons.builder_call import BuilderCall
from gpuspv.scons.c_folder import CFolder
from gpuspv.scons.internals import graph
from gpuspv.scons.library import Library
from gpuspv.scons.ownership import LIBRARY_SUFFIX, locate
from gpuspv.scons.recipe import Directory, Environment, Node
from gpuspv.scons.units import UnitNodes
from gpuspv.targets import GROUPS, PRESETS

_USAGE = "the call is env.Spirv([folder,] sources, targets=[...])"


def _located(method: Callable[..., NodeList]) -> Callable[..., NodeList]:
    """Name the SConscript's line in an error. SCons itself would name only a line of gpuspv."""

    @wraps(method)
    def located(*arguments: Any, **keywords: Any) -> NodeList:
        try:
            return method(*arguments, **keywords)
        except UserError as error:
            callers = reversed(extract_stack()[:-1])
            call = next(each for each in callers if "SCons" not in PurePath(each.filename).parts)
            raise UserError(f"{call.filename}:{call.lineno}: {error}") from None

    return located


@_located
def spirv(env: Environment, target: Any = None, source: Any = None, **keywords: Any) -> NodeList:
    """Compile sources to `.spv` files, in the folder `target` if given. Returns the manifests."""
    if source is None:
        target, source = None, target
    env = settings.with_keywords(env, _with_plain_imports(keywords), settings.SPIRV_KEYWORDS)
    sources = _source_nodes(env, source)
    here = env.Dir(".")
    if target is None:
        named = {os.path.basename(item) for item in flatten([source]) if isinstance(item, str)}
        sources = [node for node in sources if not _is_globbed_artefact(node, named)]
        elsewhere = _flat_folders(here, [node for node in sources if not node.is_under(here)])
        folders = {node: elsewhere.get(node, node.dir) for node in sources}
    elif isinstance(target, str) and target.partition("+")[0] in (*PRESETS, *GROUPS):
        raise UserError(f"gpuspv: 'target' is the output folder; did you mean targets={target!r}?")
    else:
        folders = _flat_folders(_one_folder(env, target), sources)
    _, units = _declare_units(env, folders, glue=False)
    return NodeList([unit.manifest for unit in units])


@_located
def spirv_library(env: Environment, target: Any, source: Any = None, **keywords: Any) -> NodeList:
    """Compile sources to objects for a program or library, with the header `<target>.h`."""
    call_env = settings.with_keywords(env, _with_plain_imports(keywords), settings.LIBRARY_KEYWORDS)
    sources = _source_nodes(call_env, source)
    folder = _library_folder(call_env, target)
    files = _declare_c_folder(call_env, folder)
    try:
        check_library_name(files.name)
    except CompileError as error:
        raise UserError(str(error)) from None
    call, _ = _declare_units(call_env, _flat_folders(folder, sources), glue=True)
    files.is_split = not settings.switch(call_env, "runtime")
    library = Library(files, call)
    declared = project.current()
    declared.libraries.append(library)
    declared.host_code.units += call.units
    declared.linker.add_glue(library.objects, files)
    _add_to_search_path(env, files)

    result = NodeList(library.objects)
    if not files.is_split:
        compiled_by = env if keywords.keys() <= {*settings.LIBRARY_KEYWORDS} else call_env
        result += _runtime_objects(compiled_by, files)
    result.headers = NodeList([library.header, *files.public_headers])
    result.manifests = NodeList([unit.manifest for unit in call.units])
    return result


@_located
def spirv_runtime(env: Environment, target: Any, **keywords: Any) -> NodeList:
    """Compile the runtime alone, in `<target>.gpuspv`, for libraries with `runtime=False`."""
    call_env = settings.with_keywords(env, keywords, ())
    files = _declare_c_folder(call_env, _library_folder(call_env, target))
    files.is_split = True
    _add_to_search_path(env, files)
    project.current().host_code.has_unknown_users = True
    result = NodeList(_runtime_objects(call_env, files))
    result.headers = NodeList(files.public_headers)
    return result


def _library_folder(env: Environment, target: Any) -> Directory:
    return _one_folder(env, [f"{item}{LIBRARY_SUFFIX}" for item in flatten([target])])


def _one_folder(env: Environment, target: Any) -> Directory:
    nodes = env.arg2nodes(_plain(target), env.fs.Entry)
    if len(nodes) != 1:
        raise UserError(f"gpuspv: expected one output folder, but got {len(nodes)}; {_USAGE}")
    if isinstance(nodes[0], File) or nodes[0].isfile():
        raise UserError(f"gpuspv: the output folder '{nodes[0]}' is a file; {_USAGE}")
    return env.Dir(nodes[0])


def _plain(items: Any) -> list[Any]:
    if isinstance(items, Iterator):  # as from `Path.glob`, whose order is the file system's
        items = sorted(items, key=str)
    return [os.fspath(item) if isinstance(item, PurePath) else item for item in flatten([items])]


def _with_plain_imports(keywords: dict[str, Any]) -> dict[str, Any]:
    if keywords.get("imports") is None:
        return keywords
    return keywords | {"imports": _files_named(keywords["imports"])}


def _files_named(items: Any) -> list[Any]:
    return [item for item in _plain(items) if not graph.is_leftover_copy(item)]


def _source_nodes(env: Environment, source: Any) -> list[Node]:
    if source is None:
        raise UserError("gpuspv: the call names no source")
    items = _files_named(source)
    nodes = [node.disambiguate() for node in env.arg2nodes(items, env.fs.Entry)]
    for node in nodes:
        if not isinstance(node, File):
            raise UserError(f"gpuspv: the source '{node}' is not a file")
    return list(dict.fromkeys(nodes))


def _is_globbed_artefact(source: Node, named: set[str]) -> bool:
    """Outputs lie beside their sources, so `Glob("*.spv")` also finds those of the last build."""
    if not foreign.is_binary(source.name) or source.name in named:
        return False
    from gpuspv.build.recognition import source_stem_of

    outputs, name = locate(source.dir.abspath, source.name)
    return outputs.has(name) or source_stem_of(source.abspath) is not None


def _stem(source: Node) -> str:
    return stem_of(source.name)


def _flat_folders(folder: Directory, sources: list[Node]) -> dict[Node, Directory]:
    """Put all in `folder`, except that sources with one stem keep the folders that differ."""
    by_stem = defaultdict(list)
    for source in sources:
        by_stem[_stem(source).lower()].append(source)
    folders = dict.fromkeys(sources, folder)
    for namesakes in by_stem.values():
        if len(namesakes) > 1:
            shared = os.path.commonpath([source.dir.abspath for source in namesakes])
            for source in namesakes:
                folders[source] = folder.Dir(f"./{os.path.relpath(source.dir.abspath, shared)}")
    return folders


def _declare_units(
    env: Environment, folders: dict[Node, Directory], glue: bool
) -> tuple[BuilderCall, list[UnitNodes]]:
    declared = project.current()
    call = BuilderCall(env, glue)
    wanted = call.read_settings()  # Now, so that an error names the line of the call.
    units = []
    for source, folder in folders.items():
        stem = _stem(source)
        unit = declared.units[folder].get(stem)
        if unit is None:
            unit = declared.units[folder][stem] = UnitNodes(call, source, folder, stem)
            call.units.append(unit)
        elif unit.source is not source or unit.call.read_settings() != wanted:
            raise UserError(
                f"gpuspv: '{unit.manifest}' is already built from '{unit.source}' in another way; "
                'give this call a folder of its own, as in env.Spirv("folder", sources)'
            )
        units.append(unit)
    declared.calls.append(call)
    return call, units


def _declare_c_folder(env: Environment, folder: Directory) -> CFolder:
    declared = project.current()
    if "SharedObject" not in env["BUILDERS"] or not env.get("CC"):
        raise UserError('gpuspv: a library needs a C compiler: use tools=["default", "gpuspv"]')
    if any(files.folder is folder for files in declared.c_folders):
        raise UserError(f"gpuspv: '{folder}' already holds a library; use another name or folder")
    declared.c_folders.append(CFolder(env, folder))
    return declared.c_folders[-1]


def _add_to_search_path(env: Environment, files: CFolder) -> None:
    """For C that is compiled apart from the link, and for tools such as `compilation_db`."""
    env["CPPPATH"] = [*settings.include_path(env), files.search_path]


def _runtime_objects(env: Environment, files: CFolder) -> list[Node]:
    """Libraries of one Environment share the runtime that the first of them compiles."""
    declared = project.current()
    key = id(env), files.is_split
    if key not in declared.runtimes:
        declared.runtimes[key] = files.compile_runtime(declared.host_code)
        declared.linker.add_runtime(declared.runtimes[key], files)
    return declared.runtimes[key]
