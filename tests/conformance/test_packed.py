"""Narrow vectors in whole words, and dot products of bytes."""

from itertools import product

import numpy as np
import pytest

from tests.conformance.scalars import BF16, F16, I1, I8, I16
from tests.lowering.sources import built, kernel
from tests.support.drivers import BufferView
from tests.support.kernels import BARE_VULKAN, OPENCL, RICH_VULKAN, program, run_kernel, target_id

DOTS = "dots=vulkan1.3"
"""It has dot products, and no 8-bit types."""

on_targets = pytest.mark.parametrize(
    "target", [BARE_VULKAN, DOTS, RICH_VULKAN, OPENCL], ids=target_id
)
BYTES = np.random.default_rng(0).integers(-128, 128, (2, 4, 8), np.int8)
BYTES[:, 0] = -128
CASTS = {"extsi": np.int8, "extui": np.uint8}

MAPS = "affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (j, k)>"
CONTRACT = f"""vector.contract {{
  indexing_maps = [{MAPS}, affine_map<(i, j, k) -> (i, j)>],
  iterator_types = ["parallel", "parallel", "reduction"]}}"""
SUMS = """%c0 = arith.constant 0 : index
%a = vector.load %left[%c0, %c0] : memref<4x8xi8>, vector<4x8xi8>
%b = vector.load %right[%c0, %c0] : memref<4x8xi8>, vector<4x8xi8>
%x = arith.FIRST %a : vector<4x8xi8> to vector<4x8xi32>
%y = arith.SECOND %b : vector<4x8xi8> to vector<4x8xi32>
%products = arith.muli %x, %y : vector<4x8xi32>
%ones = arith.constant dense<1> : vector<4xi32>
%rows = vector.multi_reduction <add>, %products, %ones [1] : vector<4x8xi32> to vector<4xi32>
vector.store %rows, %sums[%c0] : memref<4xi32>, vector<4xi32>
%twos = arith.constant dense<2> : vector<4x4xi32>
%extended = CONTRACT %x, %y, %twos : vector<4x8xi32>, vector<4x8xi32> into vector<4x4xi32>
%both = CONTRACT %a, %b, %extended : vector<4x8xi8>, vector<4x8xi8> into vector<4x4xi32>
vector.store %both, %matrix[%c0, %c0] : memref<4x4xi32>, vector<4x4xi32>"""


@on_targets
@pytest.mark.parametrize(("first", "second"), list(product(CASTS, CASTS)))
def test_sums_of_products_of_bytes(first, second, target):
    body = SUMS.replace("FIRST", first).replace("SECOND", second).replace("CONTRACT", CONTRACT)
    arguments = "%left: memref<4x8xi8>, %right: memref<4x8xi8>"
    source = kernel(f"{arguments}, %sums: memref<4xi32>, %matrix: memref<4x4xi32>", body)
    outputs = np.zeros(4, np.int32), np.zeros((4, 4), np.int32)
    *_, sums, matrix = run_kernel(source, target, [*BYTES, *outputs])
    a, b = BYTES.astype(int)
    x, y = BYTES[0].view(CASTS[first]).astype(int), BYTES[1].view(CASTS[second]).astype(int)
    assert sums.tolist() == ((x * y).sum(1) + 1).tolist()
    assert matrix.tolist() == (x @ y.T + a @ b.T + 2).tolist()
    assert target != DOTS or built(source, DOTS)[1].count("Dot %") >= 32


NIBBLES = """%i = gpu.global_id x
%word = memref.load %weights[%i] : memref<?xvector<1xi32>>
%mask = arith.constant dense<0x0F0F0F0F> : vector<1xi32>
%low = arith.andi %word, %mask : vector<1xi32>
%a = vector.bitcast %low : vector<1xi32> to vector<4xi8>
%b = memref.load %inputs[%i] : memref<?xvector<4xi8>>
%x = arith.extui %a : vector<4xi8> to vector<4xi32>
%y = arith.extsi %b : vector<4xi8> to vector<4xi32>
%products = arith.muli %x, %y : vector<4xi32>
%sum = vector.reduction <add>, %products : vector<4xi32> into i32
memref.store %sum, %out[%i] : memref<?xi32>"""
QUANTIZED = kernel(
    "%weights: memref<?xvector<1xi32>>, %inputs: memref<?xvector<4xi8>>, %out: memref<?xi32>",
    NIBBLES,
    "workgroup_size = [8, 1, 1]",
)


@on_targets
def test_a_dot_product_of_words(target):
    weights, inputs = BYTES.reshape(2, 8, 4)
    *_, out = run_kernel(QUANTIZED, target, [weights.view(np.int32), inputs, np.zeros(8, np.int32)])
    assert out.tolist() == ((weights & 15).astype(int) * inputs).sum(1).tolist()


@pytest.mark.parametrize("target", [DOTS, RICH_VULKAN], ids=target_id)
def test_words_reach_the_instruction_as_they_are_loaded(target):
    record, text = built(QUANTIZED, target)
    assert {"DotProduct", "DotProductInput4x8BitPacked"} <= set(record["capabilities"])
    assert text.count("OpSUDot") == 1
    assert "OpBitwiseOr" not in text
    assert text.count("OpLoad %uint") - text.count("OpAccessChain %_ptr_PushConstant") == 2


