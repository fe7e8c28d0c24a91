"""What each kind of change remakes, and what it leaves alone."""

import json
import re
import shutil

import pytest

from tests.scons.project import Project, fake_program, module
from tests.support import tools
from tests.support.commands import gpuspv
from tests.targets.envs import env

FIRST = env("1.3", "Shader, Int64, Float64")
SECOND = env("1.0", "Kernel")
OUTER = env("1.4")
NAMED = env("1.5", "Shader, Int16")

# `demo` is built for the SConstruct's targets, and `envs.mlir` for its own.
FILES = {
    "SConstruct": f"""
env["GPUSPV_VALIDATE"] = True
targets = ["vulkan1.1", "vk={NAMED}"]
kernels = env.SpirvLibrary("demo", Glob("demo/*.mlir"), targets=targets,
                           templates="templates", runtime=False)
env.SharedLibrary("app", ["user.c", "other.c", kernels])
env.Spirv("envs.mlir")
""",
    "demo/a.mlir": module("one", 11) + module("two", 22),
    "demo/b.mlir": module("three", 33) + "func.func @host() -> i32 {\n"
    "  %answer = arith.constant 41 : i32\n  return %answer : i32\n}\n",
    "envs.mlir": f"module attributes {{spirv.target_env = {OUTER}}} {{"
    f"{module('listing', envs=[FIRST, SECOND])}{module('heir')}}}",
    "templates/source.c.j2": '{% extends "gpuspv/source.c.j2" %}',
    "user.c": '#include "demo.h"\nint user(void) { return 0; }\n',
    "other.c": "int other(void) { return 0; }\n",
}

GLUE_A = {"demo.a.c", "demo.a.o", "a.manifest.json", "libapp.so"}
GLUE_B = {"demo.b.c", "demo.b.o", "b.manifest.json", "libapp.so"}
MODULES = ["a.one", "a.two", "b.three"]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    # spirv-val runs once for each lowering, so a stand-in counts what was really compiled.
    spy = fake_program(tmp_path_factory.mktemp("bin"), "spirv-val", "echo >> .lowered")
    project = Project(tmp_path_factory.mktemp("original"), spy).write(FILES)
    project.build("-j2")
    assert lowerings(project) == 9
    return project


@pytest.fixture
def built(original, tmp_path):
    return original.copy(tmp_path / "project")


def lowerings(project):
    log = project / ".lowered"
    count = len(log.read_text()) if log.exists() else 0
    log.unlink(missing_ok=True)
    return count


def rebuild(project, *arguments, **options):
    """Build, and check that no more was compiled than was written."""
    build = project.build("--debug=explain", *arguments, **options)
    assert lowerings(project) == len(build.ending(".spv"))
    build.remade.discard(".lowered")
    return build


def artefacts(project, manifest):
    return json.loads((project / manifest).read_text())["artefacts"]


def test_nothing(built, without_compiler):
    build = rebuild(built, "-j2", variables=without_compiler)
    assert build.remade == set()
    assert "is up to date" in build.stdout


def test_comments_white_space_and_locations(built):
    built.edit("demo/a.mlir", "gpu.return", '// note\n\n\tgpu.return loc("x.py":1:2)')
    built.edit("demo/b.mlir", "gpu.module", "// Moves the host code too.\n  gpu.module")
    assert rebuild(built).remade == set()


def test_an_env_respelt(built):
    limits = "subgroup_size = 32, max_compute_workgroup_invocations = 128"
    respelt = env("1.3", "Float64, Matrix, Int64, Shader, Int64", "SPV_KHR_16bit_storage", limits)
    built.edit("envs.mlir", FIRST, "#alias")
    built.edit("envs.mlir", "module", f"#alias = {respelt}\nmodule")
    built.edit("SConstruct", NAMED, env("1.5", "Int16, Shader, Matrix", limits=limits))
    assert rebuild(built).remade == set()


