"""`gpuspv compile` and `init` delete or replace only files that gpuspv wrote."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cli.project import BROKEN, SAXPY, module
from tests.scons.project import foreign_binary
from tests.support.commands import gpuspv

EVERYTHING = ["--glue", "app", "--emit", "mlir"]
SPV = "app.kernels.vulkan1.0.spv"
OF_THE_SOURCE = ["app.manifest.json", SPV, "app.app.c", "app.host.mlir"]


@pytest.mark.parametrize("name", [*OF_THE_SOURCE, "app.h", "gpuspv.h"])
def test_a_file_in_the_way_is_named_and_stays(project, name):
    project.out.mkdir()
    (project.out / name).write_text('{"mine": true}')
    errors = project.compile(*project.write(app=SAXPY), *EVERYTHING, status=1).stderr
    assert f"'out/{name}' is in the way" in errors
    assert (project.out / name).read_text() == '{"mine": true}'
    assert project.outputs() & {"app.h", "gpuspv.h"} <= {name}


def test_a_failure_deletes_none_of_the_users_files(project):
    project.out.mkdir()
    mine = dict.fromkeys([*OF_THE_SOURCE, "app.h"], b"mine")
    for name, data in mine.items():
        (project.out / name).write_bytes(data)
    project.compile(*project.write(app=BROKEN), *EVERYTHING, status=1)
    assert project.contents() == mine


def test_outputs_that_the_user_has_edited_stay_until_they_are_deleted(project):
    files = project.write(app=SAXPY + module("lost"), gone=module("gone"))
    project.compile(*files, *EVERYTHING)
    edited = ["app.h", "app.host.mlir", "app.lost.vulkan1.0.spv", "app.gone.c"]
    for name in edited:
        (project.out / name).write_bytes((project.out / name).read_bytes() + b"// mine\n")
    project.write(app=SAXPY)
    for name in edited[1::-1]:
        errors = project.compile("app.mlir", *EVERYTHING, status=1).stderr
        assert f"'out/{name}' is in the way, and it has been changed since" in errors
        assert (project.out / name).read_bytes().endswith(b"// mine\n")
        (project.out / name).unlink()
    project.compile("app.mlir", *EVERYTHING)
    assert all((project.out / name).read_bytes().endswith(b"// mine\n") for name in edited[2:])


def test_copies_under_other_names_are_the_users(project):
    project.compile(*project.write(a=SAXPY), "--glue", "demo")
    for original, copy in [("demo.h", "demo_2.h"), ("a.manifest.json", "b.manifest.json")]:
        shutil.copy(project.out / original, project.out / copy)
    assert "demo_2.h' is in" in project.compile("a.mlir", "--glue", "demo_2", status=1).stderr
    assert "b.manifest.json' is in" in project.compile(*project.write(b=SAXPY), status=1).stderr


def test_an_edited_manifest_gets_no_other_file_deleted(project):
    project.compile(*project.write(a=SAXPY, b=SAXPY))
    (project.out / "a.mine.comp.spv").write_text("mine")
    names = ("../a.mlir", "b.kernels.vulkan1.0.spv", "a.mine.comp.spv")
    listed = "".join(json.dumps({"file": name}) + ",\n  " for name in names)
    manifest = project.out / "a.manifest.json"
    manifest.write_text(manifest.read_text().replace("[\n  ", f"[\n  {listed}"))
    project.compile("a.mlir")
    assert all((project.out / name).exists() for name in names)


def test_outputs_of_own_templates_are_replaced_and_history_leaves_no_trace(project):
    (project.folder / "mine").mkdir()
    for name in ("header.h.j2", "source.c.j2"):
        (project.folder / "mine" / name).write_text("first")
    options = ["--glue", "demo", "--templates", "mine", "--source-lines", "--optimize"]
    project.compile(*project.write(a=SAXPY), *options)
    for name in ("header.h.j2", "source.c.j2"):
        (project.folder / "mine" / name).write_text("second")
    project.compile(*project.write(a=module("renamed")), *options)
    rebuilt = project.contents()
    shutil.rmtree(project.out)
    project.compile("a.mlir", *options)
    assert rebuilt == project.contents()
    assert rebuilt["demo.h"] == b"second"


def test_libraries_can_be_built_into_one_folder_at_once(project):
    def build_all(operation):
        def build(name):
            source = SAXPY.replace("addf", operation)
            project.compile(*project.write(**{name: source}), "--glue", name)

        with ThreadPoolExecutor() as threads:
            list(threads.map(build, "abc"))
        return project.contents()

    first, second = build_all("addf"), build_all("subf")
    assert first.keys() == second.keys()
    assert all(first[f"{name}.{name}.c"] != second[f"{name}.{name}.c"] for name in "abc")


@pytest.mark.parametrize("name", ["a.mlir", "main.d", "out/a.manifest.json"])
def test_a_depfile_replaces_only_a_depfile_of_gpuspv(project, name):
    files = project.write(a=SAXPY)
    (project.folder / "main.d").write_text("main.o: \\\n  main.c\n")
    assert f"'{name}' is in the way" in project.compile(*files, "--depfile", name, status=1).stderr
    assert b"compiler.py" not in (project.folder / name).read_bytes()


def test_a_depfile_outlives_the_output_folder(project):
    project.compile(*project.write(a=SAXPY), "--depfile", "a.d")
    shutil.rmtree(project.out)
    project.compile(*project.write(b=SAXPY), "--depfile", "a.d")
    assert (project.folder / "a.d").read_text().startswith("out/b.manifest.json:")


def test_init_writes_through_no_link(tmp_path):
    (tmp_path / "main.c").symlink_to("elsewhere.c")
    assert "already has main.c" in gpuspv("init", tmp_path, status=1).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["main.c"]


def test_the_copy_of_another_compilers_binary_is_replaced_and_is_no_source(tmp_path):
    for value, target in [(1, "vulkan1.0"), (2, "vulkan1.0"), (2, "vulkan1.1")]:
        (tmp_path / "a.spv").write_bytes(foreign_binary(value, target))
        gpuspv("compile", *tmp_path.glob("*.spv"), "-o", tmp_path, "--emit", "mlir")
        made = {f"a.a.{target}.spv", "a.manifest.json", ".gpuspv-outputs"}
        assert {path.name for path in tmp_path.iterdir()} == {"a.spv", *made}
        assert (tmp_path / f"a.a.{target}.spv").read_bytes() == foreign_binary(value, target)
