import numpy as np
import pytest

from gpuspv.lowering.quirks import opaque_negation
from tests.lowering.sources import built, kernel
from tests.quirks.switching import fails_without
from tests.support.kernels import OPENCL, run_kernel
from tests.support.tools import using

# Each turns a positive `%x` into `%y`, with the help of a constant `%c`.
NEGATIONS = {
    "negf": ("0.0", "arith.negf %x"),
    "subf": ("-0.0", "arith.subf %c, %x"),
    "subf-nsz": ("0.0", "arith.subf %c, %x fastmath<nsz>"),
    "mulf": ("-1.0", "arith.mulf %c, %x"),
    "divf": ("-1.0", "arith.divf %x, %c"),
    "copysign": ("-2.0", "math.copysign %x, %c"),
}


def across_a_barrier(name, type_, threads):
    constant, op = NEGATIONS[name]
    memref = f"memref<{threads}x{type_}>"
    body = f"""%t = gpu.thread_id x
    %c = arith.constant {f"dense<{constant}>" if "vector" in type_ else constant} : {type_}
    %x = memref.load %before[%t] : {memref}
    gpu.barrier
    %y = {op} : {type_}
    memref.store %y, %before[%t] : {memref}
    gpu.barrier
    memref.store %y, %after[%t] : {memref}"""
    abi = f"workgroup_size = [{threads}, 1, 1]"
    return kernel(f"%before: {memref}, %after: {memref}", body, abi)


@fails_without(opaque_negation.QUIRK)
def test_a_module_with_a_barrier_has_no_negation():
    assert "OpFNegate" not in built(across_a_barrier("negf", "f32", 8), OPENCL)[1]


def test_other_modules_keep_it():
    source = across_a_barrier("negf", "f32", 8).replace("gpu.barrier", "")
    assert "OpFNegate" in built(source, OPENCL)[1]


@pytest.mark.system
@pytest.mark.parametrize(
    ("type_", "shape", "dtype"),
    [
        ("f32", (8,), "f4"),
        ("f32", (64,), "f4"),
        ("f64", (8,), "f8"),
        ("vector<2xf32>", (8, 2), "f4"),
    ],
    ids=["f32", "large", "f64", "vector"],
)
@pytest.mark.parametrize("name", NEGATIONS)
def test_each_thread_keeps_its_own_value(name, type_, shape, dtype):
    check_on_intel(name, type_, shape, dtype)


@pytest.mark.system
@fails_without(opaque_negation.QUIRK)
def test_the_driver_has_the_fault():
    check_on_intel("negf", "f32", (8,), "f4")


def check_on_intel(name, type_, shape, dtype):
    x = np.arange(1, np.prod(shape) + 1, dtype=dtype).reshape(shape)
    with using("intel"):
        results = run_kernel(across_a_barrier(name, type_, len(x)), OPENCL, [x, np.zeros_like(x)])
    np.testing.assert_array_equal(results, [-x, -x])
