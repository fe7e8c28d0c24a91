import re

from gpuspv.lowering.quirks import fenced_loops
from tests.lowering.sources import built, kernel
from tests.quirks.switching import fails_without
from tests.support.kernels import OPENCL

BODY = """%t = gpu.thread_id x
scf.for %i = %start to %stop step %step {
  gpu.barrier
  %is_own = index.cmp eq(%i, %t)
  scf.if %is_own { memref.store %i, %out[] : memref<index> }
}"""


@fails_without(fenced_loops.QUIRK)
def test_barriers_stand_on_both_sides_of_the_exit():
    source = kernel("%start: index, %stop: index, %step: index, %out: memref<index>", BODY)
    text = built(source, OPENCL)[1]
    merge = re.search(r"OpLoopMerge (%\w+)", text)[1]
    blocks = re.split(r"(?=%\w+ = OpLabel)", text)
    [exiting] = [block for block in blocks if re.search(rf"Conditional .* {merge}\n", block)]
    [following] = [block for block in blocks if block.startswith(f"{merge} =")]
    assert "OpControlBarrier" in exiting
    assert "OpControlBarrier" in following
