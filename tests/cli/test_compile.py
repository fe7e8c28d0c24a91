import json
import os
import pty
import subprocess
import sys

import pytest

from tests.cli.project import BROKEN, PADDING, SAXPY, module
from tests.scons.project import importing, library_function
from tests.support.commands import gpuspv, run
from tests.support.tools import PYTHON_BIN


def test_outputs_lie_directly_in_the_folder_and_nowhere_else(project):
    source = project.folder / "sub" / "é $#.mlir"
    source.parent.mkdir()
    source.write_text(SAXPY)
    home = project.folder / "home"
    home.mkdir()
    elsewhere = {"HOME": str(home), "TMPDIR": str(home), "XDG_CACHE_HOME": str(home)}
    command = ["compile", source, "--target", "vulkan1.1", "-t", "cl=opencl2.2", "-o", project.out]
    result = run(sys.executable, "-m", "gpuspv", *command, cwd=home, env=elsewhere)

    assert (result.stdout, result.stderr) == ("", "")
    files = ["é $#.kernels.vulkan1.1.spv", "é $#.kernels.cl.spv"]
    assert project.outputs() == {*files, "é $#.manifest.json"}
    manifest = json.loads((project.out / "é $#.manifest.json").read_text())
    assert (manifest["format"], manifest["source"]) == (1, source.name)
    assert [record["file"] for record in manifest["artefacts"]] == files
    assert list(home.iterdir()) == []
    assert list(source.parent.iterdir()) == [source]


def test_only_files_that_change_are_rewritten(project):
    project.compile(*project.write(a=module("m") + module("n")), "--glue", "demo")
    before = project.stamps()
    project.compile(
        *project.write(a=module("m") + module("n").replace("addf", "subf")), "--glue", "demo"
    )
    changed = {name for name, stamp in project.stamps().items() if stamp != before[name]}
    assert changed == {"a.n.vulkan1.0.spv", "demo.a.c", ".gpuspv-outputs"}


def test_removed_modules_and_targets_lose_their_files(project):
    project.compile(
        *project.write(a=module("m") + module("n"), b=SAXPY), "-tvulkan1.1", "-topencl2.2"
    )
    project.compile(*project.write(a=module("m")), "-topencl2.2")
    assert {name for name in project.outputs() if name.startswith("a.")} == {
        "a.m.opencl2.2.spv",
        "a.manifest.json",
    }
    assert "b.kernels.vulkan1.1.spv" in project.outputs()


def test_a_source_that_leaves_the_library_loses_its_glue(project):
    project.compile(*project.write(a=module("m"), b=module("n")), "--glue", "demo")
    (project.out / "demo.mine.c").write_text("")
    project.compile("a.mlir", "--glue", "demo")
    assert {name for name in project.outputs() if name.startswith("demo.")} == {
        "demo.h",
        "demo.a.c",
        "demo.mine.c",
    }


def test_errors_are_all_reported_and_leave_nothing_stale(project):
    extras = ["--glue", "demo", "--emit", "mlir"]
    project.compile(*project.write(a=module("a"), b=module("b"), c=module("c")), *extras)
    project.write(a=BROKEN)
    (project.folder / "c.mlir").unlink()

    errors = project.compile("a.mlir", "b.mlir", "c.mlir", *extras, status=1).stderr

    assert errors.startswith("a.mlir:13:14: error: ")
    assert "c.mlir" in errors
    assert "\x1b" not in errors
    assert {name for name in project.outputs() if "gpuspv" not in name} == {
        "b.b.vulkan1.0.spv",
        "b.manifest.json",
        "b.host.mlir",
        "demo.b.c",
    }


def test_one_failing_target_leaves_none_of_the_source(project):
    files = project.write(a=SAXPY.replace("f32", "f64"))
    errors = project.compile(*files, "-tvulkan1.1+Float64", "-tvulkan1.1", status=1).stderr
    assert "while building for vulkan1.1\n" in errors
    assert project.outputs() == set()


