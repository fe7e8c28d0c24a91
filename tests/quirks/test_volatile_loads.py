from gpuspv.lowering.quirks import volatile_loads
from tests.quirks.examples import assert_pocl_agrees_with_lavapipe
from tests.quirks.switching import fails_without


@fails_without(volatile_loads.QUIRK)
def test_a_loaded_value_outlasts_its_cell():
    assert_pocl_agrees_with_lavapipe("stale_loads", "through_variables")
