"""What is known while compiling: aligned vectors, and names."""

import numpy as np
import pytest

from tests.lowering.sources import built, kernel, refusal
from tests.support.kernels import OPENCL, TARGETS, run_kernel, target_id


@pytest.mark.parametrize("target", TARGETS, ids=target_id)
@pytest.mark.parametrize("lanes", [4, 16])
def test_vector_elements_move_in_whole_chunks(target, lanes):
    vector = f"vector<{lanes}xf32>"
    source = kernel(
        f"%in: memref<3x{vector}>, %out: memref<3x{vector}>",
        f"""%v = affine.load %in[2] : memref<3x{vector}>
        affine.store %v, %out[1] : memref<3x{vector}>""",
    )
    assert built(source, target)[1].count("OpStore") == lanes // 4
    values = np.arange(3 * lanes, dtype=np.float32).reshape(3, lanes)
    _, out = run_kernel(source, target, [values, np.zeros_like(values)])
    np.testing.assert_array_equal(out, [[0] * lanes, values[2], [0] * lanes])


@pytest.mark.also_on("intel")
def test_a_function_may_be_named_like_an_intrinsic():
    callee = (
        "func.func @llvm.twice(%x: i32) -> i32 { %y = arith.addi %x, %x : i32 return %y : i32 }"
    )
    body = """%y = func.call @llvm.twice(%x) : (i32) -> i32
    memref.store %y, %out[] : memref<i32>"""
    source = kernel("%x: i32, %out: memref<i32>", body, beside=callee)
    assert run_kernel(source, OPENCL, [np.int32(21), np.zeros((), np.int32)])[1] == 42


def test_a_switch_has_a_limit():
    cases = "".join(f"case {number} {{ scf.yield }}\n" for number in range(16_384))
    error = refusal(kernel("%n: index", f"scf.index_switch %n\n{cases} default {{ }}"))
    assert "16,383 cases" in error.message


def test_what_the_lowering_knows_stays_known_in_a_later_block():
    body = """cf.cond_br %flag, ^defines, ^end
    ^defines:
    %threads = gpu.block_dim x
    cf.cond_br %other, ^uses, ^end
    ^uses:
    %square = arith.muli %threads, %threads : index
    %word = arith.index_cast %square : index to i32
    memref.store %word, %out[] : memref<i32>
    cf.br ^end
    ^end:"""
    source = kernel("%flag: i1, %other: i1, %out: memref<i32>", body, "workgroup_size = [7, 1, 1]")
    assert "OpIMul" not in built(source, "vulkan1.1")[1]