def test_a_write_that_fails_leaves_no_partial_output(project):
    (project.out / "a.kernels.opencl2.2.spv").mkdir(parents=True)
    errors = project.compile(*project.write(a=SAXPY), "-tvulkan1.1", "-topencl2.2", status=1).stderr
    assert "a.kernels.opencl2.2.spv' is in the way, and it is a folder" in errors
    assert project.outputs() == {"a.kernels.opencl2.2.spv"}


def test_two_sources_with_one_stem_are_refused(project):
    (project.folder / "sub").mkdir()
    files = project.write(**{"a": SAXPY, "sub/A": SAXPY})
    assert "a.mlir and sub/A.mlir would both write" in project.compile(*files, status=1).stderr
    project.compile("a.mlir", "sub/../a.mlir")


def test_a_clash_of_c_names_between_sources_is_located(project):
    sources = project.write(a=SAXPY, b="\n\n" + SAXPY)
    stderr = project.compile(*sources, "--glue", "demo", status=1).stderr
    assert stderr.startswith("b.mlir:5:3: error: @kernels::@saxpy in a.mlir and")


def test_a_library_may_have_the_name_of_a_system_header(project):
    root = "func.func @root(%x: f64) -> f64 { %y = math.sqrt %x : f64\n return %y : f64 }"
    project.compile(*project.write(a=root), "--glue", "math")
    strict = ["-std=c11", "-Wall", "-Wpedantic", "-Werror", "-fsyntax-only"]
    strict += ["-Wconversion", "-Wmissing-prototypes"]
    assert run("cc", *strict, "-Iout", "out/math.a.c", cwd=project.folder).stderr == ""


def test_an_output_never_replaces_a_source(project):
    files = project.write(**{"a": SAXPY, "a.host": SAXPY})
    gpuspv("compile", *files, "--emit", "mlir", "-o", ".", cwd=project.folder, status=1)
    assert (project.folder / "a.host.mlir").read_text() == SAXPY


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["a.mlir"], 2, "--output"),
        (["a.mlir", "-o", "out", "--templates", "."], 2, "--glue"),
        (["a.mlir", "-o", "out", "--target", "vulkan11"], 1, "did you mean 'vulkan1.1'"),
        (["a.mlir", "-o", "a.mlir"], 1, "a.mlir: File exists"),
        (["a.mlir", "-o", "out", "--glue", "../x"], 1, "cannot name a library"),
        ([".", "-o", "out"], 1, "directory"),
    ],
)
def test_exit_status(project, arguments, status, said):
    project.write(a=SAXPY)
    assert said in gpuspv("compile", *arguments, cwd=project.folder, status=status).stderr


def test_options_reach_the_artefact(project):
    project.compile(*project.write(a=SAXPY), "--source-lines", "--validate")
    assert b"a.mlir" in (project.out / "a.kernels.vulkan1.0.spv").read_bytes()


def test_workers_give_what_one_process_gives(project):
    sources = {f"s{i}": module(f"m{i}") + PADDING * (i % 3) for i in range(12)}
    files = project.write(**sources | {"s3": BROKEN, "s8": BROKEN + PADDING * 9})
    results = []
    for jobs in ("1", "3"):
        out = project.folder / jobs
        errors = gpuspv(
            "compile", *files, "-j", jobs, "-o", out, cwd=project.folder, status=1
        ).stderr
        results.append((errors, {path.name: path.read_bytes() for path in out.iterdir()}))
    assert results[0] == results[1]
    assert len(results[0][1]) == 20
    assert errors.index("s3.mlir") < errors.index("s8.mlir")


@pytest.mark.parametrize(
    "targets",
    [["opencl2.2", "vulkan1.1", "opencl3.0"], ["vulkan1.0", "vulkan1.1", "vulkan1.3"]],
)
def test_one_large_source_is_spread_out_and_keeps_its_order(project, targets):
    files = project.write(a=module("m") + module("n") + PADDING * 9)
    arguments = [*files, *(f"--target={target}" for target in targets)]
    project.compile(*arguments, "-j1")
    serial = project.stamps()
    project.compile(*arguments, "-j2")
    assert project.stamps() == serial


