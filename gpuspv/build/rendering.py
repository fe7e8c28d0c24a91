"""Renders `NAME.mlir.j2`, and traces each line of the result back to the file that it came from."""

from __future__ import annotations

import os
import re
import traceback
from collections.abc import Callable, Iterable, Iterator, MutableMapping
from functools import cached_property
from types import CodeType
from typing import Any

import jinja2
from jinja2.ext import Extension
from jinja2.filters import make_attrgetter
from jinja2.lexer import Token, TokenStream

from gpuspv.build.defines import Defines, thaw
from gpuspv.diagnostics import CompileError, Diagnostic, Place, Source, suggest

Read = Callable[[str], bytes | None]
"""Returns a file by its path from the template that is being rendered, or None if there is none."""

# A mark is all white space, so that filters such as `trim` and `int` still give the same values.
_TO_MARK = str.maketrans("0123456789:", "".join(map(chr, range(0x2000, 0x200B))))
_FROM_MARK = {mark: digit for digit, mark in _TO_MARK.items()}
_MARK = re.compile("\u205f([\u2000-\u2009]+\u200a[\u2000-\u2009]+)")

_compiled: dict[tuple[str, str, str], CodeType] = {}
"""Sources share includes, and each is rendered more than once."""
_MOST_COMPILED = 256


def render(name: str, data: bytes, defines: Defines, read: Read) -> Source:
    rendering = _Rendering(name, data, defines, read)
    try:
        return Source(name, rendering.run(), rendering.origin_of)
    except Exception as error:  # A template can raise anything.
        raise CompileError(rendering.explain(error)) from None


class _Rendering(jinja2.BaseLoader):
    def __init__(self, name: str, data: bytes, defines: Defines, read: Read) -> None:
        self._folder, self._top = os.path.split(name)
        self._name = name
        self._data = data
        self._defines = thaw(defines)
        self._read = read
        self._texts: dict[str, str] = {}
        """Of the files read so far, by the names that messages give them."""

    def run(self, marked: bool = False) -> str:
        environment = _Environment(
            loader=self,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            auto_reload=False,
            finalize=_as_mlir,
            extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols", *([_Marks] if marked else [])],
        )
        environment.extend(files=self._texts if marked else None)
        del environment.filters["random"], environment.globals["lipsum"]  # Builds must repeat.
        environment.filters["join"] = _join
        # As globals, the defines also reach the macros of an imported file.
        environment.globals.update(self._defines)
        return environment.get_template(self._top).render()

    def load(
        self,
        environment: jinja2.Environment,
        name: str,
        globals: MutableMapping[str, Any] | None = None,
    ) -> jinja2.Template:
        is_top = name == self._top
        file = self._name if is_top else os.path.normpath(os.path.join(self._folder, name))
        if (data := self._data if is_top else self._read(name)) is None:
            raise jinja2.TemplateNotFound(name, f"there is no file '{file}'")
        text = self._texts[file] = data.decode("utf-8-sig", "surrogateescape")
        if vars(environment)["files"] is not None:
            code = environment.compile(text, name, file)
        elif (code := _compiled.get((text, name, file))) is None:  # type: ignore[assignment]
            if len(_compiled) == _MOST_COMPILED:
                _compiled.clear()
            code = _compiled[text, name, file] = environment.compile(text, name, file)
        return jinja2.Template.from_code(environment, code, globals or {})

    def origin_of(self, line: int) -> tuple[str, int]:
        return self._origins[min(line, len(self._origins)) - 1]

    def explain(self, error: Exception) -> Diagnostic:
        """Jinja puts a frame for each template line into the traceback."""
        problem = f"{type(error).__name__}: {error}"
        if isinstance(error, jinja2.TemplateError) and error.message:
            problem = error.message
        notes: tuple[str, ...] = ()
        if undefined := re.fullmatch(r"'(\w+)' is undefined", problem):
            advice = f"define it with -D {undefined[1]}=VALUE (defines= in SCons and Python)"
            notes = suggest(undefined[1], self._defines) or (advice,)
        frames = traceback.extract_tb(error.__traceback__)
        places = [
            (each.filename, each.lineno or 1) for each in frames if each.filename in self._texts
        ]
        file, line = places[-1] if places else (self._name, 1)
        text = "".join(self._texts[file].split("\n")[line - 1 : line]).rstrip("\r")
        column = len(text) - len(text.lstrip()) + 1
        return Diagnostic(problem, Place(file, line, column, text), notes)

    @cached_property
    def _origins(self) -> list[tuple[str, int]]:
        """Render again, with a mark before each line break. Only messages need this."""
        lines = self.run().split("\n")
        try:
            marked = self.run(marked=True).split("\n")
        except Exception:
            marked = []
        if len(marked) != len(lines):  # The template has measured or compared its own output.
            return [(f"{self._name} (rendered)", line) for line in range(1, len(lines) + 1)]
        files = list(self._texts)
        origin = self._name, self._texts[self._name].rstrip("\n").count("\n") + 1
        origins = []
        for text in reversed(marked):  # A line without a mark belongs to a value on the next.
            if mark := _MARK.search(text):
                file, line = map(int, mark[1].translate(_FROM_MARK).split(":"))
                origin = files[file], line
            origins.append(origin)
        return origins[::-1]


class _Environment(jinja2.Environment):
    def join_path(self, template: str, parent: str) -> str:
        return os.path.normpath(os.path.join(os.path.dirname(parent), template))


class _Marks(Extension):
    """Writes the file and line before each line break of a template's own text."""

    def filter_stream(self, stream: TokenStream) -> Iterator[Token]:
        file = list(vars(self.environment)["files"]).index(stream.filename)
        for token in stream:
            if token.type == "data":
                *lines, last = token.value.split("\n")
                marks = (
                    f"{file}:{token.lineno + n}".translate(_TO_MARK) for n in range(len(lines))
                )
                marked = (f"{line}\u205f{mark}\n" for line, mark in zip(lines, marks, strict=True))
                token = Token(token.lineno, "data", "".join(marked) + last)
            yield token


@jinja2.pass_environment
def _join(
    environment: jinja2.Environment, value: Iterable[Any], d: str = "", attribute: Any = None
) -> str:
    """Jinja's own filter, with its parameters, but each item is spelt as MLIR does."""
    items = value if attribute is None else map(make_attrgetter(environment, attribute), value)
    return str(d).join(str(_as_mlir(item)) for item in items)


def _as_mlir(value: object) -> object:
    """Spell a value as MLIR does: `true` for `True`, and `1.0e-05` for `1e-05`."""
    if isinstance(value, list):
        return f"[{', '.join(str(_as_mlir(each)) for each in value)}]"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and "." not in (text := repr(value)):
        return text.replace("e", ".0e")
    return value
