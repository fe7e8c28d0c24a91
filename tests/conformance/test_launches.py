"""Arguments, launch sizes and workgroup memory, with the kernels of one module."""

from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from tests.support.kernels import TARGETS, program, run_kernel, target_id

SOURCE = Path(__file__).with_name("launches.mlir")

pytestmark = pytest.mark.parametrize("target", TARGETS, ids=target_id)


@pytest.fixture
def launch(target):
    def run(kernel, args, grid=(1, 1, 1), block=(1, 1, 1), shared_bytes=0):
        return program(SOURCE, target).run(args, grid, block, kernel, shared_bytes)

    return run


@pytest.mark.parametrize(("grid", "block"), [((2, 3, 4), (5, 1, 2)), ((1, 2, 1), (3, 7, 1))])
def test_ids_and_sizes_follow_the_launch(launch, grid, block):
    threads = np.multiply(grid, block)
    ids = np.moveaxis(np.indices(threads), 0, -1)
    parts = np.broadcast_arrays(ids % block, ids // block, block, grid, ids)
    [out] = launch("ids", [np.full((*threads, 15), -1)], grid, block)
    np.testing.assert_array_equal(out, np.concatenate(parts, axis=-1))


@pytest.mark.parametrize(
    "view",
    [lambda a: a[1:4, 3:8], lambda a: a[2::3, 1::2], lambda a: a.T[4:7, 1:6]],
    ids=["window", "spaced", "transposed"],
)
def test_dynamic_strides_and_offsets(launch, view):
    source = view(np.arange(99, dtype=np.int16).reshape(9, 11))
    destination = np.zeros((7, 11), np.int16)[1::2, 1::2]
    _, out = launch("strided_copy", [source, destination], (3, 5, 1))
    np.testing.assert_array_equal(out, source)


def test_partly_static_layouts(launch):
    source = np.arange(60, dtype=np.float32).reshape(4, 3, 5)
    columns = np.zeros((5, 7), np.float32)[:, 2:6].T
    mapped = np.zeros((4, 10), np.float32)[:, 1::2]
    _, *outs = launch("mixed_layouts", [source, columns, mapped], (2, 5, 1), (2, 1, 1))
    np.testing.assert_array_equal(outs, [source[:, 2]] * 2)


def test_two_arguments_may_be_one_buffer(launch):
    data = np.arange(2, 10, dtype=np.int32)
    *_, out = launch("aliases", [data, data, np.zeros_like(data)], block=(8, 1, 1))
    np.testing.assert_array_equal(out, data**2)


def test_narrow_and_vector_values(launch):
    half, brain = np.float16(-0.1), ml_dtypes.bfloat16(1e30)
    values = [np.True_, np.int8(-3), np.int16(-2), half, brain, np.int64(-70_000)]
    lanes = np.array([1, -1, -128], np.int8)
    outs = [np.zeros(8, np.int32), np.zeros(2, np.float32)]
    *_, integers, floats = launch("values", [*values, lanes, *outs])
    assert integers.tolist() == [-1, -3, 253, 65534, -70_000, 1, 255, 128]
    assert floats.tolist() == [float(half), float(brain)]


@pytest.mark.parametrize("threads", [5, 48])
def test_dynamic_shared_memory(launch, threads):
    data = np.arange(2 * threads)
    args = [data.astype(np.float32), data.astype(np.int16)]
    outs = launch("dynamic_shared", args, (2, 1, 1), (threads, 1, 1), shared_bytes=6 * threads)
    np.testing.assert_array_equal(outs, [data.reshape(2, -1)[:, ::-1].ravel()] * 2)


def test_every_source_of_workgroup_memory(launch):
    data = np.arange(-12, 12, dtype=np.int8)
    args = [data, np.zeros(8, np.int8), np.zeros((8, 2), np.int8)]
    out, *_ = launch("workgroup_memory", args, (3, 1, 1), (8, 1, 1))
    np.testing.assert_array_equal(out, np.roll(data.reshape(3, 8), -4, axis=1).ravel())


def test_interface_var_abi(launch):
    data = np.arange(6, dtype=np.float32)
    *_, out = launch("placed", [data, np.float32(-2.5), np.ones_like(data)], (2, 1, 1), (3, 1, 1))
    np.testing.assert_array_equal(out, data * -2.5)


def test_a_fixed_size_beside_launch_chosen_ones(launch):
    [out] = launch("fixed_size", [np.zeros((4, 10), np.int64)], (2, 2, 1), (2, 5, 1))
    np.testing.assert_array_equal(out, np.full((4, 10), 5))


def test_vectors_of_i1_are_a_byte_a_lane(launch):
    flags = np.array([1, 0, 0, 1, 1, 0, 1, 0, 0, 0], bool)
    _, out = launch("mask_buffers", [flags, np.zeros(12, bool)], block=(4, 1, 1))
    np.testing.assert_array_equal(out, [*flags, True, True])


def test_a_kernel_without_arguments(launch):
    assert launch("nothing", []) == []


def test_more_scalars_than_push_constants_hold(target):
    count = 45
    arguments = "".join(f"%v{i}: i32, " for i in range(count))
    stores = "\n".join(f"affine.store %v{i}, %out[1, {i}] : memref<?x?xi32>" for i in range(count))
    source = f"""
    gpu.module @kernels {{
      gpu.func @many({arguments}%out: memref<?x?xi32>) kernel {{
        {stores}
        gpu.return
      }}
    }}"""
    values = np.arange(count, dtype=np.int32) * 1001 - 7
    args = [*values, np.zeros((2, count), np.int32)]
    *_, out = run_kernel(source, target, args, block=(1, 1, 1))
    np.testing.assert_array_equal(out, [np.zeros(count), values])
