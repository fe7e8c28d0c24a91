"""The construction variables, and the builder keywords that override them."""

from __future__ import annotations

import os
import re
from functools import cache
from pathlib import PurePath
from typing import Any, NamedTuple

from SCons.Errors import UserError
from SCons.Node.FS import Base, File
from SCons.Util import AppendPath, flatten
from SCons.Variables.BoolVariable import FALSE_STRINGS, TRUE_STRINGS

from gpuspv.build.defines import Defines, freeze
from gpuspv.build.native import resolve_native
from gpuspv.build.prefix_maps import is_remapped
from gpuspv.diagnostics import CompileError, suggest
from gpuspv.options import Options
from gpuspv.scons.index import NamedEnv, named_env
from gpuspv.scons.recipe import Directory, Environment, Node
from gpuspv.targets import parse_targets

SPIRV_KEYWORDS = ("targets", "imports", "defines", *Options._fields)
LIBRARY_KEYWORDS = (*SPIRV_KEYWORDS, "templates", "runtime", "self_contained")

MESSAGES = {
    "GPUSPVREADCOMSTR": "Reading $SOURCE",
    "GPUSPVCOMSTR": "Compiling $TARGET",
    "GPUSPVGENCOMSTR": "Generating $TARGET",
}

_AROUND_OPERATOR = re.compile(r"\s*([+=])\s*")
_WINDOWS_TOOLCHAIN = re.compile(r"mingw|windows|\.exe$")


class Settings(NamedTuple):
    """All in an Environment that decides what a source compiles to."""

    targets: tuple[NamedEnv, ...]
    """Empty when each module's own targets apply."""
    options: Options
    imports: tuple[Node, ...]
    defines: Defines


def defaults() -> dict[str, Any]:
    by_keyword = {"targets": [], "imports": [], "defines": {}, "templates": [], "runtime": True}
    by_keyword |= {"self_contained": False, **Options()._asdict()}
    return {variable(keyword): value for keyword, value in by_keyword.items()} | MESSAGES


def variable(keyword: str) -> str:
    return f"GPUSPV_{keyword.upper()}"


def with_keywords(
    env: Environment, keywords: dict[str, Any], known: tuple[str, ...]
) -> Environment:
    """Return `env` with a builder call's keywords in force. Upper-case ones are variables."""
    overrides = {}
    for keyword, value in keywords.items():
        if keyword in known:
            if value is not None:
                overrides[variable(keyword)] = value
        elif keyword.islower() and keyword != "parse_flags":
            hints = suggest(keyword, known) or (f"the keywords are {', '.join(known)}",)
            raise UserError(f"gpuspv: unknown keyword '{keyword}'; {hints[0]}")
        else:
            overrides[keyword] = value
    return env.Override(overrides)


def read(env: Environment, base: Directory) -> Settings:
    """The names of files are relative to `base`."""
    switches = {name: switch(env, name) for name in Options._fields if name != "mlir_version"}
    options = Options(**switches, mlir_version=_mlir_version(env))
    try:
        defines = freeze(env.get(variable("defines")))
    except CompileError as error:
        raise UserError(str(error)) from None
    return Settings(_parse(_target_texts(env)), options, _imports(env, base), defines)


def switch(env: Environment, keyword: str) -> bool:
    """Return an on-off setting, which may be text from the command line."""
    value = env.get(variable(keyword))
    if not isinstance(value, str):
        return bool(value)
    word = env.subst(value).lower()
    if word not in (*TRUE_STRINGS, *FALSE_STRINGS, ""):
        raise UserError(f"gpuspv: '{keyword}' is True or False, not '{word}'")
    return word in TRUE_STRINGS


def system_libraries(env: Environment) -> list[str]:
    """Return what the runtime must be linked with on the system that `env` builds for."""
    if "GPUSPV_LIBS" in env:
        return list(env.Split(env["GPUSPV_LIBS"]))
    for_windows = _WINDOWS_TOOLCHAIN.search(env.subst("$CC $CCFLAGS $PROGSUFFIX"))
    return [] if for_windows else ["dl", "m"]


def optimisation(env: Environment) -> dict[str, list[str]]:
    """Return the overrides that optimise a C file, unless `env`'s own flags say otherwise."""
    # The last -O wins. MSVC instead refuses to mix it with its debugging flags.
    return {} if "msvc" in env["TOOLS"] else {"SHCFLAGS": ["-O2", "$SHCFLAGS"]}


def is_self_contained(env: Environment, folder: Directory) -> bool:
    """Return whether the weights of the glue in a folder must be C text, as for MSVC."""
    compiler = PurePath(env.subst("$CC").strip('"')).stem.lower()
    flags = env.subst("$SHCC $SHCFLAGS $SHCCFLAGS $CPPFLAGS").split()
    is_hidden = is_remapped(os.path.join(folder.get_internal_path(), ""), flags)
    return compiler == "cl" or is_hidden or switch(env, "self_contained")


def include_path(env: Environment) -> list[Any]:
    """Return `CPPPATH` as a list. As a string, it may hold several folders."""
    value = env.get("CPPPATH") or []
    return list(value.split(os.pathsep) if isinstance(value, str) else flatten(value))


def share_program_path(env: Environment) -> None:
    """Let the compiler find spirv-val and spirv-opt where SCons users put them, in `ENV`."""
    os.environ["PATH"] = AppendPath(
        os.environ.get("PATH", ""), env["ENV"].get("PATH", ""), delete_existing=False
    )


def _imports(env: Environment, base: Directory) -> tuple[Node, ...]:
    items = flatten(env.get(variable("imports")) or [])
    names = (os.fspath(item) if isinstance(item, PurePath) else item for item in items)
    found = [base.Entry(env.subst(name)) if isinstance(name, str) else name for name in names]
    for node in found:
        if not isinstance(node, Base) or not isinstance(node.disambiguate(), File):
            raise UserError(f"gpuspv: the import '{node}' is not a file")
    return tuple(dict.fromkeys(found))


def _mlir_version(env: Environment) -> int:
    value = env.get(variable("mlir_version"))
    text = env.subst(str(value)) if value else "0"
    if not (text.isascii() and text.isdigit()):
        raise UserError(f"gpuspv: 'mlir_version' is a number such as 22, not '{text}'")
    return int(text)


def _target_texts(env: Environment) -> tuple[str, ...]:
    texts: list[str] = []
    for item in flatten(env.get(variable("targets")) or []):
        text = env.subst(str(item))
        texts += (
            [text] if "<" in text else _AROUND_OPERATOR.sub(r"\1", text).replace(",", " ").split()
        )
    return tuple(texts)


@cache
def _parse(texts: tuple[str, ...]) -> tuple[NamedEnv, ...]:
    try:
        return tuple(map(named_env, parse_targets(resolve_native(texts))))
    except CompileError as error:
        raise UserError(f"gpuspv: bad target\n{error}") from None
