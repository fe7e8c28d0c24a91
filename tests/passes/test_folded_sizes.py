import pytest

from tests.lowering.sources import built, kernel


@pytest.mark.parametrize(
    ("op", "a", "b", "size"),
    [
        ("divsi", -15, -2, 7),
        ("floordivsi", 15, 2, 7),
        ("ceildivsi", -15, -2, 8),
        ("shrsi", 15, 1, 7),
    ],
)
def test_a_size_may_be_computed_from_constants(op, a, b, size):
    body = f"""%a = arith.constant {a} : index
    %b = arith.constant {b} : index
    %n = arith.{op} %a, %b : index
    %m = memref.alloc(%n) : memref<?xf32, 3>
    memref.store %x, %m[%i] : memref<?xf32, 3>"""
    record, _ = built(kernel("%x: f32, %i: index", body), "vulkan1.0")
    assert record["kernels"][0]["workgroup_memory"] == 4 * size
