"""Arguments marked `gpuspv.specialize`."""

import json

import numpy as np
import pytest

from gpuspv.abi import manifest
from tests.launches import kernel
from tests.lowering.sources import built, refusal
from tests.support.kernels import BARE_VULKAN, OPENCL, RICH_VULKAN, TARGETS, program, target_id

VALUES = {
    "i1": (np.bool_, [True, False]),
    "i8": (np.int8, [-3, 100]),
    "i32": (np.int32, [-(2**31), 7]),
    "i64": (np.int64, [-(2**40), 2**33 + 5]),
    "index": (np.int64, [-9, 2**31 - 1]),
    "f16": (np.float16, [0.5, -3]),
    "f32": (np.float32, [1e30, -0.25]),
    "f64": (np.float64, [1e300, -0.1]),
}

SUM = kernel(
    "%out: memref<i32>, %count: index {gpuspv.specialize}, %step: i32",
    """
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %zero = arith.constant 0 : i32
    %sum = scf.for %i = %c0 to %count step %c1 iter_args(%total = %zero) -> i32 {
      %next = arith.addi %total, %step : i32
      scf.yield %next : i32
    }
    memref.store %sum, %out[] : memref<i32>
    """,
)


def storing(types):
    arguments = (f"%{t}: {t} {{gpuspv.specialize}}, %to_{t}: memref<{t}>" for t in types)
    body = (f"memref.store %{t}, %to_{t}[] : memref<{t}>" for t in types)
    return kernel(", ".join(arguments), "\n".join(body))


@pytest.mark.parametrize("target", TARGETS, ids=target_id)
def test_every_scalar_type_arrives_with_each_launchs_value(target):
    types = [name for name in VALUES if name != "f64" or target != BARE_VULKAN]
    store = program(storing(types), target)
    for turn in (0, 1, 0):
        wanted = [np.array(VALUES[name][1][turn], VALUES[name][0]) for name in types]
        arguments = [each for value in wanted for each in (value.item(), np.zeros_like(value))]
        assert store.run(arguments, block=(1, 1, 1))[1::2] == wanted


@pytest.mark.parametrize("target", TARGETS, ids=target_id)
def test_a_loop_bound_beside_an_ordinary_argument(target):
    for count, step in [(4, 3), (4, 5), (0, 5), (9, 5)]:
        out, *_ = program(SUM, target).run([np.array(-1, np.int32), count, step], block=(1, 1, 1))
        assert out == count * step


@pytest.mark.parametrize(
    ("target", "places", "format_"),
    [(RICH_VULKAN, [{"spec_id": 3}, {"push_offset": 0}], 2), (OPENCL, [{}, {}], 1)],
    ids=["vulkan", "opencl"],
)
def test_the_manifest_says_how_it_travels(target, places, format_):
    record, text = built(SUM, target)
    values = record["kernels"][0]["params"][1:]
    assert [{key: p[key] for key in p.keys() - {"arg", "role", "type"}} for p in values] == places
    assert ("SpecId 3" in text) == (format_ == 2)
    assert json.loads(manifest.dumps("a.mlir", [record]))["format"] == format_


@pytest.mark.parametrize(
    ("argument", "words"),
    [
        ("memref<f32> {gpuspv.specialize}", "only for scalars, not for memref<f32>"),
        ("vector<2xi32> {gpuspv.specialize}", "only for scalars"),
        ("i32 {gpuspv.specialize = false}", "takes no value"),
        (
            "i32 {gpuspv.specialize, spirv.interface_var_abi ="
            " #spirv.interface_var_abi<(0, 1), StorageBuffer>}",
            "cannot have a binding",
        ),
    ],
    ids=["memref", "vector", "value", "binding"],
)
def test_what_cannot_be_specialized_is_refused(argument, words):
    assert words in refusal(kernel(f"%x: {argument}", "")).message