@on_targets
@pytest.mark.parametrize(("t", "lanes"), [(I8, 9), (I1, 4), (I16, 2), (F16, 5), (BF16, 4)])
def test_a_row_moves_between_any_two_places(t, lanes, target):
    """Each thread has its own pair of alignments, and its row ends where the next begins."""
    threads, memref, vector = 16, f"memref<?x{t.name}>", t.type(lanes)
    body = f"""%t = gpu.thread_id x
    %from = affine.apply affine_map<(t) -> (t floordiv 4)>(%t)
    %to = affine.apply affine_map<(t) -> (1 + t * {lanes} + t floordiv 5)>(%t)
    %row = vector.load %in[%from] : {memref}, {vector}
    vector.store %row, %out[%to] : {memref}, {vector}"""
    source = kernel(f"%in: {memref}, %out: {memref}", body, f"workgroup_size = [{threads}, 1, 1]")
    values = t.array([number % 3 if t == I1 else number + 3 for number in range(lanes + 3)])
    expected = np.ones(threads * lanes + 6, t.dtype)
    _, out = run_kernel(source, target, [values, expected.copy()])
    for thread in range(threads):
        start = 1 + thread * lanes + thread // 5
        expected[start : start + lanes] = values[thread // 4 :][:lanes]
    assert out.tobytes() == expected.tobytes()


@on_targets
@pytest.mark.parametrize("t", [I8, I1, F16], ids=lambda t: t.name)
def test_rows_at_multiples_of_four_in_views_that_start_anywhere(t, target):
    memref = f"memref<?x{t.name}>"
    body = f"""%t = gpu.thread_id x
    %at = affine.apply affine_map<(t) -> (t * 4)>(%t)
    %to = affine.apply affine_map<(t) -> (12 - t * 4)>(%t)
    %row = vector.load %in[%at] : {memref}, {t.type(4)}
    vector.store %row, %out[%to] : {memref}, {t.type(4)}
    %last = affine.load %out[symbol(%to) + 3] : {memref}
    memref.store %last, %seen[%t] : {memref}"""
    arguments = f"%in: {memref}, %out: {memref}, %seen: {memref}"
    reverse = program(kernel(arguments, body, "workgroup_size = [4, 1, 1]"), target)
    values = t.array([number % 3 if t == I1 else number + 3 for number in range(19)])
    for first, second in (0, 0), (1, 2), (3, 0), (2, 3):
        source, sink = values[: first + 16].copy(), np.ones(second + 16, t.dtype)
        views = source[first:].view(BufferView), sink[second:].view(BufferView)
        _, out, seen = reverse.run([*views, np.zeros(4, t.dtype)])
        rows = source[first:].reshape(4, 4)
        assert out.tobytes() == rows[::-1].tobytes()
        assert seen.tobytes() == rows[:, 3].tobytes()
        assert bytes(out.base)[: sink[:second].nbytes] == sink[:second].tobytes()


STRIDED = "memref<?x4xi8, strided<[8, 1], offset: ?>>"
ROWS = {
    "%a[%four] : memref<?xi8>": True,
    "%a[%two] : memref<?xi8>": False,
    "%a[%sum] : memref<?xi8>": False,
    "%a[%shifted] : memref<?xi8>": True,
    "%a[%masked] : memref<?xi8>": True,
    "%a[%counter] : memref<?xi8>": True,
    "%b[%n, %four] : memref<?x12xi8>": True,
    "%c[%n, %four] : memref<?x6xi8>": False,
    "%c[%two, %four] : memref<?x6xi8>": True,
    f"%at_four[%n, %c0] : {STRIDED}": True,
    f"%at_two[%n, %c0] : {STRIDED}": False,
}
POSITIONS = f"""%c0 = arith.constant 0 : index
%c2 = arith.constant 2 : index
%c12 = arith.constant 12 : index
%two = arith.muli %n, %c2 : index
%four = arith.muli %two, %two : index
%sum = arith.addi %four, %two : index
%shifted = arith.shli %n, %c2 : index
%masked = arith.andi %n, %c12 : index
%at_four = memref.reinterpret_cast %a to offset: [%four], sizes: [%n, 4], strides: [8, 1]
  : memref<?xi8> to {STRIDED}
%at_two = memref.reinterpret_cast %a to offset: [%two], sizes: [%n, 4], strides: [8, 1]
  : memref<?xi8> to {STRIDED}
scf.for %counter = %four to %n step %c12 {{
  %row = vector.load ROW, vector<4xi8>
  memref.store %row, %out[] : memref<vector<4xi8>>
}}"""


@pytest.mark.parametrize("row", ROWS)
def test_bytes_are_loaded_as_a_word_where_their_position_allows(row):
    arguments = "%a: memref<?xi8>, %b: memref<?x12xi8>, %c: memref<?x6xi8>, %n: index"
    source = kernel(f"{arguments}, %out: memref<vector<4xi8>>", POSITIONS.replace("ROW", row))
    assert built(source, RICH_VULKAN)[1].count("OpLoad %uchar") == (0 if ROWS[row] else 4)


@on_targets
@pytest.mark.parametrize(("t", "shape"), [(I8, (2, 4)), (F16, (2,)), (BF16, (8,))])
def test_an_element_of_whole_words_needs_no_atomics(t, shape, target):
    memref = f"memref<?xvector<{'x'.join(map(str, shape))}x{t.name}>>"
    body = f"""%t = gpu.thread_id x
    %x = memref.load %in[%t] : {memref}
    %y = arith.{"addf" if t.is_float else "addi"} %x, %x : {memref[9:-1]}
    memref.store %y, %out[%t] : {memref}"""
    source = kernel(f"%in: {memref}, %out: {memref}", body, "workgroup_size = [3, 1, 1]")
    values = (np.arange(3 * np.prod(shape)) - 5).reshape(3, *shape).astype(t.dtype)
    _, out = run_kernel(source, target, [values, np.zeros_like(values)])
    assert out.tobytes() == (values + values).tobytes()
    assert "OpAtomic" not in built(source, target)[1]
