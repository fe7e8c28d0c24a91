"""The tool under SCons' own features and options."""

import os
import shutil
import subprocess

import pytest

from tests.scons.project import Project, fake_program, module
from tests.support import tools
from tests.support.commands import gpuspv
from tests.support.spirv import disassemble

ONE = "a.one.vulkan1.0.spv"
TWO = "a.two.vulkan1.0.spv"
LIBRARY = 'env.SharedLibrary("app", env.SpirvLibrary("demo", "a.mlir", runtime=False))\n'


def test_one_artefact_is_installed_or_named_before_any_build(versioned):
    sconstruct = f'env.Install("dist", "{ONE}")\nenv.Spirv("a.mlir")'
    versioned.write({"SConstruct": sconstruct, "a.mlir": module("one") + module("two")})
    versioned.build("dist")
    assert versioned.files("*.spv") == {ONE, f"dist/{ONE}"}
    assert versioned.build(TWO).remade == {TWO}
    versioned.edit("a.mlir", "constant 1", "constant 2")
    assert versioned.build("dist").remade == {ONE}
    assert (versioned / "dist" / ONE).read_bytes() == (versioned / ONE).read_bytes()
    assert f"only {ONE}, {TWO}" in versioned.build("a.typo.vulkan1.0.spv", status=2).stderr


def test_what_spirv_returns_stands_for_its_artefacts(versioned):
    sconstruct = """
kernels = env.Spirv("a.mlir")
env.Install("dist", kernels)
env.Command("pack", kernels, "cat a.*.spv > $TARGET")
"""
    versioned.write({"SConstruct": sconstruct, "a.mlir": module("one")}).build("dist", "pack")
    versioned.write({"a.mlir": module("one", 2)}).build("dist", "pack")
    assert (versioned / "pack").read_bytes() == (versioned / ONE).read_bytes()
    assert (versioned / "dist" / ONE).read_bytes() == (versioned / ONE).read_bytes()
    assert versioned.build().remade == set()
    versioned.build("-c")
    assert versioned.files("a.*") == {"a.mlir"}


def test_an_artefact_that_a_scanner_finds_is_fresh_with_the_implicit_cache(project):
    sconstruct = f"""
scanner = Scanner(lambda node, env, path: [env.File("{ONE}")] if os.path.exists("{ONE}") else [])
env.Command("A", "a.txt", "cat {ONE} > $TARGET", source_scanner=scanner)
env.Spirv("a.mlir")
"""
    project.write({"SConstruct": "import os" + sconstruct, "a.mlir": module("one"), "a.txt": ""})
    project.build("a.manifest.json")
    project.build("--implicit-cache", "A")
    project.write({"a.mlir": module("one", 2)})
    assert project.build("--implicit-cache", "A").remade == {ONE, "A"}


def test_interactive(versioned):
    versioned.write({"SConstruct": LIBRARY, "a.mlir": module("one")})
    versioned.write({"second": module("one", 2) + module("two"), "third": module("two")})
    commands = [
        "build",
        "shell cp second a.mlir",
        "build libapp.so",
        "shell cp broken a.mlir",
        "build",
        "shell cp third a.mlir",
        "build -j2",
        "build",
    ]
    versioned.write({"broken": "}"})
    with versioned.start("--interactive", stdin=subprocess.PIPE) as process:
        stdout, stderr = process.communicate("\n".join([*commands, "exit\n"]), timeout=300)
    compiled = [line.rpartition("/")[2] for line in stdout.splitlines() if line.endswith(".spv")]
    assert compiled == [ONE, ONE, TWO, TWO]
    assert stderr.startswith("a.mlir:1:1: error:")
    assert stdout.count("is up to date") == 1
    assert b"demo_one_fill" not in (versioned / "libapp.so").read_bytes()
    assert versioned.build().remade == set()


def test_the_content_timestamp_decider_sees_edits_within_one_second(versioned):
    sconstruct = 'env.Decider("content-timestamp")\n' + LIBRARY
    versioned.write({"SConstruct": sconstruct, "a.mlir": module("one")}).build()
    stamp = (versioned / "a.mlir").stat().st_mtime
    versioned.write({"a.mlir": module("one", 2)})
    os.utime(versioned / "a.mlir", (stamp, stamp))
    assert versioned.build().ending(".spv", ".so") == {ONE, "libapp.so"}
    (versioned / "a.mlir").touch()
    assert versioned.build().remade == set()


def test_a_cache_serves_another_checkout(versioned, tmp_path, without_compiler):
    files = {
        "SConstruct": f'CacheDir("{tmp_path / "cache"}")\nenv["GPUSPV_SOURCE_LINES"] = 1\n'
        + LIBRARY,
        "a.mlir": module("one") + module("two"),
    }
    versioned.write(files).build()
    paths = [without_compiler["PYTHONPATH"], *versioned.variables.values()]
    other = Project(tmp_path / "other place", versioned.variables).write(files)
    lines = other.build("-j2", variables={"PYTHONPATH": os.pathsep.join(paths)}).stdout.splitlines()
    assert all(line.startswith("Retrieved") for line in lines)
    assert other.contents() == versioned.contents()

    other.edit("a.mlir", "constant 1", "constant 2")
    (other / "demo.gpuspv" / TWO).unlink()
    stdout = other.build().stdout
    assert f"Retrieved `demo.gpuspv/{TWO}'" in stdout
    assert f"Compiling demo.gpuspv/{ONE}" in stdout


