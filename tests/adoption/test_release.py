"""What users have from gpuspv 0.1 still works.

The archive holds that release's `samples/`, and in `docs/` its pages that have whole examples.
`artefacts/` is what it compiled from the samples' sources, for `TARGETS`.
tests/build/test_released_outputs.py covers its build folders.
"""

import json
import sys
import tarfile
from pathlib import Path

import pytest

from tests.adoption.pages import blocks, follow
from tests.support.commands import gpuspv, output_of, run, scons
from tests.support.tools import OPENCL, PYTHON_BIN, VULKAN, system_tool

TARGETS = ["--target", "vulkan1.1", "--target", "opencl2.2"]
APIS = ("vulkan", "opencl")
# Each SCons sample's program, and how its output starts.
PROGRAMS = {
    "saxpy": ("saxpy", "1000 of 1000 results are right"),
    "pipeline": ("pipeline", "peak 70: 0.000 0.014 0.114 0.400 0.800 1.000 0.800"),
    "custom_call": ("custom_call", "the median square is 9\n"),
    "custom_templates": ("engine", "clear for vulkan1.1: "),
    "xdsl_generator": ("polynomial", "1 0 3 10\n"),
    "engine_interop": ("on_{api}", "frame 1: 4 8 12 16\nframe 2: 2 4 6 8\n"),
}


@pytest.fixture
def release(tmp_path):
    with tarfile.open(Path(__file__).with_name("release-0.1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def manifests(release):
    found = sorted((release / "artefacts").glob("*.manifest.json"))
    assert found
    return [(path, json.loads(path.read_text())) for path in found]


def test_its_manifests_and_artefacts_can_be_inspected(release):
    for path, manifest in manifests(release):
        shown = json.loads(gpuspv("inspect", path, "--json").stdout)["artefacts"]
        assert known_part(shown, manifest["artefacts"]) == manifest["artefacts"]
    assert (
        "kernel saxpy(f32, memref<?xf32>, memref<?xf32>)"
        in gpuspv("inspect", release / "artefacts" / "saxpy.kernels.opencl2.2.spv").stdout
    )


def test_a_reader_of_format_1_finds_the_same_in_new_manifests(release):
    old = manifests(release)
    sources = [next(release.glob(f"samples/*/{manifest['source']}")) for _, manifest in old]
    gpuspv("compile", *sources, *TARGETS, "-o", release / "new")
    for path, manifest in old:
        new = json.loads((release / "new" / path.name).read_text())
        assert known_part(new, manifest) == manifest


def known_part(new, old):
    """Return JSON without the keys that `old` lacks, which readers are told to ignore."""
    if isinstance(old, dict):
        return {key: known_part(new[key], old[key]) for key in old}
    if isinstance(old, list) and len(new) == len(old):
        return list(map(known_part, new, old))
    return new


def test_its_template_example(release):
    (template,) = blocks(release / "docs" / "templates.md", "jinja")
    (release / "docs" / "header.h.j2").write_text(template)
    options = ["--glue", "demo", "--templates", "docs", "-o", "out"]
    gpuspv("compile", "samples/saxpy/saxpy.mlir", *options, cwd=release)
    assert "#define DEMO_KERNELS_SAXPY_THREADS 64\n" in (release / "out" / "demo.h").read_text()


@pytest.mark.system
@pytest.mark.parametrize("page", ["README.md", "tutorial.md"])
def test_its_pages(release, page, cache):
    follow(release / "docs" / page, release, cache)


@pytest.mark.system
@pytest.mark.parametrize("sample", PROGRAMS)
def test_its_scons_samples(release, sample):
    program, expected = PROGRAMS[sample]
    folder = release / "samples" / sample
    scons(folder, env={"VULKAN_SDK": str(VULKAN), "OPENCL_SDK": str(OPENCL)})
    for api in APIS:
        assert output_of(folder / program.format(api=api), api).startswith(expected)


@pytest.mark.system
def test_its_python_sample(release, cache):
    folder = release / "samples" / "mandelbrot"
    shown = run(sys.executable, "draw.py", cwd=folder, api="opencl", env=cache).stdout
    assert shown == "saved mandelbrot.ppm; the set's area is about 1.5\n"


@pytest.mark.system
@pytest.mark.parametrize("sample", ["cmake", "meson"])
def test_its_samples_for_other_build_systems(release, sample):
    folder = release / "samples" / sample
    if sample == "cmake":
        run(system_tool("cmake"), "-B", "build", "-G", "Ninja", cwd=folder)
        run(system_tool("cmake"), "--build", "build", cwd=folder)
    else:
        run(PYTHON_BIN / "meson", "setup", "build", cwd=folder)
        run(PYTHON_BIN / "meson", "compile", "-C", "build", cwd=folder)
    for api in APIS:
        assert output_of(folder / "build" / "squares", api) == "0 1 4 9 16 25 36 49\n"
