import pytest

from gpuspv.mlir.ir.combining import identity_bits


@pytest.mark.parametrize(
    ("kind", "scalar", "bits"),
    [
        ("maximumf", "f8E4M3FN", 0xFE),
        ("minimumf", "f8E4M3FNUZ", 0x7F),
        ("minimumf", "f8E5M2", 0x7C),
    ],
)
def test_an_empty_extreme_is_the_furthest_number_that_the_type_has(kind, scalar, bits):
    assert identity_bits(kind, scalar, 8) == bits
