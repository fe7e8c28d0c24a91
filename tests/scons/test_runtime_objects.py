"""The runtime's objects are shared through the user's cache, and are never stale."""

import os
import shutil
from pathlib import Path

import pytest

from gpuspv import runtime
from gpuspv.build import runtime_objects, toolchain
from tests.scons.project import Project, main_c, module
from tests.support import commands

SOURCE = '#include "gpuspv.h"\n#include <answer.h>\nconst char gpuspv_answer[] = ANSWER;\n'


@pytest.fixture
def compiles(tmp_path, monkeypatch):
    """The commands that the compiler has really run."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GPUSPV_CACHE_DIR", str(tmp_path / "cache"))
    define("late/answer.h", "first")
    ran, run = [], toolchain.run_tool
    monkeypatch.setattr(toolchain, "run_tool", lambda *given: ran.append(given[0]) or run(*given))
    return ran


def define(header, answer):
    Path(header).parent.mkdir(parents=True, exist_ok=True)
    Path(header).write_text(f'#define ANSWER "{answer}"\n')


def make(library="demo", flags="", compiler="gcc", **variables):
    """Return the object, or None if the command is left to the shell."""
    folder = Path(f"{library}.gpuspv")
    (folder / "include").mkdir(parents=True, exist_ok=True)
    (folder / "include/gpuspv.h").write_bytes(runtime.read("gpuspv.h"))
    (folder / "unit.c").write_text(SOURCE)
    (folder / "unit.o").unlink(missing_ok=True)
    includes = f"-Iearly -I{folder}/include -Ilate"
    command = f"{compiler} -o {folder}/unit.o -c {flags} {includes} {folder}/unit.c"
    copy = runtime_objects.Copy(str(folder), f"{folder}/unit.c", f"{library}.h")
    status = runtime_objects.make(command, {"PATH": os.environ["PATH"], **variables}, copy)
    return None if status is None else (folder / "unit.o").read_bytes()


def test_another_library_reuses_an_object(compiles):
    assert make("one") == make("two")
    assert len(compiles) == 1


@pytest.mark.parametrize(
    "change", [{"flags": "-O2"}, {"flags": "-DMORE"}, {"CPATH": "other"}, {"library": "answer"}]
)
def test_other_settings_compile_again(compiles, change):
    make()
    make(**change)
    assert len(compiles) == 2


def test_debug_information_names_its_own_folder(compiles):
    make("one", "-g")
    assert b"two.gpuspv" in make("two", "-g")


def test_headers_that_change_or_appear_are_seen(compiles):
    assert b"first" in make()
    define("late/answer.h", "edited")
    assert b"edited" in make()
    define("early/answer.h", "hiding")
    assert b"hiding" in make()
    Path("early/gpuspv.h").write_text('const char gpuspv_mine[] = "not the runtime";\n')
    assert b"not the runtime" in make()


def test_an_object_made_with_the_library_header_is_not_shared(compiles):
    define("answer.gpuspv/include/answer.h", "library")
    assert b"library" in make("answer")
    assert b"first" in make("demo")


def test_a_warning_is_shown_every_time(compiles, capsys):
    for _ in range(2):
        make(flags="-DANSWER=1")
        assert "redefined" in capsys.readouterr().err


@pytest.mark.parametrize("flags", ["--coverage", "-MD", "-march=native", "-Wp,-MD,a.d", "-D$X"])
def test_other_flags_are_left_to_the_shell(compiles, flags):
    assert make(flags=flags) is None


def test_a_wrapper_is_left_to_the_shell(compiles):
    Path("gcc").write_text(f'#!/bin/sh\nexec {shutil.which("gcc")} "$@"\n')
    Path("gcc").chmod(0o755)
    assert make(compiler="./gcc") is None


def test_a_cache_that_cannot_be_written_is_no_error(compiles):
    Path("cache").write_text("a file")
    assert b"first" in make()


def test_a_second_project_links_what_the_first_compiled(tmp_path):
    cache = tmp_path / "cache"

    def build(name, *arguments):
        files = {
            "SConstruct": f'env.Program("app", ["main.c", env.SpirvLibrary("{name}", "a.mlir")])',
            "a.mlir": module("one", 7),
            "main.c": main_c(f"{name}_one_fill", headers=[f"{name}.h"]),
        }
        project = Project(tmp_path / name, {"GPUSPV_CACHE_DIR": str(cache)})
        project.write(files).build("-j2", *arguments)
        return {path: path.stat().st_ino for path in cache.rglob("object-*")}

    stored = build("first")
    assert len(stored) == len(runtime.UNITS)
    assert build("second") == stored
    assert commands.run(tmp_path / "second/app", api="vulkan").stdout == "7 "
