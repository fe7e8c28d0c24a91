"""mlir-opt as the oracle: however it prints a kernel, that is the same kernel."""

import re
from functools import cache

import pytest

import gpuspv
from tests.kernels import KERNELS
from tests.mlir.reading import OP_FILES, SAMPLES, generic, mlir_opt
from tests.support.kernels import OPENCL, RICH_VULKAN

pytestmark = pytest.mark.system

GENERIC, LOCATIONS = "--mlir-print-op-generic", "--mlir-print-debuginfo"
STYLES = {
    "custom": [],
    "generic": [GENERIC],
    "locations": [LOCATIONS],
    "generic with locations": [GENERIC, LOCATIONS],
    "local scope": [LOCATIONS, "--mlir-print-local-scope"],
    "hex": ["--mlir-print-elementsattrs-with-hex-if-larger=1"],
}

# MLIR 19 has stricter rules for affine symbols than heat3d keeps.
FOR_MLIR_19 = {name: path for name, path in KERNELS.items() if name != "heat3d"}
FOR_MLIR_19["older"] = OP_FILES["older"]


@cache
def binaries(text):
    return [artefact.binary for artefact in gpuspv.compile(text, [RICH_VULKAN, OPENCL])]


def reprinted(paths, flags, version):
    """Yield each file's name, its text, and what mlir-opt prints of it."""
    texts = [path.read_text() for path in paths.values()]
    printed, errors = mlir_opt(texts, *flags, version=version)
    assert {name: error for name, error in zip(paths, errors, strict=True) if error} == {}
    return zip(paths, texts, printed, strict=True)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("version", [19, 22])
def test_each_style_gives_the_same_ir_and_code(version, style):
    paths = SAMPLES if version == 22 else FOR_MLIR_19
    for name, text, printed in reprinted(paths, STYLES[style], version):
        printed = f"// mlir-version: {version}\n{printed}"
        assert generic(printed) == generic(text), name
        if name in KERNELS:
            assert binaries(printed) == binaries(text), name


def test_mlir_opt_reads_our_print_as_it_reads_the_source():
    # Affine expressions are printed in our own normal form, which the next test covers.
    texts = [text for path in SAMPLES.values() if "affine." not in (text := path.read_text())]
    ours, errors = mlir_opt(
        [generic(text)[0] for text in texts], GENERIC, "--mlir-print-local-scope"
    )
    theirs, _ = mlir_opt(texts, GENERIC, "--mlir-print-local-scope")
    assert not any(errors)
    for our_text, their_text in zip(ours, theirs, strict=True):
        differences = set(our_text.split("\n")) ^ set(their_text.split("\n"))
        # We print an env in its normal form, and mlir-opt does not know disc_ral's properties.
        assert [line for line in differences if not re.search("target_env|disc_ral", line)] == []


def test_our_print_of_every_op_survives_mlir_opt():
    ours = [generic(path.read_text())[0] for path in (*SAMPLES.values(), OP_FILES["older"])]
    printed, errors = mlir_opt(ours)
    assert not any(errors)
    assert [generic(text)[0] for text in printed] == ours