def test_a_preset_respelt(built):
    built.edit("SConstruct", "vulkan1.1", "vulkan1.1+Int8+Int64Atomics")
    built.build()
    lowerings(built)
    respelt = "vulkan1.1+Int64Atomics+Shader+Int8+Int64+Int8"
    built.edit("SConstruct", "vulkan1.1+Int8+Int64Atomics", respelt)
    assert rebuild(built).remade == {"a.manifest.json", "b.manifest.json"}
    assert artefacts(built, "demo.gpuspv/a.manifest.json")[0]["target"] == respelt
    (built / "demo.gpuspv/src/demo.a.c").unlink()
    assert rebuild(built).remade == {"demo.a.c"}


CHANGES = {
    "version": lambda env: re.sub(r"v1\.\d", "v1.6", env),
    "capability": lambda env: env.replace("Shader", "Shader, Int8"),
    "extension": lambda env: env.replace("[]", "[SPV_KHR_non_semantic_info]"),
    "limit": lambda env: env.replace("limits<>", "limits<subgroup_size = 8>"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_one_env_changed_in_the_source_and_one_in_the_sconstruct(built, change):
    old, kept, heir = (record["file"] for record in artefacts(built, "envs.manifest.json"))
    built.edit("envs.mlir", FIRST, CHANGES[change](FIRST))
    built.edit("SConstruct", NAMED, CHANGES[change](NAMED))
    build = rebuild(built)
    new, *rest = (record["file"] for record in artefacts(built, "envs.manifest.json"))
    assert build.ending(".spv") == {new, *(f"{name}.vk.spv" for name in MODULES)}
    assert rest == [kept, heir]
    assert build.deleted == {old} - {new}
    assert "a.one.vk.spv' because target env vk changed\n" in build.stdout
    assert not {"demo.h", "user.os"} & build.remade


def test_an_env_on_an_enclosing_module(built):
    built.edit("envs.mlir", OUTER, env("1.5"))
    build = rebuild(built)
    heir = artefacts(built, "envs.manifest.json")[-1]
    assert heir["module"] == "heir"
    assert build.remade == {heir["file"], "envs.manifest.json"}


def test_a_target_added_reordered_and_removed(built):
    added = {f"{name}.opencl1.2.spv" for name in MODULES}
    built.edit("SConstruct", "targets = [", 'targets = ["opencl1.2", ')
    assert rebuild(built).remade == added | GLUE_A | GLUE_B

    built.edit("SConstruct", "targets=targets", "targets=targets[::-1]")
    assert rebuild(built).remade == GLUE_A | GLUE_B
    order = [record["target"] for record in artefacts(built, "demo.gpuspv/b.manifest.json")]
    assert order == ["vk", "vulkan1.1", "opencl1.2"]

    built.edit("SConstruct", '"opencl1.2", ', "")
    build = rebuild(built, "libapp.so")
    assert (build.remade, build.deleted) == (GLUE_A | GLUE_B, added)


@pytest.mark.parametrize("option", ["-j1", "-j2", "--implicit-cache"])
def test_a_body(built, option):
    built.edit("demo/a.mlir", "constant 22", "constant 23")
    build = rebuild(built, option)
    assert build.remade == {"a.two.vulkan1.1.spv", "a.two.vk.spv"} | GLUE_A
    assert "a.two.vk.spv' because module @two changed\n" in build.stdout


def test_a_signature(built):
    built.edit("demo/a.mlir", "memref<4xi32>)", "memref<4xi32>, %more: f32)")
    own = {"a.one.vulkan1.1.spv", "a.one.vk.spv"}
    assert rebuild(built).remade == own | GLUE_A | {"demo.h", "user.os"}


def test_host_code(built):
    built.edit("demo/b.mlir", "constant 41", "constant 42")
    assert rebuild(built).remade == GLUE_B - {"b.manifest.json"}


def test_a_module_renamed_a_module_deleted_and_sources_removed(built):
    built.write({"demo/a.mlir": module("renamed", 11)})
    (built / "demo/b.mlir").unlink()
    (built / "envs.mlir").rename(built / "moved.mlir")
    built.edit("SConstruct", "envs.mlir", "moved.mlir")
    rebuild(built)
    stems = {name.removeprefix("demo.gpuspv/").rsplit(".v")[0] for name in built.files("*.v*.spv")}
    assert stems == {"a.renamed", "moved.listing", "moved.heir"}
    assert built.files("envs.*") == built.files("*b.*") - built.files("gpuspv*") == set()
    program = (built / "libapp.so").read_bytes()
    assert b"demo_renamed_fill" in program
    assert not any(f"demo_{name}_".encode() in program for name in ("one", "two", "three"))


def test_a_source_left_out_of_a_folder_that_is_still_in_use(project):
    sconstruct = 'env.Spirv("out", ["a.mlir", "b.mlir"]); env.Spirv("other", "b.mlir")'
    project.write({"SConstruct": sconstruct, "a.mlir": module("a"), "b.mlir": module("b")}).build()
    project.write({"SConstruct": 'env.Spirv("out", "a.mlir")'}).build()
    assert project.files("*.spv") == {"out/a.a.vulkan1.0.spv", "other/b.b.vulkan1.0.spv"}


def test_only_a_deleted_source_loses_the_outputs_in_a_folder_that_no_call_names(project):
    sconstruct = (
        'VariantDir("debug", "b", duplicate=False)\nenv.Spirv(["a/k.mlir", "debug/k.mlir"])'
    )
    project.write({"SConstruct": sconstruct, "a/k.mlir": module("a"), "b/k.mlir": module("b")})
    project.build()
    (project / "a/k.mlir").unlink()
    project.write({"SConstruct": 'env.Spirv([]); Clean(".", Dir("debug"))'}).build()
    assert project.files("*.spv") == {"debug/k.b.vulkan1.0.spv"}


def test_a_build_option(built):
    built.edit("SConstruct", "runtime=False", "runtime=False, strip_names=True")
    build = rebuild(built)
    own = {f"{name}.{target}.spv" for name in MODULES for target in ("vulkan1.1", "vk")}
    assert build.ending(".spv") == own
    assert "because a build option changed\n" in build.stdout
    assert "user.os" not in build.remade


def test_a_template_of_the_user(built):
    built.append("templates/source.c.j2", "{% block extra %}/* mine */{% endblock %}")
    build = rebuild(built)
    assert build.ending(".spv", ".o", ".os") == {"demo.a.o", "demo.b.o"}
    assert "/* mine */" in (built / "demo.gpuspv/src/demo.a.c").read_text()


def test_gpuspv_itself(built, tmp_path):
    checkout = Project(tmp_path / "checkout")
    for folder in ("gpuspv", "templates", "site_scons"):
        shutil.copytree(tools.ROOT / folder, checkout / folder)
    built.site = f"--site-dir={checkout / 'site_scons'}"
    checkout.append("gpuspv/cli/__init__.py", "# No output depends on this.\n")
    assert rebuild(built).remade == set()

    checkout.edit("templates/header.h.j2", "#ifndef", "/* built in */\n#ifndef")
    assert rebuild(built).ending(".spv", ".h", ".os") == {"demo.h", "user.os"}

    checkout.append("gpuspv/runtime/core/gpuspv_glue.h", "/* changed */\n")
    assert rebuild(built).ending(".spv", ".o", ".os") == {"demo.a.o", "demo.b.o"}

    checkout.append("gpuspv/lowering/__init__.py", "# changed\n")
    assert len(rebuild(built).ending(".spv")) == 9


def test_the_version_of_xdsl(built, tmp_path):
    Project(tmp_path / "newer").write({"xdsl-99.dist-info/METADATA": "Name: xdsl\nVersion: 99\n"})
    build = rebuild(built, variables={"PYTHONPATH": str(tmp_path / "newer")})
    assert len(build.ending(".spv")) == 9
    assert "because xDSL changed\n" in build.stdout


def test_an_artefact_deleted_or_damaged_by_hand(built):
    before = built.contents()
    (built / "demo.gpuspv/a.one.vk.spv").unlink()
    (built / "demo.gpuspv/b.three.vk.spv").write_bytes(b"short")
    assert rebuild(built).remade == {"a.one.vk.spv", "b.three.vk.spv"}
    assert built.contents() == before


def test_a_manifest_deleted_and_an_index_damaged(built):
    before = built.contents()
    (built / "demo.gpuspv/a.manifest.json").unlink()
    (built / "demo.gpuspv/.gpuspv/b.index").write_text("[1")
    assert built.build().remade == {"a.manifest.json", ".lowered"}
    assert lowerings(built) == 4
    assert built.contents() == before


def test_one_artefact_on_the_command_line_is_brought_up_to_date(built):
    built.edit("demo/a.mlir", "constant 22", "constant 23")
    assert built.build("demo.gpuspv/a.two.vk.spv").ending(".spv", ".o") == {"a.two.vk.spv"}
    assert built.build().ending(".spv", ".o") == {"a.two.vulkan1.1.spv", "demo.a.o"}


def test_a_dry_run_lists_the_artefacts_and_changes_nothing(built):
    built.edit("demo/a.mlir", "@two", "@new")
    build = built.build("-n")
    assert (build.remade - {".lowered"}, build.deleted) == (set(), set())
    assert [line for line in build.stdout.splitlines() if line.endswith(".spv")] == [
        "Compiling demo.gpuspv/a.new.vulkan1.1.spv",
        "Compiling demo.gpuspv/a.new.vk.spv",
    ]
    assert built.build("-q", status=1).deleted == set()


def test_cleaning_leaves_only_the_sources(built, without_compiler):
    built.edit("SConstruct", '"vulkan1.1", ', "")
    built.edit("demo/a.mlir", "gpu.return", "broken")
    built.build("-c", variables=without_compiler)
    assert built.files() == {*FILES, ".sconsign.dblite"}


def test_a_template_with_a_dot_or_behind_a_link(project):
    sconstruct = 'env.SpirvLibrary("demo", "a.mlir", templates="mine", runtime=False)'
    parts = [".part.j2", ".hidden/part.j2", "linked/part.j2"]
    header = "".join(f'{{% include "{part}" %}}' for part in parts)
    project.write({"SConstruct": sconstruct, "a.mlir": module("one"), "mine/header.h.j2": header})
    for name, place in [("linked", "../elsewhere"), ("circle", "."), (".#editor", "nowhere")]:
        (project / "mine" / name).symlink_to(place)
    (project / "elsewhere").mkdir()
    project.write({f"mine/{part}": "0" for part in parts}).build("demo.gpuspv/include")
    for part, text in zip(parts, ["100", "110", "111"], strict=True):
        project.write({f"mine/{part}": "1"}).build("demo.gpuspv/include")
        assert (project / "demo.gpuspv/include/demo.h").read_text() == text


def test_the_device_behind_native(project):
    def build_for(api):
        variables = tools.environment(api) | {"GPUSPV_CACHE_DIR": str(tools.ROOT / ".cache/runner")}
        build = project.build("--debug=explain", variables=variables)
        command = ["compile", "a.mlir", "--target", "native", "-o", "cli"]
        gpuspv(*command, cwd=project.root, env=variables)
        assert artefacts(project, "a.manifest.json") == artefacts(project, "cli/a.manifest.json")
        assert artefacts(project, "a.manifest.json")[0]["api"] == api
        return build

    project.write({"SConstruct": 'env.Spirv("a.mlir", targets="native")', "a.mlir": module("one")})
    assert build_for("vulkan").ending(".spv") == {"a.one.native.spv"}
    assert build_for("vulkan").remade == set()
    assert "because target env native changed" in build_for("opencl").stdout


@pytest.mark.parametrize("jobs", ["-j1", "-j2"])
def test_what_waits_for_unchanged_outputs_still_runs(versioned, jobs):
    sconstruct = """
a, b, c = env.Spirv(["a.mlir", "b.mlir", "c.mlir"])
def step(name, needs):
    return AlwaysBuild(env.Command(name, needs, Touch("$TARGET")))
Alias("all", [step("after_a", a), step("after_b", b), step("after_all", [a, b, c, "c.mlir"])])
"""
    versioned.write({"SConstruct": sconstruct} | {f"{n}.mlir": module(n) for n in "abc"})
    versioned.build(jobs, "all")
    assert versioned.build(jobs, "all").remade == {"after_a", "after_b", "after_all"}
    assert (
        versioned.build(jobs, "a.manifest.json", "c.manifest.json").stdout.count("up to date") == 2
    )
