"""Where sources may lie, and where outputs go."""

import json
import os

import pytest

from tests.scons.project import Project, module
from tests.support.commands import gpuspv

USER_C = '#include "demo.h"\nvoid *used(void) { return (void *)demo_one_fill; }\n'
LIBRARY = """
kernels = env.SpirvLibrary("demo", Glob("*.mlir"), runtime=False)
env.SharedLibrary("app", ["code/user.c", kernels])
"""


def test_spirv_needs_no_c_compiler_and_agrees_with_the_command_line(project):
    project.write({"a.mlir": module("one") + module("two")})
    (project / "SConstruct").write_text(
        'env = Environment(tools=["gpuspv"])\n'
        'env.Spirv(Glob("*.mlir"), targets=["vulkan1.1", "opencl2.2"])\n'
    )
    project.site = "--no-site-dir"
    made = project.build().remade
    gpuspv(
        "compile",
        "a.mlir",
        "--target=vulkan1.1",
        "--target=opencl2.2",
        "-o",
        "cli",
        cwd=project.root,
    )
    assert len(made) == 5
    assert all(
        (project / name).read_bytes() == (project / "cli" / name).read_bytes() for name in made
    )


def test_generated_sources(versioned):
    versioned.write(
        {
            "SConstruct": 'env.Command("a.mlir", "a.in", Copy("$TARGET", "$SOURCE"))' + LIBRARY,
            "a.in": module("one"),
            "code/user.c": USER_C,
        }
    )
    assert versioned.build("-n").remade == set()
    assert versioned.build("-j2", "libapp.so").ending(".spv") == {"a.one.vulkan1.0.spv"}
    versioned.append("a.in", module("two"))
    assert versioned.build("-j2", "libapp.so").ending(".spv") == {"a.two.vulkan1.0.spv"}
    assert b"demo_two_fill" in (versioned / "libapp.so").read_bytes()


def test_generated_templates(project):
    sconstruct = """
env.Command("made/header.h.j2", "header.in", Copy("$TARGET", "$SOURCE"))
env.SpirvLibrary("demo", "a.mlir", templates="made", runtime=False)
"""
    project.write({"SConstruct": sconstruct, "a.mlir": module("one")})
    for word in ("first", "second"):
        project.write({"header.in": word + " {{ library }}"}).build("demo.gpuspv/include")
        assert (project / "demo.gpuspv/include/demo.h").read_text() == f"{word} demo"


def test_sources_with_one_stem(project):
    sconstruct = """
sources = ["x/k.mlir", "y/k.mlir", "y/other.mlir"]
env.Spirv(sources)
env.Spirv("out", sources)
env.SharedLibrary("app", env.SpirvLibrary("demo", sources, runtime=False))
"""
    files = {"x/k.mlir": module("one"), "y/k.mlir": module("two"), "y/other.mlir": module("three")}
    project.write({"SConstruct": sconstruct, **files}).build()
    flat = ["x/k", "y/k", "other"]
    stems = ["x/k", "y/k", "y/other", *(f"{f}/{s}" for f in ("out", "demo.gpuspv") for s in flat)]
    assert project.files("*.json") == {f"{stem}.manifest.json" for stem in stems}


@pytest.mark.parametrize("duplicate", [0, 1])
def test_variant_folders(versioned, duplicate):
    sconstruct = f"""
for name, target in [("vk", "vulkan1.1"), ("cl", "opencl2.2")]:
    exports = {{"env": env.Clone(GPUSPV_TARGETS=[target], GPUSPV_TEMPLATES=["templates"])}}
    SConscript("src/SConscript", exports, variant_dir=f"build/{{name}}", duplicate={duplicate})
"""
    files = {
        "src/SConscript": 'Import("env")\nenv.Spirv("#shared.mlir")' + LIBRARY,
        "src/a.mlir": module("one"),
        "src/code/user.c": USER_C,
        "src/templates/unused.j2": "",
        "shared.mlir": module("shared"),
        "SConstruct": sconstruct,
    }
    versioned.write(files).build("-j2")
    assert {name for name in versioned.files() if "build/" not in name} == {
        *files,
        ".sconsign.dblite",
    }
    assert versioned.files("*.vulkan1.1.spv") == {
        "build/vk/demo.gpuspv/a.one.vulkan1.1.spv",
        "build/vk/shared.shared.vulkan1.1.spv",
    }
    (versioned / "src/a.mlir").unlink()  # as editors do, which breaks a hard link
    versioned.write({"src/a.mlir": module("one", 2)})
    remade = versioned.build().ending(".spv", ".h", ".os", ".so")
    assert remade == {"a.one.vulkan1.1.spv", "a.one.opencl2.2.spv", "libapp.so"}
    versioned.append("src/a.mlir", "}")
    assert versioned.build(status=2).stderr.startswith("src/a.mlir:")


