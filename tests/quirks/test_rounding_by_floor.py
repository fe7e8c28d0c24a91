import pytest

from gpuspv.lowering.quirks import rounding_by_floor
from tests.lowering.math.batch import ONLY_FLOAT64
from tests.lowering.sources import built, kernel
from tests.quirks.switching import fails_without


@pytest.mark.parametrize("name", ["trunc", "roundeven"])
@fails_without(rounding_by_floor.QUIRK)
def test_doubles_are_rounded_with_floor(name):
    body = f"%y = math.{name} %x : f64\nmemref.store %y, %out[] : memref<f64>"
    _, text = built(kernel("%x: f64, %out: memref<f64>", body), ONLY_FLOAT64)
    assert set(text.split()) & {"Floor", "Trunc", "RoundEven"} == {"Floor"}
