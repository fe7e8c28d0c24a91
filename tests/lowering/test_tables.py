"""Constant tables on either side of the size at which they become buffers."""

import numpy as np
import pytest

from gpuspv.lowering.memory.tables import MAX_EMBEDDED_BYTES
from tests.lowering.sources import kernel
from tests.support.kernels import BARE_VULKAN, OPENCL, Program, target_id


def lookup(values, scalar):
    table = f"memref<{len(values)}x{scalar}>"
    body = f"""%table = memref.get_global @table : {table}
    %i = gpu.global_id x
    %at = memref.load %positions[%i] : memref<?xindex>
    %value = memref.load %table[%at] : {table}
    memref.store %value, %out[%i] : memref<?x{scalar}>"""
    beside = f'memref.global constant @table : {table} = dense<"0x{values.tobytes().hex()}">'
    return kernel(f"%positions: memref<?xindex>, %out: memref<?x{scalar}>", body, beside=beside)


@pytest.mark.parametrize("target", [BARE_VULKAN, OPENCL], ids=target_id)
@pytest.mark.parametrize(("scalar", "dtype"), [("i8", np.uint8), ("i32", np.uint32)])
@pytest.mark.parametrize("is_buffer", [False, True], ids=["embedded", "buffer"])
def test_every_element_of_a_table(target, scalar, dtype, is_buffer):
    count = MAX_EMBEDDED_BYTES // dtype().itemsize + is_buffer
    values = np.random.default_rng(0).integers(np.iinfo(dtype).max, size=count, dtype=dtype)
    positions = np.arange(count)[::-1].copy()
    program = Program(lookup(values, scalar), target)
    assert ("tables" in program.artefact.record) == is_buffer
    _, out = program.run([positions, np.zeros_like(values)], (count, 1, 1))
    np.testing.assert_array_equal(out, values[::-1])


def test_a_large_table_is_no_part_of_the_spirv():
    source = lookup(np.arange(1 << 20, dtype=np.uint32), "i32")
    assert len(Program(source, BARE_VULKAN).artefact.binary) < 2000
