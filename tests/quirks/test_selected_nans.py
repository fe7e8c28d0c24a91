import numpy as np
import pytest

from gpuspv.lowering.quirks import selected_nans
from tests.lowering.sources import built, kernel
from tests.quirks.switching import fails_without
from tests.support.kernels import OPENCL, run_kernel

FUNCTIONS = """acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 floor log
log10 log1p log2 round roundeven rsqrt sin sinh sqrt tan tanh trunc"""
FORMS = [
    *(f"%Y = math.{name} %X : !T" for name in FUNCTIONS.split()),
    *(f"%Y = {name} %X, %x : !T" for name in ("math.atan2", "math.powf", "arith.remf")),
    *(f"%Y = {name} %x, %X : !T" for name in ("math.atan2", "math.powf", "arith.remf")),
    "%Y = math.fpowi %X, %seven : !T, i32",
    "%Y, %unused_Y = math.sincos %X : !T",
    "%unused_Y, %Y = math.sincos %X : !T",
]


def results_of(forms, dtype):
    """The driver goes wrong only for a function that the kernel calls twice."""
    lines = ["%zero = arith.constant 0.0 : !T", "%nan = arith.divf %zero, %zero : !T"]
    lines.append("%seven = arith.constant 7 : i32")
    for row, form in enumerate(forms):
        for column, operand in enumerate(["nan", "other"]):
            name = f"y{row}_{column}"
            lines.append(form.replace("X", operand).replace("Y", name))
            lines.append(f"affine.store %{name}, %out[{row}, {column}] : memref<?x2x!T>")
    source = kernel("%x: !T, %other: !T, %out: memref<?x2x!T>", "\n".join(lines))
    source = source.replace("!T", f"f{np.finfo(dtype).bits}")
    return run_kernel(source, OPENCL, [dtype(2), dtype(1), np.full((len(forms), 2), 7, dtype)])[2]


@fails_without(selected_nans.QUIRK)
def test_a_nan_that_only_the_driver_sees():
    assert str(results_of(["%Y = math.floor %X : !T"], np.float32)) == "[[nan  1.]]"


@pytest.mark.system
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_every_function(dtype):
    results = results_of(FORMS, dtype)
    assert [form for form, row in zip(FORMS, results, strict=True) if not np.isnan(row[0])] == []
    assert not np.isnan(results[:, 1]).any()


def test_what_comes_from_the_arguments_is_not_tested():
    body = """%three = arith.constant 3.0 : f32
    %old = memref.load %out[] : memref<f32>
    %a = arith.mulf %old, %three : f32
    %b = arith.addf %a, %x : f32
    %y = math.floor %b : f32
    memref.store %y, %out[] : memref<f32>"""
    assert "OpSelect" not in built(kernel("%x: f32, %out: memref<f32>", body), OPENCL)[1]