def test_a_terminal_gets_progress_and_colour(project):
    files = project.write(a=SAXPY + PADDING * 3, b=BROKEN)
    screen, terminal = pty.openpty()
    command = [PYTHON_BIN / "gpuspv", "compile", *files, "-o", "out"]
    subprocess.run(command, cwd=project.folder, stderr=terminal, env=os.environ | {"NO_COLOR": ""})
    shown = os.read(screen, 1 << 16)
    os.close(screen)
    os.close(terminal)
    assert b"1/2" in shown
    assert b"\x1b[1;31merror:" in shown


def test_the_listed_outputs_and_the_depfile_are_true(project):
    (project.folder / "mine").mkdir()
    (project.folder / "mine" / "unused.j2").write_text("")
    arguments = [*project.write(**{"a b$#": SAXPY}), "--glue", "demo", "--templates", "mine"]
    listed = project.compile(*arguments, "--list-outputs").stdout.splitlines()
    assert not project.out.exists()

    project.compile(*arguments, "--depfile", "deps/demo.d")

    assert {name for name in project.outputs() if not name.endswith(".spv")} == set(listed)
    rule = (project.folder / "deps" / "demo.d").read_text()
    assert rule.startswith("out/demo.h: \\\n  a\\ b$$\\#.mlir \\\n")
    assert all(
        name in rule for name in ("mine/unused.j2", "compiler.py", "source.c.j2", "gpuspv.h")
    )


def test_compile_imports_no_more_than_it_needs(project):
    command = ["-X", "importtime", "-m", "gpuspv", "compile", *project.write(a=SAXPY), "-o", "out"]
    imported = run(sys.executable, *command, cwd=project.folder).stderr.split()
    assert "xdsl.dialects.builtin" in imported
    assert not {"jinja2", "SCons", "xdsl.dialects.arith", "gpuspv.passes.outline"} & set(imported)


def test_the_ir_after_a_pass_is_printed_and_can_be_compiled(project):
    dead = SAXPY.replace("gpu.return", "%dead = arith.constant 12345 : i32\ngpu.return")
    files = project.write(a=dead, b=module("other"))

    def printed(after, status=0):
        arguments = [*files, "--print-ir-after", after]
        return gpuspv("compile", *arguments, cwd=project.folder, status=status)

    assert "12345" in printed("read").stdout
    text = printed("dead-code").stdout
    assert "12345" not in text
    assert "is not one of read, " in printed("nothing", status=2).stderr
    assert not project.out.exists()
    project.compile(*project.write(c=text))
    assert {"c.kernels.vulkan1.0.spv", "c.other.vulkan1.0.spv"} < project.outputs()


def test_templates_and_imports_reach_every_command_and_the_depfile(project):
    (project.folder / "a.mlir.j2").write_text(importing("one", "{{ NAME }}"))
    (project.folder / "shared.mlir.j2").write_text(library_function("f", '{% include "n.j2" %}'))
    (project.folder / "n.j2").write_text("12345")
    arguments = ["a.mlir.j2", "-D", "NAME=f", *["--import", "shared.mlir.j2"] * 2]
    extras = ["--glue", "demo", "--emit", "mlir", "--target", "portable"]
    listed = project.compile(*arguments, *extras, "--import", "later", "--list-outputs").stdout
    project.compile(*arguments, *extras, "--depfile", "a.d")
    assert {name for name in project.outputs() if not name.endswith(".spv")} == {*listed.split()}
    assert {"demo.a.c", "a.one.portable-opencl.spv"} < project.outputs()
    assert (project.folder / "a.d").read_text().split()[2:7:2] == [
        "a.mlir.j2",
        "shared.mlir.j2",
        "n.j2",
    ]
    for command in (["inspect", "-d"], ["compile", "--print-ir-after", "fold"]):
        assert "12345" in gpuspv(*command, *arguments, cwd=project.folder).stdout
