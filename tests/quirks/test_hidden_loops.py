from gpuspv.lowering.quirks import hidden_loops
from tests.quirks.examples import assert_pocl_agrees_with_lavapipe
from tests.quirks.switching import fails_without


@fails_without(hidden_loops.QUIRK)
def test_threads_leave_a_nest_at_different_times():
    assert_pocl_agrees_with_lavapipe("loop_nests", "fixed_loop_in_own_loop")
