import numpy as np
import pytest

from gpuspv.lowering.quirks import expanded_exponentials
from tests.lowering.math.batch import apply_op
from tests.quirks.switching import fails_without
from tests.support.kernels import OPENCL


@pytest.mark.parametrize(
    ("name", "x"), [("exp", 709.782712), ("sinh", 710.47586), ("cosh", 710.47586)]
)
@fails_without(expanded_exponentials.QUIRK)
def test_the_largest_results_are_finite(name, x):
    [result] = apply_op(f"math.{name} %x : f64", np.float64([x]), OPENCL)
    assert result == pytest.approx(getattr(np, name)(x), rel=1e-15)
