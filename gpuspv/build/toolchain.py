"""The user's C and C++ compilers, as `CC`, `CXX`, `CFLAGS` and `LDFLAGS` choose them.

Commands run in the working directory, so relative paths in flags mean what they do in a shell.
"""

from __future__ import annotations

import os
import re
import shlex
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from shutil import which
from typing import NamedTuple

from gpuspv import runtime
from gpuspv.build import cache, fingerprints
from gpuspv.build.dependencies import Dependencies
from gpuspv.diagnostics import CompileError, Diagnostic

_DEFAULT_TOOLS = {"CC": "cc", "CXX": "c++", "AR": "ar"}
_FLAGS = ("CFLAGS", "LDFLAGS")
READ_BY_THE_COMPILER = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "SDKROOT")

_CXX_SUFFIXES = (".cpp", ".cc", ".cxx", ".c++", ".C", ".mm")
SOURCE_SUFFIXES = (".c", ".m", ".s", ".S", *_CXX_SUFFIXES)

_SEARCH_REPORT = re.compile(r"(?s)\A.*?^End of search list\.\n", re.MULTILINE)
_SEARCHED = re.compile(r'^ (\S.*)$|^ignoring \w+ directory "(.*)"$', re.MULTILINE)
_WORD_OF_A_RULE = re.compile(r"(?:\\[^\n]|[^\s\\])+")


class Toolchain(NamedTuple):
    variables: dict[str, str]

    @classmethod
    def from_environment(cls) -> Toolchain:
        names = (*_DEFAULT_TOOLS, *_FLAGS, *READ_BY_THE_COMPILER)
        return cls({name: value for name in names if (value := os.environ.get(name))})

    def words(self, variable: str) -> list[str]:
        try:
            words = shlex.split(self.variables.get(variable, ""))
        except ValueError as error:
            raise CompileError(Diagnostic(f"cannot split {variable} into words: {error}")) from None
        return words or _DEFAULT_TOOLS.get(variable, "").split()

    def key(self) -> str:
        """Return a digest of the settings, the compilers and the runtime."""
        programs = filter(None, map(which, [*self.words("CC"), *self.words("CXX")]))
        code = [fingerprints.of_runtime(), fingerprints.of_file(__file__)]
        return fingerprints.of_data([self.variables, list(map(stamp_of, programs)), code])


