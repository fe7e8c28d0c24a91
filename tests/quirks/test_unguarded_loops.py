from gpuspv.lowering.quirks import unguarded_loops
from tests.lowering.sources import built, kernel
from tests.quirks.switching import fails_without
from tests.support.kernels import OPENCL

BODY = """%zero = index.constant 0
%one = index.constant 1
%t = gpu.thread_id x
scf.if %runs {
  gpu.barrier
  %sum = scf.for %i = %zero to %n step %one iter_args(%s = %t) -> index {
    %next = index.mul %s, %s
    scf.yield %next : index
  }
  memref.store %sum, %out[%t] : memref<8xindex>
}"""
HIDING_TEST = str(1 << 30)


@fails_without(unguarded_loops.QUIRK)
def test_a_shared_loop_beside_a_conditional_barrier_is_not_hidden():
    arguments = "%runs: i1, %n: index, %out: memref<8xindex>"
    text = built(kernel(arguments, BODY, "workgroup_size = [8, 1, 1]"), OPENCL)[1]
    assert "OpLoopMerge" in text
    assert HIDING_TEST not in text
