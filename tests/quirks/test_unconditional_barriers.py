from gpuspv.lowering.quirks import unconditional_barriers
from tests.quirks.examples import assert_pocl_agrees_with_lavapipe
from tests.quirks.switching import fails_without


@fails_without(unconditional_barriers.QUIRK)
def test_barriers_stand_in_branches():
    assert_pocl_agrees_with_lavapipe("conditional_barriers", "structured")
