"""The builders delete or replace only files that gpuspv wrote."""

import pytest

from gpuspv.scons.internals.signatures import LARGE_BYTES
from tests.glue import weights_program
from tests.scons.project import Project, module

LIBRARY = 'env.SpirvLibrary("demo", Glob("*.mlir"), runtime=False)\n'
ONE, TWO = "a.one.vulkan1.0.spv", "a.two.vulkan1.0.spv"
MINE = b"mine"


def put(project, names):
    project.write(dict.fromkeys(names, MINE.decode()))


def are_intact(project, names):
    return all((project / name).read_bytes() == MINE for name in names)


@pytest.mark.parametrize(
    "names",
    [
        [ONE, "include/demo.h", "include/gpuspv.h"],
        [".gpuspv/a.index"],
        ["a.manifest.json"],
        ["src/demo.a.c"],
        ["src/demo.a.o"],
    ],
)
def test_a_file_in_the_way_is_named_and_stays(project, names):
    names = [f"demo.gpuspv/{name}" for name in names]
    put(project.write({"SConstruct": LIBRARY, "a.mlir": module("one")}), names)
    project.build("-i")  # SCons takes the failed steps for done.
    errors = project.build("-k", status=2).stderr
    assert all(f"{name}' is in the way" in errors for name in names)
    project.build("-c")
    assert project.files() == {*names, "SConstruct", "a.mlir", ".sconsign.dblite"}
    assert are_intact(project, names)


def test_a_cache_replaces_none_of_them(versioned, tmp_path):
    sconstruct = f'CacheDir("{tmp_path / "cache"}")\n{LIBRARY}'
    files = {"SConstruct": sconstruct, "a.mlir": module("one")}
    versioned.write(files).build()
    other = Project(tmp_path / "other", versioned.variables).write(files)
    for name in (f"demo.gpuspv/{ONE}", "demo.gpuspv/src/demo.a.o"):
        put(other, [name])
        assert f"{name}' is in the way" in other.build(status=2).stderr
        assert are_intact(other, [name])
        (other / name).unlink()
    other.build()
    other.build("-c")
    assert other.files() == {*files, ".sconsign.dblite"}


def test_a_link_or_a_folder_is_never_replaced(project):
    project.write({"SConstruct": 'env.Spirv(Glob("*.mlir"))', "precious": "mine"})
    project.write({"a.mlir": module("one") + module("two"), "b.mlir": module("b")}).build()
    for name in (ONE, TWO, ".gpuspv/b.index"):
        (project / name).unlink()
    (project / ONE).symlink_to("precious")
    (project / TWO).symlink_to("nowhere")
    (project / ".gpuspv/b.index").mkdir()
    errors = project.build("-k", status=2).stderr
    assert (errors.count("it is a link"), errors.count("it is a folder")) == (2, 1)
    project.build("-c")
    assert (project / ONE).read_bytes() == MINE
    assert (project / TWO).is_symlink()
    assert not (project / "nowhere").exists()


@pytest.mark.parametrize("when", ["before it is an orphan", "after it was deleted"])
def test_a_file_where_an_orphan_was_stays(project, when):
    names = [f"demo.gpuspv/{name}" for name in (TWO, "b.manifest.json", "src/demo.b.o")]
    names += [TWO, "b.b.vulkan1.0.spv"]
    sources = {"a.mlir": module("one") + module("two"), "b.mlir": module("b")}
    project.write({"SConstruct": LIBRARY + 'env.Spirv(Glob("*.mlir"))', **sources}).build()
    project.write({"a.mlir": module("one")})
    (project / "b.mlir").unlink()
    if when == "after it was deleted":
        project.build()
    put(project, names)
    project.build()
    assert project.files("*b.[cis]*") - project.files("gpuspv*") == set()
    assert are_intact(project, names)
    assert f"{TWO}' is in the way" in project.write(sources).build("-k", status=2).stderr
    project.build("-c")
    assert are_intact(project, names)


def test_a_cleaned_place_is_the_users(project):
    project.write({"SConstruct": 'env.Spirv("a.mlir")', "a.mlir": module("one")}).build()
    project.build("-c")
    put(project, [ONE])
    project.build(status=2)
    assert are_intact(project, [ONE])


def test_another_builder_may_take_over_a_name_or_share_a_folder(project):
    extra = 'env.Command("demo.gpuspv/extra.txt", [], "printf mine > $TARGET")\n'
    project.write({"SConstruct": LIBRARY + extra, "a.mlir": module("one") + module("two")}).build()
    taken = extra.replace("extra.txt", TWO)
    project.write({"SConstruct": LIBRARY + taken, "a.mlir": module("one")}).build()
    assert are_intact(project, ["demo.gpuspv/extra.txt", f"demo.gpuspv/{TWO}"])


def test_outputs_are_known_without_sconss_records_and_after_an_added_action(project):
    sconstruct = LIBRARY.replace("False", 'False, templates="mine"')
    sconstruct += 'AddPostAction("demo.gpuspv/include/demo.h", "echo >> $TARGET")'
    files = {"SConstruct": sconstruct, "a.mlir": module("one"), "mine/source.c.j2": "int first;"}
    project.write(files).build()
    (project / ".sconsign.dblite").unlink()
    assert "demo.a.o" in project.write({"mine/source.c.j2": "int second;"}).build().remade
    (project / ".sconsign.dblite").unlink()
    project.build("-c")
    assert project.files() - {".sconsign.dblite"} == set(files)


def test_large_outputs_are_known_by_their_records_and_mended(project):
    sconstruct = 'env.SpirvLibrary("demo", "net.mlir", runtime=False)'
    text = weights_program.source(count=2 * LARGE_BYTES // 4)
    project.write({"SConstruct": sconstruct, "net.mlir": text}).build()
    large = [project / f"demo.gpuspv/src/demo.net.{suffix}" for suffix in ("c.weights", "o")]
    for path in large:
        made = path.read_bytes()
        assert len(made) > LARGE_BYTES
        path.write_bytes(
            made[:LARGE_BYTES] + bytes([made[LARGE_BYTES] ^ 1]) + made[LARGE_BYTES + 1 :]
        )
        assert path.name in project.build().remade
        assert path.read_bytes() == made
    (project / "demo.gpuspv/.gpuspv/.index").unlink()
    project.build("-c")
    assert not any(path.exists() for path in large)
