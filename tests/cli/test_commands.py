import json
import re
import shutil

import pytest

from gpuspv.targets import PRESETS, parse_target
from tests.support.commands import gpuspv, output_of, scons
from tests.support.tools import ROOT

SAXPY = ROOT / "samples" / "saxpy" / "saxpy.mlir"
SPV = "saxpy.kernels.vulkan1.1.spv"
TARGETS = ["--target", "vulkan1.1", "--target", "opencl2.2"]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    gpuspv("compile", SAXPY, *TARGETS, "-o", folder)
    return folder


def cells(text):
    return [re.split(r"\s{2,}", line.strip()) for line in text.splitlines()]


def test_a_source_and_its_manifest_show_the_same(built):
    shown = gpuspv("inspect", built / "saxpy.manifest.json").stdout
    assert shown == gpuspv("inspect", SAXPY, *TARGETS).stdout
    assert shown.startswith(gpuspv("inspect", built / SPV).stdout)
    assert f"{(built / SPV).stat().st_size} bytes" in shown
    for row in (
        ["kernel saxpy(f32, memref<?xf32>, memref<?xf32>)"],
        ["capabilities", "Shader"],
        ["workgroup size", "64 x 1 x 1"],
        ["2", "buffer, written", "f32", "set 0, binding 2"],
        ["2", "size 0", "i64", "kernel argument 4"],
    ):
        assert row in cells(shown)


def test_a_spv_without_a_manifest_shows_what_it_declares(built, tmp_path):
    alone = shutil.copy(built / SPV, tmp_path)
    shown = gpuspv("inspect", alone, "--disassemble").stdout
    assert ["kernel saxpy"] in cells(shown)
    assert ["0", "2"] in [row[:2] for row in cells(shown)]
    assert "OpEntryPoint GLCompute" in shown


def test_json(built):
    first, second = json.loads(gpuspv("inspect", built / "saxpy.manifest.json", "--json").stdout)[
        "artefacts"
    ]
    assert (first["bytes"], second["api"]) == ((built / SPV).stat().st_size, "opencl")


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("a.spv", "junk", "not valid SPIR-V"),
        ("a.json", "junk", "not a valid manifest"),
        ("a.json", '{"format": 1, "source": "", "artefacts": [{"file": "a.json"}]}', "not a valid"),
        ("a.json", '{"format": 1, "source": "", "artefacts": [{"file": "gone"}]}', "gone: No such"),
    ],
)
def test_bad_files_are_explained(tmp_path, name, content, said):
    (tmp_path / name).write_text(content)
    assert said in gpuspv("inspect", tmp_path / name, status=1).stderr


def test_targets_lists_every_preset():
    assert set(PRESETS) < {row[0] for row in cells(gpuspv("targets").stdout)}
    listed = json.loads(gpuspv("targets", "--json").stdout)
    assert {each["name"]: parse_target(each["env"]).env for each in listed} == PRESETS


def test_init_writes_a_project_that_builds_and_runs(tmp_path):
    folder = tmp_path / "new" / "my project"
    gpuspv("init", folder)
    scons(folder)
    for api in ("vulkan", "opencl"):
        assert output_of(folder / "app", api) == "10 20 30 40\n"


def test_init_replaces_no_file(tmp_path):
    (tmp_path / "main.c").write_text("mine")
    assert "already has main.c" in gpuspv("init", tmp_path, status=1).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_init_keeps_a_gitignore_that_is_there(tmp_path):
    (tmp_path / ".gitignore").write_text("mine")
    assert ".gitignore" not in gpuspv("init", tmp_path).stdout.partition(". In ")[0]
    assert (tmp_path / ".gitignore").read_text() == "mine"
    assert (tmp_path / "SConstruct").exists()


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return {"GPUSPV_CACHE_DIR": str(tmp_path_factory.mktemp("cache"))}


def test_devices_prints_envs_that_are_targets(api, cache):
    (env,) = re.findall(r"#spirv\.target_env<.*>", gpuspv("devices", api=api, env=cache).stdout)
    assert parse_target(env).env.api == api
    (device,) = json.loads(gpuspv("devices", "--json", api=api, env=cache).stdout)
    assert (device["api"], device["env"]) == (api, env)


def test_devices_says_what_is_missing(cache):
    assert "Vulkan" in gpuspv("devices", env=cache, status=1).stderr


def test_tables_and_checks_are_summarised(tmp_path):
    (tmp_path / "a.mlir").write_text(f"""
        gpu.module @m {{
          memref.global constant @squares : memref<301xi32> = dense<{[n * n for n in range(301)]}>
          gpu.func @k(%i: index, %out: memref<i32>) kernel {{
            %squares = memref.get_global @squares : memref<301xi32>
            %square = memref.load %squares[%i] : memref<301xi32>
            memref.store %square, %out[] : memref<i32>
            gpu.return
          }}
        }}
    """)
    shown = cells(gpuspv("inspect", tmp_path / "a.mlir", "--checked").stdout)
    assert ["table", "squares, 1204 bytes"] in shown
    assert ["checks", "1"] in shown
    assert ["checks", "1"] not in cells(gpuspv("inspect", tmp_path / "a.mlir").stdout)