def test_glob_finds_the_copy_of_a_deleted_source_in_a_variant_folder(versioned):
    sconscript = """
Import("env")
env.Spirv([*Glob("*.mlir"), File("made.mlir")])
env.Command("made.mlir", "#seed.txt", Copy("$TARGET", "$SOURCE"))
"""
    files = {
        "SConstruct": 'SConscript("src/SConscript", "env", variant_dir="build", duplicate=True)',
        "src/SConscript": sconscript,
        "src/gone.mlir": module("k"),
        "seed.txt": module("k"),
    }
    versioned.write(files).build()
    (versioned / "src/gone.mlir").unlink()
    assert versioned.build().ending(".spv") == set()
    assert versioned.files("*.spv") == {"build/made.k.vulkan1.0.spv"}


def test_libraries_of_one_name_in_one_environment(project):
    sconstruct = """
env["CPPPATH"] = "first:second"
for name in ["a", "b"]:
    kernels = env.SpirvLibrary(f"{name}/demo", f"{name}/k.mlir", runtime=False)
    env.StaticLibrary(f"{name}/app", [f"{name}/user.c", kernels])
"""
    project.write({"SConstruct": sconstruct, "second/own.h": ""})
    for name in "ab":
        user = f'#include "own.h"\n#include "demo.h"\nvoid *used = (void *)demo_{name}_fill;\n'
        project.write({f"{name}/k.mlir": module(name), f"{name}/user.c": user})
    assert project.build().ending(".a") == {"libapp.a"}


def test_a_repository(versioned, tmp_path):
    files = {
        "a.mlir": module("one") + module("two"),
        "code/user.c": USER_C,
        "SConstruct": LIBRARY + 'Glob("demo.gpuspv/*.json")',
    }
    repository = Project(tmp_path / "repository", versioned.variables).write(files)
    repository.build()
    before = repository.contents()
    option = f"--repository={repository.root}"
    assert versioned.build(option).remade == set()

    versioned.write({"a.mlir": module("one") + module("two", 2), "code/user.c": USER_C + "\n"})
    build = versioned.build(option)
    assert build.ending(".spv", ".h", ".os", ".so") == {
        "a.two.vulkan1.0.spv",
        "user.os",
        "libapp.so",
    }
    assert repository.contents() == before
    clean = Project(tmp_path / "clean").write(
        files | {"a.mlir": (versioned / "a.mlir").read_text()}
    )
    clean.build()
    assert (versioned / "libapp.so").read_bytes() == (clean / "libapp.so").read_bytes()


def test_odd_characters_in_paths(tmp_path):
    project = Project(tmp_path / "my é $HOME #1")
    names = ["a b", "é", "$x", "x#y", "#z", "q'\"; r"]
    sources = {f"sub é $y #2/{name}.mlir": module(f"m{n}") for n, name in enumerate(names)}
    project.write(
        {
            "SConstruct": 'SConscript(Dir(".").File("sub é $y #2/SConscript"), exports="env")',
            "sub é $y #2/SConscript": f"""
Import("env")
sources = [Dir(".").File(f"./{{name}}.mlir") for name in {names}] + [File("one.mlir")]
env.Spirv(sources)
env.SharedLibrary("#app", ["#user.c", env.SpirvLibrary("demo", sources, runtime=False)])
""",
            "sub é $y #2/one.mlir": module("one"),
            "user.c": USER_C,
            **sources,
        }
    )
    assert len(project.build("-j2").ending(".spv")) == 7
    manifest = json.loads((project / "sub é $y #2/$x.manifest.json").read_text())
    assert manifest["artefacts"][0]["file"] == "$x.m2.vulkan1.0.spv"
    assert project.build().remade == set()


def test_a_source_outside_the_project_is_not_written_beside(project, tmp_path):
    outside = Project(tmp_path / "outside").write({"a.mlir": module("one")})
    project.write({"SConstruct": f"env.Spirv({os.fspath(outside / 'a.mlir')!r})"}).build()
    assert outside.files() == {"a.mlir"}
    assert project.files("*.spv") == {"a.one.vulkan1.0.spv"}


def test_files_of_the_user_that_look_like_artefacts_are_left_alone(project):
    sconstruct = 'env.Spirv("a.mlir")\nenv.Install("out", Glob("*.comp.spv"))'
    project.write({"SConstruct": sconstruct, "a.mlir": module("one"), "a.blur.comp.spv": "mine"})
    project.build()
    assert (project / "out/a.blur.comp.spv").read_text() == "mine"
    project.build("-c")
    assert project.files("*.spv") == {"a.blur.comp.spv"}
