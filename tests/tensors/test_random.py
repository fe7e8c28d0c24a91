"""A short, seeded run of the random programs."""

import pytest

from tests.tensors.random_programs import failures


def test_a_few_agree_with_numpy():
    assert dict(failures(range(15), "lavapipe")) == {}


@pytest.mark.system
@pytest.mark.parametrize(("driver", "first"), [("swiftshader", 100), ("pocl", 200), ("intel", 300)])
def test_more_agree_with_numpy_on_the_other_drivers(driver, first):
    assert dict(failures(range(first, first + 15), driver)) == {}