class CBuild:
    """Compiles and links in a scratch folder, and notes which of the user's files that read."""

    def __init__(self, toolchain: Toolchain, scratch: Path, subject: str) -> None:
        """`subject` is what an error says did not build."""
        self._toolchain = toolchain
        self._scratch = scratch
        self._subject = subject
        self._objects = 0
        self._has_cxx = False
        self.dependencies = Dependencies(scratch)
        # The compiler does not report files such as `@arguments` and `-specs=file`.
        words = (word for variable in _FLAGS for word in toolchain.words(variable))
        parts = (part for word in words for part in re.split("[@=,]", word))
        self.dependencies.add(filter(os.path.isfile, parts))

    def compile(self, sources: Sequence[Path], unoptimised: Iterable[Path] = ()) -> list[Path]:
        """Compile on all cores. The scratch folder and the runtime are on the include path."""
        objects = [self._scratch / f"{self._objects + n}.o" for n in range(len(sources))]
        self._objects += len(sources)
        slow = set(unoptimised)
        if len(sources) == 1:  # The usual case, which need not wait for the import below.
            self._compile(sources[0], objects[0], sources[0] in slow)
            return objects
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(os.cpu_count()) as threads:
            list(threads.map(self._compile, sources, objects, (each in slow for each in sources)))
        return objects

    def archive(self, name: str, objects: Iterable[Path]) -> Path:
        self._run([*self._toolchain.words("AR"), "rcs", self._scratch / name, *objects])
        return self._scratch / name

    def link(self, name: str, inputs: Sequence[Path], flags: Sequence[str] = ()) -> Path:
        """Link a shared library, with what the runtime needs."""
        outside = [file for file in inputs if file.parent not in (self._scratch, cache.directory())]
        self.dependencies.add(map(str, outside))
        for folder in dict.fromkeys(file.parent for file in outside):
            flags = [*flags, "-Xlinker", "-rpath", "-Xlinker", str(folder)]
        if own_flags := self._toolchain.words("LDFLAGS"):
            flags = [*flags, *own_flags, "-Wl,-t"]  # That lists the libraries which they find.
        system = ["-ldl", "-lm"] if sys.platform == "linux" else []
        linker = self._toolchain.words("CXX" if self._has_cxx else "CC")
        library = self._scratch / name
        listed = self._run([*linker, "-shared", "-o", library, *inputs, *flags, *system]).output
        found = (re.sub(r"\([^/]*\)$", "", line) for line in listed.splitlines())
        given = set(map(str, inputs))
        self.dependencies.add(file for file in found if file not in given and os.path.isfile(file))
        return library

    def _compile(self, source: Path, target: Path, unoptimised: bool) -> None:
        is_cxx = source.suffix in _CXX_SUFFIXES
        self._has_cxx = self._has_cxx or is_cxx
        command: list[str | Path] = [
            *self._toolchain.words("CXX" if is_cxx else "CC"),
            *("-c", source, "-o", target, "-fPIC", "-O1", f"-I{self._scratch}"),
            *runtime.INCLUDE_FLAGS,
            *self._toolchain.words("CFLAGS"),
            *(["-O0"] if unoptimised else []),
        ]
        if not self.dependencies.counts(str(source)) and not self._toolchain.variables:
            self._run(command)
            return
        rule = target.with_suffix(".d")
        report = self._run([*command, *reporting_reads(rule)]).report
        self.dependencies.add([str(source)])
        note_reads(self.dependencies, rule, report)

    def _run(self, command: Sequence[str | Path]) -> Finished:
        try:
            finished = run_tool(command, os.environ)
        except OSError as error:
            message = f"cannot run '{command[0]}': {error.strerror}"
            note = "install a C compiler, or name the tools in CC, CXX and AR"
            raise CompileError(Diagnostic(message, notes=(note,))) from None
        if finished.status != 0:
            log = finished.messages.rstrip() or f"{command[0]} exited with status {finished.status}"
            raise CompileError(Diagnostic(f"{self._subject} did not build:\n{log}"))
        return finished


def reporting_reads(rule: Path) -> list[str]:
    """Return the flags that make GCC or Clang name the headers and folders that it reads."""
    return ["-MD", "-MF", str(rule), "-MT", "object", "-Wp,-v"]


def note_reads(dependencies: Dependencies, rule: Path, report: str) -> list[str]:
    """Return the source, then the headers. `report` is from the run with those flags."""
    headers = _prerequisites(os.fsdecode(rule.read_bytes())) if rule.exists() else []
    dependencies.add(headers, (listed or ignored for listed, ignored in _SEARCHED.findall(report)))
    return headers


class Finished(NamedTuple):
    status: int
    output: str
    messages: str
    report: str
    """The folders that a compiler says it searches, which is left out of `messages`."""


def run_tool(command: Sequence[str | Path], variables: Mapping[str, str]) -> Finished:
    import subprocess

    finished = subprocess.run(
        command, env={**variables, "LC_ALL": "C"}, stdin=subprocess.DEVNULL, capture_output=True
    )
    errors = os.fsdecode(finished.stderr)
    report = found[0] if (found := _SEARCH_REPORT.match(errors)) else ""
    output = os.fsdecode(finished.stdout)
    return Finished(finished.returncode, output, errors.removeprefix(report), report)


def stamp_of(program: str) -> tuple[str, int]:
    """Return what changes when a program is replaced."""
    return os.path.realpath(program), os.stat(program).st_mtime_ns


def _prerequisites(rule: str) -> list[str]:
    """Read the first rule of a depfile, as GCC and Clang write it."""
    first = rule.replace("\\\n", " ").partition("\n")[0].partition(":")[2]
    words = _WORD_OF_A_RULE.findall(first)
    return [re.sub(r"\\([ #\t])", r"\1", word).replace("$$", "$") for word in words]
