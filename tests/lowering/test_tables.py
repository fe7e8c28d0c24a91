"""Constant tables that are too long for one instruction, or too varied for one id a word."""

import numpy as np
import pytest

from gpuspv.lowering.memory import tables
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
@pytest.mark.parametrize("distinct_words", [10, 1000], ids=["halves", "words"])
def test_tables_in_rows(target, scalar, dtype, distinct_words, monkeypatch):
    # Drivers take minutes over tables of the real sizes.
    monkeypatch.setattr(tables, "_ROW_CELLS", 16)
    monkeypatch.setattr(tables, "_MAX_DISTINCT_WORDS", distinct_words)
    values = np.random.default_rng(0).integers(np.iinfo(dtype).max, size=101, dtype=dtype)
    positions = np.arange(101)[::-1].copy()
    program = Program(lookup(values, scalar), target)
    _, out = program.run([positions, np.zeros_like(values)], (101, 1, 1))
    np.testing.assert_array_equal(out, values[::-1])


def test_a_table_may_have_more_distinct_words_than_a_module_has_ids():
    binary = Program(
        lookup(np.arange(1 << 22, dtype=np.uint32), "i32"), BARE_VULKAN
    ).artefact.binary
    assert np.frombuffer(binary, np.uint32)[3] < 1 << 17