def test_variables_keywords_and_messages(project):
    sconstruct = """
env["GPUSPV_TARGETS"] = ARGUMENTS["targets"]
env.Spirv("plain", "a.mlir")
env.Spirv(target="bare", source="a.mlir", targets="opencl$V", V="1.2", strip_names=True,
          GPUSPVCOMSTR="SPV $SOURCE -> $TARGET")
"""
    project.write({"SConstruct": sconstruct, "a.mlir": module("one")})
    assert project.build("targets=vulkan1.1,vulkan1.2").stdout.splitlines() == [
        "Reading a.mlir",
        "SPV a.mlir -> bare/a.one.opencl1.2.spv",
        "Generating bare/a.manifest.json",
        "Reading a.mlir",
        "Compiling plain/a.one.vulkan1.1.spv",
        "Compiling plain/a.one.vulkan1.2.spv",
        "Generating plain/a.manifest.json",
    ]
    assert "OpName" in disassemble((project / "plain/a.one.vulkan1.1.spv").read_bytes())
    assert "OpName" not in disassemble((project / "bare/a.one.opencl1.2.spv").read_bytes())


def test_validation_covers_what_was_built_without_it(project, tmp_path):
    sconstruct = 'env.Spirv("a.mlir", validate=ARGUMENTS.get("validate", "no"))'
    project.write({"SConstruct": sconstruct, "a.mlir": module("one")}).build()
    strict = fake_program(tmp_path / "bin", "spirv-val", "echo refused >&2; exit 1")
    assert "refused" in project.build("validate=1", variables=strict, status=2).stderr
    assert project.files("*.spv") == set()
    assert ONE in project.build("validate=1").remade


def test_spirv_tools_are_found_on_the_environments_path(project):
    sconstruct = f"""
env.AppendENVPath("PATH", "{tools.VULKAN / "bin"}")
env.Spirv("a.mlir", optimize=True, validate=True)
"""
    project.write({"SConstruct": sconstruct, "a.mlir": module("one")})
    assert ONE in project.build(variables={"PATH": ""}).remade


@pytest.mark.parametrize("call", ['AlwaysBuild("%s")', 'Depends("%s", Value(os.getpid()))'])
def test_an_artefact_takes_further_reasons_to_rebuild(project, call):
    sconstruct = f'import os\nenv.Spirv("a.mlir")\n{call % ONE}'
    project.write({"SConstruct": sconstruct, "a.mlir": module("one") + module("two")}).build()
    assert project.build().ending(".spv") == {ONE}


def test_a_header_that_is_always_built_is_current(project):
    sconstruct = 'AlwaysBuild(env.SpirvLibrary("demo", "a.mlir", runtime=False).headers[0])'
    header = "demo.gpuspv/include/demo.h"
    for name in ("one", "two"):
        project.write({"SConstruct": sconstruct, "a.mlir": module(name)}).build(header)
        assert f"demo_{name}_fill" in (project / header).read_text()


def test_a_copy_of_site_scons_uses_the_installed_tool(project):
    shutil.copytree(tools.ROOT / "site_scons", project / "site_scons")
    project.site = "--site-dir=site_scons"
    project.write({"SConstruct": 'env.Spirv("a.mlir")', "a.mlir": module("one")})
    assert project.build().ending(".spv") == {"a.one.vulkan1.0.spv"}


def test_the_version_of_mlir_says_what_a_generic_atomic_means(project):
    atomic = '"memref.atomic_rmw"(%value, %out, %i) <{kind = 11 : i64}>'
    atomic = f"%old = {atomic} : (i32, memref<4xi32>, index) -> i32\ngpu.return"
    sconstruct = 'env.Spirv("a.mlir", mlir_version=ARGUMENTS.get("mlir"))'
    project.write({"SConstruct": sconstruct, "a.mlir": module("one").replace("gpu.return", atomic)})
    assert "mlir_version=" in project.build(status=2).stderr
    for version, instruction in [(21, "OpAtomicOr"), (22, "OpAtomicUMin")]:
        project.build(f"mlir={version}")
        gpuspv("compile", "a.mlir", "--mlir-version", version, "-o", "cli", cwd=project.root)
        assert instruction in disassemble((project / ONE).read_bytes())
        assert (project / "cli" / ONE).read_bytes() == (project / ONE).read_bytes()


def test_checks_are_off_unless_they_are_asked_for(project):
    sconstruct = 'env.Spirv("a.mlir", checked=ARGUMENTS.get("checked"))'
    project.write({"SConstruct": sconstruct, "a.mlir": module("one")}).build()
    assert "out of bounds" not in (project / "a.manifest.json").read_text()
    for line in (7, 8):  # A message has the line, so moving the code remakes the artefact.
        assert ONE in project.build("checked=1").remade
        assert f"a.mlir:{line}:" in (project / "a.manifest.json").read_text()
        project.edit("a.mlir", "\n", "\n\n")


def test_an_assertion_that_moves_gets_its_new_line(project):
    check = '%ok = arith.cmpi eq, %i, %limit : index\ncf.assert %ok, "no"\ngpu.return'
    source = module("one", arguments=", %limit: index").replace("gpu.return", check)
    project.write({"SConstruct": 'env.Spirv("a.mlir")'})
    for line, text in [(9, source), (10, "\n" + source)]:
        project.write({"a.mlir": text}).build()
        assert f"a.mlir:{line}:" in (project / "a.manifest.json").read_text()
