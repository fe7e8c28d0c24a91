"""Takes a counted loop that all threads run alike out of the predicate round it.

The predicate joins the loop's own first test, so that `hidden_loops` can leave it in view.
"""

from gpuspv.lowering.quirks import Quirk

QUIRK = Quirk("opencl", "PoCL 7.1", "Runs a loop that is in a branch one thread at a time")
