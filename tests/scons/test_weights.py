"""The file of weights beside a library's glue is never stale, missing or left behind."""

import pytest

from tests.glue.weights_program import MAIN_C, expected, source
from tests.scons.project import Project
from tests.support import tools
from tests.support.commands import run, scons

PROGRAM = 'env.Program("app", ["main.c", env.SpirvLibrary("demo", "net.mlir")])\n'
FILES = {"net.mlir": source(), "main.c": MAIN_C}
WEIGHTS = "demo.net.c.weights"


def test_the_life_of_the_file(project):
    project.write(FILES | {"SConstruct": PROGRAM}).build("app")
    assert run(project / "app").stdout == expected()
    assert project.build().remade == set()

    project.edit("net.mlir", "%c1 = arith.constant 1", "%c1 = arith.constant 2")
    assert project.build().ending(".c", ".weights") == {"demo.net.c"}
    project.write({"net.mlir": source(first=1)}).build("app")
    assert run(project / "app").stdout == expected(first=1)
    (project / f"demo.gpuspv/src/{WEIGHTS}").unlink()
    assert project.build("app").remade == {WEIGHTS}

    assert project.write({"net.mlir": source(count=1000)}).build().deleted == {WEIGHTS}
    assert run(project / "app").stdout == expected(count=1000)
    project.write(FILES).build()
    project.build("-c")
    assert not project.files("*.weights")


@pytest.mark.system
@pytest.mark.parametrize("keyword", ["self_contained=True", 'CCFLAGS="-ffile-prefix-map=demo=x"'])
def test_self_contained_glue(project, keyword):
    project.write(FILES | {"SConstruct": PROGRAM}).build()
    project.edit("SConstruct", '"net.mlir"', f'"net.mlir", {keyword}')
    assert project.build().deleted == {WEIGHTS}
    assert run(project / "app").stdout == expected()
    assert project.build().remade == set()


@pytest.mark.system
def test_msvc_gets_self_contained_glue(project):
    project.write(FILES | {"SConstruct": 'env["CC"] = "cl"\n' + PROGRAM})
    project.build("demo.gpuspv/src/demo.net.c")
    assert "__asm__" not in (project / "demo.gpuspv/src/demo.net.c").read_text()
    assert not project.files("*.weights")


@pytest.mark.system
def test_a_variant_folder_and_a_cache(versioned, tmp_path):
    sconstruct = f"""
env.CacheDir({str(tmp_path / "cache")!r})
SConscript("SConscript", variant_dir="my build é", duplicate=False, exports="env")
"""
    files = FILES | {"SConstruct": sconstruct, "SConscript": 'Import("env")\n' + PROGRAM}
    versioned.write(files).build("-j2")
    other = Project(tmp_path / "other", versioned.variables).write(files)
    assert f"{WEIGHTS}' from cache" in other.build().stdout
    other.edit("SConstruct", "env.CacheDir", 'env.Append(CFLAGS="-O1")\nenv.CacheDir')
    assert not other.build().ending(".weights")
    assert run(other / "my build é/app").stdout == expected()


@pytest.mark.system
def test_new_glue_finds_the_weights_of_a_repository(project, tmp_path):
    repository = Project(tmp_path / "repository").write(FILES | {"SConstruct": PROGRAM})
    repository.build()
    project.write(
        {"net.mlir": source().replace("%c1 = arith.constant 1", "%c1 = arith.constant 2")}
    )
    project.build(f"--repository={repository.root}")
    assert run(project / "app").stdout == expected().replace(" 6 ", " 7 ")


@pytest.mark.system
def test_the_ninja_tool(project):
    ninja = 'SetOption("experimental", "ninja")\nenv.Tool("ninja")\n'
    project.write(FILES | {"SConstruct": ninja + PROGRAM})
    scons(project.root, "--disable-execute-ninja")
    for first in (0, 1):
        run(tools.PYTHON_BIN / "ninja", cwd=project.write({"net.mlir": source(first)}).root)
        assert run(project / "app").stdout == expected(first)
        assert "no work to do" in run(tools.PYTHON_BIN / "ninja", cwd=project.root).stdout
