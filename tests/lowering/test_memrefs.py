"""Where a memref's memory comes from, in the less common cases."""

import numpy as np
import pytest

from tests.lowering.sources import built, kernel, refusal
from tests.support.kernels import (
    BARE_VULKAN,
    OPENCL,
    RICH_VULKAN,
    Program,
    on_both_apis,
    program,
    target_id,
)
from tests.support.tools import ROOT

SOURCE = ROOT / "tests/lowering/memrefs.mlir"
THREADS = np.arange(4, dtype=np.int32)


def run(name, target, *arguments):
    """Run a kernel on an output of four words, and return that."""
    out = np.zeros(4, np.int32)
    return program(SOURCE, target).run([out, *arguments], block=(4, 1, 1), kernel=name)[0]


@on_both_apis
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("table_beside_buffer", [3, 5, 7, 11]),
        ("through_while_and_branches", [3, 5, 7, 11]),
        ("returned_beside_others", THREADS),
        ("allocated_by_callee", THREADS[::-1]),
        ("poison_on_one_side", [0, 1, 0, 0]),
        ("attribution_without_space", [6, 6, 6, 6]),
        ("private_global", 2 * THREADS),
        ("branch_on_private_memory", [0, 4, 2, 4]),
        ("reduced_under_affine_if", [0, 0, 5, 5]),
        ("huge_splat", [7, 7, 7, 7]),
        ("rows_as_vectors", [11, 7, 5, 3]),
        ("folded_size", [3, 3, 3, 3]),
    ],
)
def test_memory_origins(name, expected, target):
    np.testing.assert_array_equal(run(name, target), expected)


@on_both_apis
def test_indexed_lanes_follow_the_last_stride(target):
    data = np.arange(12, dtype=np.int32)
    gathered, expanded, masked = data[::3][[3, 0, 1, 2]], [0, 3, 0, 6], [0, 3, 0, 9]
    expected = gathered * [1, 1, 0, 1] + 10 * np.array(expanded) + 100 * np.array(masked)
    np.testing.assert_array_equal(run("strided_lanes", target, data), expected)


@on_both_apis
def test_arguments_of_rank_0_vectors(target):

    np.testing.assert_array_equal(run("rank_0", target, np.int32(5), THREADS), THREADS + 5)


@on_both_apis
def test_signedness_is_cast_away(target):
    data = np.array([1, 255, 128, 7], np.uint8)
    np.testing.assert_array_equal(run("signedness", target, data), data.view(np.int8))


@on_both_apis
def test_a_bitcast_counts_64_bits_in_an_index(target):
    data = np.array([-2, 9], np.int64)
    np.testing.assert_array_equal(run("index_bits", target, data), data.view(np.int32))


@on_both_apis
def test_constant_memory_is_read(target):
    np.testing.assert_array_equal(run("constant_space", target, THREADS), THREADS)


def test_only_the_memory_that_a_loop_carries_is_written():
    [record] = [
        k for k in built(SOURCE, BARE_VULKAN)[0]["kernels"] if k["name"] == "carries_two_buffers"
    ]
    assert [param["writes"] for param in record["params"]] == [True, False]


def test_space_4_is_opencl_s_constant_memory():
    _, text = built(kernel("%a: memref<4xf32, 4>", ""), OPENCL)
    assert "OpTypePointer UniformConstant" in text


@pytest.mark.also_on("intel")
def test_addresses_on_opencl():
    body = """%eight = arith.constant 8 : index
    %view = memref.view %bytes[%eight][] : memref<16xi8> to memref<2xf32>
    %a = memref.extract_aligned_pointer_as_index %bytes : memref<16xi8> -> index
    %b = memref.extract_aligned_pointer_as_index %view : memref<2xf32> -> index
    affine.store %a, %out[0] : memref<2xindex>
    affine.store %b, %out[1] : memref<2xindex>"""
    source = kernel("%bytes: memref<16xi8>, %out: memref<2xindex>", body)
    _, (start, view) = Program(source, OPENCL).run([np.zeros(16, np.int8), np.zeros(2, np.int64)])
    assert start != 0
    assert view == start + 8


@pytest.mark.parametrize("target", [RICH_VULKAN, OPENCL], ids=target_id)
def test_wide_atomics_on_a_workgroup_argument(target):
    body = """%zero = arith.constant 0 : i64
    %last = arith.constant 2 : index
    memref.store %zero, %shared[%last] : memref<?xi64, 3>
    gpu.barrier
    memref.atomic_rmw addi %term, %shared[%last] : (i64, memref<?xi64, 3>) -> i64
    gpu.barrier
    %sum = memref.load %shared[%last] : memref<?xi64, 3>
    memref.store %sum, %out[] : memref<i64>"""
    arguments = "%out: memref<i64>, %shared: memref<?xi64, 3>, %term: i64"
    source = kernel(arguments, body, "workgroup_size = [16, 1, 1]")
    out, *_ = Program(source, target).run([np.zeros((), np.int64), (3,), np.int64(1 << 31)])
    assert out == 1 << 35


@on_both_apis
def test_a_function_may_return_more_than_a_struct_holds(target):
    huge = "vector<65536xf32>"
    beside = f"func.func @f() -> {huge} {{ %v = ub.poison : {huge}  return %v : {huge} }}"
    _, text = built(kernel("", f"func.call @f() : () -> {huge}", beside=beside), target)
    assert "OpFunctionCall" not in text


def test_too_many_values_for_one_buffer():
    body = "vector.extract %v[0] : f32 from vector<20000xf32>"
    assert "SPIR-V allows 16,383" in refusal(kernel("%v: vector<20000xf32>", body)).message
