"""Folders that gpuspv 0.1 built, which has no ledger, still count as gpuspv's.

The archive holds two projects as that release left them. `scons/` was built by `scons`, and `cli/`
by the two commands below.
"""

import shutil
import tarfile
from pathlib import Path

import pytest

from tests.scons.project import Project, module
from tests.support.commands import gpuspv

BUILT_IN = ["-o", "out", "--glue", "demo", "--emit", "mlir", "--depfile", "demo.d"]
OWN_TEMPLATES = ["-o", "own", "--glue", "own", "--templates", "mine"]


@pytest.fixture
def released(tmp_path):
    with tarfile.open(Path(__file__).with_name("outputs-0.1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def change_and_copy_sources(project, folder):
    """Return a project with the same changed sources and nothing built."""
    project.write({"a.mlir": module("one", 2) + module("renamed")})
    (project / "b.mlir").unlink()
    inputs = {"SConstruct", "a.mlir", "mine", "header.h.j2", "source.c.j2"}
    shutil.copytree(project.root, folder, ignore=lambda _, names: {*names} - inputs)
    return Project(folder)


def test_the_command_line_replaces_and_deletes_them(released):
    project = Project(released / "cli")
    clean = change_and_copy_sources(project, released / "clean")
    for each in (project, clean):
        for arguments in (BUILT_IN, OWN_TEMPLATES):
            gpuspv("compile", "a.mlir", *arguments, cwd=each.root)
    left_of_b = project.files("b.*")
    assert {Path(name).suffix for name in left_of_b} == {".spv", ".json", ".mlir"}
    assert {
        n: data for n, data in project.contents().items() if n not in left_of_b
    } == clean.contents()


def test_a_failure_first_does_not_lose_the_proof(released):
    project = Project(released / "cli").write({"a.mlir": "fault"})
    gpuspv("compile", "a.mlir", "b.mlir", *OWN_TEMPLATES, cwd=project.root, status=1)
    assert not {"own/own.h", "own/own.a.c", "own/a.manifest.json"} & project.files()
    project.write({"a.mlir": module("one"), "b.mlir": module("renamed")})
    gpuspv("compile", "a.mlir", "b.mlir", *OWN_TEMPLATES, cwd=project.root)
    assert (project / "own/own.b.c").read_text() == "int has_renamed;\n"


@pytest.mark.parametrize(
    "name", ["out/demo.h", "out/gpuspv.h", "out/a.one.vulkan1.0.spv", "own/app.h"]
)
def test_a_file_of_the_user_among_them_stays(released, name):
    project = Project(released / "cli").write({name: "mine"})
    arguments = BUILT_IN if name.startswith("out") else [*OWN_TEMPLATES, "--glue", "app"]
    assert name in gpuspv("compile", "a.mlir", *arguments, cwd=project.root, status=1).stderr
    assert (project / name).read_text() == "mine"


def test_scons_replaces_and_deletes_them(released):
    project = Project(released / "scons")
    clean = change_and_copy_sources(project, released / "clean")
    clean.build()
    project.write({"out/b.three.vulkan1.0.spv": "mine"}).build()
    expected = clean.contents() | {"out/b.three.vulkan1.0.spv": b"mine"}
    ledgers = dict.fromkeys(clean.files(".index"))  # They list only what has been written again.
    assert project.contents() | ledgers == expected | ledgers


def test_scons_cleans_them(released):
    project = Project(released / "scons")
    project.build("-c")
    assert {name for name in project.files() if "/" in name} == project.files("*.j2")


def test_scons_knows_them_without_its_own_records(released):
    project = Project(released / "scons")
    (project / ".sconsign.dblite").unlink()
    project.write({"a.mlir": module("one", 2)})
    assert {"a.one.vulkan1.0.spv", "demo.a.o"} < project.build("out", "demo.gpuspv").remade
