"""Templates, imports and groups of targets: what each edit remakes."""

import json

import pytest

from tests.scons.project import Project, foreign_binary, importing, library_function, module
from tests.support.commands import gpuspv

TEMPLATE = module("one", '{% include "parts/" ~ PART %}') + module("two", "{{ TWO }}")
ONE, TWO = "a.one.vulkan1.0.spv", "a.two.vulkan1.0.spv"
CALL = 'env.Spirv("a.mlir.j2", defines={"PART": "first.j2", "TWO": 2})\n'


def test_a_template_follows_its_includes_and_defines(project, without_compiler):
    files = {"a.mlir.j2": TEMPLATE, "parts/first.j2": '{% include "deep.j2" %}'}
    files |= {
        "parts/deep.j2": '{% include "optional.j2" ignore missing %}1',
        "parts/second.j2": "5",
    }
    assert project.write({"SConstruct": CALL, **files}).build().ending(".spv") == {ONE, TWO}
    assert project.build(variables=without_compiler).stdout.endswith("is up to date.\n")

    project.append("parts/deep.j2", "0")
    build = project.build("--debug=explain")
    assert build.ending(".spv") == {ONE}
    assert "include `parts/deep.j2' changed" in build.stdout
    assert project.write({"parts/optional.j2": "3"}).build().ending(".spv") == {ONE}
    project.write({"parts/second.j2": "6"}).build(variables=without_compiler)

    project.edit("SConstruct", '"TWO": 2', '"TWO": 3')
    assert project.build().ending(".spv") == {TWO}
    project.edit("SConstruct", "first", "second")
    assert project.build().ending(".spv") == {ONE}
    gpuspv("compile", "a.mlir.j2", "-DPART=second.j2", "-DTWO=3", "-o", "cli", cwd=project.root)
    for name in (ONE, TWO, "a.manifest.json"):
        assert (project / name).read_bytes() == (project / "cli" / name).read_bytes()

    (project / "parts/second.j2").unlink()
    assert project.build(status=2).stderr.startswith("a.mlir.j2:6:")
    assert not (project / ONE).exists()
    project.build("-c", variables=without_compiler)


@pytest.mark.parametrize("duplicate", [0, 1])
def test_generated_includes_and_imports_in_a_variant_folder(versioned, duplicate):
    sconscript = """
Import("env")
env["GPUSPV_DEFINES"] = {"PART": "first.j2", "TWO": 2}
env.Spirv("a.mlir.j2", imports=["shared.mlir", "made.mlir.j2"])
for made in ["parts/first.j2", "parts/last.j2", "made.mlir.j2"]:
    env.Command(made, made + ".in", Copy("$TARGET", "$SOURCE"))
"""
    files = {
        "SConstruct": f'SConscript("src/SConscript", "env", variant_dir="out", '
        f"duplicate={duplicate})",
        "src/SConscript": sconscript,
        "src/a.mlir.j2": TEMPLATE + importing("three", "f") + importing("four", "g"),
        "src/parts/first.j2.in": '{% include "plain.j2" %}',
        "src/parts/plain.j2": '{% include "last.j2" %}',
        "src/parts/last.j2.in": "1",
        "src/shared.mlir": library_function("f", 1),
        "src/made.mlir.j2.in": library_function("g", "{{ TWO }}"),
    }
    assert versioned.write(files).build("-n").remade == set()

    def remade():
        names = versioned.build("-j2", "out/a.manifest.json").ending(".spv")
        return {name.split(".")[1] for name in names}

    assert remade() == {"one", "two", "three", "four"}
    for name, old, new, module_name in [
        ("parts/last.j2.in", "1", "2", "one"),
        ("parts/plain.j2", "%}", "%}0", "one"),
        ("shared.mlir", "constant 1", "constant 2", "three"),
        ("made.mlir.j2.in", "TWO", "TWO + 1", "four"),
    ]:
        versioned.edit(f"src/{name}", old, new)
        assert remade() == {module_name}


def test_an_import_remakes_only_the_modules_that_reach_it(project):
    sconstruct = """
env["GPUSPV_IMPORTS"] = "shared.mlir"
env.SharedLibrary("app", env.SpirvLibrary("demo", ["a.mlir", "b.mlir"], runtime=False))
"""
    shared = library_function("f", 11) + library_function("g", 22)
    files = {"a.mlir": importing("one", "f") + module("two"), "b.mlir": importing("three", "g")}
    project.write({"SConstruct": sconstruct, "shared.mlir": shared, **files}).build()
    project.edit("shared.mlir", "11", "12")
    assert project.build().ending(".spv", ".o", ".h") == {ONE, "demo.a.o"}
    (project / "shared.mlir").unlink()
    assert "the import `shared.mlir' does not exist" in project.build(status=2).stderr


def test_a_cache_serves_a_template(project, tmp_path):
    files = {"SConstruct": f'CacheDir("{tmp_path / "cache"}")\n{CALL}', "a.mlir.j2": TEMPLATE}
    project.write(files | {"parts/first.j2": "1"}).build()
    other = Project(tmp_path / "other").write(files | {"parts/first.j2": "2"})
    stdout = other.build().stdout
    assert f"Compiling {ONE}" in stdout
    assert f"Retrieved `{TWO}'" in stdout


def test_a_member_of_portable_is_left_out_where_it_lacks_a_capability(project, without_compiler):
    def variants():
        records = json.loads((project / "a.manifest.json").read_text())["artefacts"]
        assert {record["file"] for record in records} == project.files("*.spv")
        return [record["variant"] for record in records]

    sconstruct = 'env.Spirv("a.mlir", targets=ARGUMENTS.get("targets", "portable"))'
    project.write({"SConstruct": sconstruct, "a.mlir": module("one")}).build()
    assert variants() == ["portable-vulkan", "vulkan1.0", "portable-opencl"]
    project.write({"a.mlir": module("one", "1.0", type="f64")}).build()
    assert variants() == ["portable-vulkan", "portable-opencl"]
    assert project.build(variables=without_compiler).remade == set()
    assert "+Float64" in project.build("targets=portable,vulkan1.0", status=2).stderr
    project.build()
    assert variants() == ["portable-vulkan", "portable-opencl"]


def test_a_generated_binary_joins_a_library_with_its_own_target(project, without_compiler):
    sconstruct = """
made = env.Command("made.spv", "made.in", Copy("$TARGET", "$SOURCE"))
kernels = env.SpirvLibrary("demo", [made, "a.mlir"], targets="opencl1.2", runtime=False)
env.SharedLibrary("app", kernels)
env.Spirv(Glob("*.spv"))
"""
    project.write({"SConstruct": sconstruct, "a.mlir": module("one")})
    for target in ("vulkan1.0", "vulkan1.1"):
        project.write({"made.in": foreign_binary(1, target)}).build()
        names = [f"made.made.{target}.spv", f"demo.gpuspv/made.made.{target}.spv"]
        assert project.files("made.*.spv") == set(names)
        assert (project / names[1]).read_bytes() == foreign_binary(1, target)
    assert b"demo_made_fill" in (project / "libapp.so").read_bytes()
    assert project.build(variables=without_compiler).remade == set()
    assert "made.spv" in project.write({"made.in": "junk"}).build("-k", status=2).stderr
    assert project.files("made.*.spv") == set()
