"""What a manifest says of the buffers that are not arguments, and of a kernel's other forms."""

import base64
import json

import numpy as np
import pytest

import gpuspv
from gpuspv.abi import manifest
from tests.lowering.sources import kernel, refusal
from tests.support.tools import ROOT

FORMS = ROOT / "tests" / "runtime" / "programs" / "forms.mlir"


@pytest.fixture(scope="module")
def records():
    return {record["module"]: record for record, _ in gpuspv.compile(FORMS, ["vulkan1.0"])}


def format_of(record):
    text = manifest.dumps("a.mlir", [record])
    assert manifest.loads(text)["artefacts"] == [record]
    return json.loads(text)["format"]


def test_format_2_is_for_what_an_older_reader_would_get_wrong(records):
    formats = {name: format_of(record) for name, record in records.items()}
    assert formats == {"checks": 2, "shapes": 2, "floats": 1, "tables": 2, "same_table": 2}
    shapes = records["shapes"]
    unscaled = [each for each in shapes["kernels"] if each["name"] != "scaled"]
    assert format_of(shapes | {"kernels": unscaled}) == 1


def test_tables_and_fault_records_follow_the_arguments(records):
    [table] = records["tables"]["tables"]
    squares = np.frombuffer(base64.b64decode(table["data"]), "<i8")
    assert squares.tolist() == [n * n for n in range(130)]
    checked = records["tables"]["kernels"][1]
    assert (checked["arguments"], checked["faults"]) == (["memref<i32>", "index"], ["never"])
    assert checked["params"][2:] == [
        {"arg": None, "role": "table", "type": "i32", "table": 0, "set": 0, "binding": 3},
        {"arg": None, "role": "faults", "type": "i32", "writes": True, "set": 0, "binding": 4},
    ]


def test_a_specialized_copy_is_no_kernel_of_its_own(records):
    store, *others = records["shapes"]["kernels"]
    assert store["specialized"]["name"] not in [each["name"] for each in others]
    assert store["specialized"]["constants"] == [
        {"arg": 1, "bits": 2**32 - 7},
        {"arg": 2, "bits": 0x3F000000},
        {"arg": 3, "bits": 1},
    ]


def beside_k(attributes):
    copy = f"gpu.func @copy(%n: i32) kernel attributes {{{attributes}}} {{ gpu.return }}"
    return kernel("%n: i32", "", beside=copy)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (kernel('%f: memref<4xi32> {gpuspv.role = "faults"}', ""), "of type memref<5xi32>"),
        (kernel('%f: memref<5xi32> {gpuspv.role = "faults"}', ""), "needs gpuspv.faults"),
        (beside_k("gpuspv.specializes = @absent"), "must name another kernel"),
        (beside_k("gpuspv.specializes = @k, gpuspv.constants = [[0, 1.0 : f32]]"), "must list"),
        (beside_k("gpuspv.grid_scale = array<i64: 1, 2>"), "known_block_size must be"),
        (
            beside_k(
                "gpuspv.grid_scale = array<i64: 1, 0>, known_block_size = array<i32: 1, 1, 1>"
            ),
            "two positive",
        ),
    ],
    ids=["record", "messages", "original", "constants", "block", "scale"],
)
def test_misused_attributes_are_located_errors(source, words):
    error = refusal(source)
    assert words in error.message
    assert error.place
