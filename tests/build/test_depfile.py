"""Depfiles, as Make and Ninja read them."""

import os

import pytest

from gpuspv.build import depfile
from tests.support.commands import run
from tests.support.tools import system_tool

pytestmark = pytest.mark.system

FOR_BOTH = ["a b", "a#b", "a$b", "a:b", "a%b", "a=b", "a\\b", "é", "a (1).x", "a[2]", "include"]
FOR_MAKE = ["a;b", "a|b", "a\tb", "a\nb", "a\\ b", "a\\#b", "a\\", "a:", "a&", "~a", "a[1]", "a*"]


def touch(path, time):
    path.touch()
    os.utime(path, (time, time))


@pytest.mark.parametrize("name", FOR_BOTH + FOR_MAKE)
def test_any_name_of_an_input_or_a_folder_of_outputs(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    source, target = tmp_path / name, tmp_path / "build" / name / "stamp"
    target.parent.mkdir(parents=True)
    for path, time in [(source, 10), (tmp_path / "other", 10), (tmp_path / "a1", 10), (target, 20)]:
        touch(path, time)
    (tmp_path / "m.d").write_bytes(depfile.contents([f"build/{name}/stamp"], [name, "other"]))
    (tmp_path / "Makefile").write_text("all: build/*/stamp\ninclude m.d\n%/stamp:\n\t@echo stale\n")
    (tmp_path / "n.d").write_bytes(depfile.contents(["out"], [name, "other"]))
    (tmp_path / "build.ninja").write_text(
        "rule r\n command = true\n depfile = n.d\n generator = 1\nbuild out: r\n"
    )
    touch(tmp_path / "out", 20)

    def are_stale():
        make = run(system_tool("make"), "-rs", cwd=tmp_path)
        assert make.stderr == ""
        ninja = run(system_tool("ninja"), "-n", cwd=tmp_path)
        return "stale" in make.stdout, "no work" not in ninja.stdout

    for_make, for_ninja = are_stale()
    assert not for_make
    assert not (for_ninja and name in FOR_BOTH)
    touch(source, 30)
    assert are_stale() == (True, True)
    touch(source, 10)
    (tmp_path / "other").unlink()
    assert are_stale() == (True, True)
