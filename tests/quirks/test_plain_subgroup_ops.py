import numpy as np

from gpuspv.lowering.quirks import plain_subgroup_ops
from tests.lowering.collectives.threads import launch, per_thread
from tests.quirks.switching import fails_without
from tests.support.kernels import OPENCL, Program


@fails_without(plain_subgroup_ops.QUIRK, match="needs GroupNonUniformArithmetic")
def test_a_target_may_list_capabilities_that_the_driver_lacks():
    step = "%y = gpu.all_reduce add %x uniform {} : (i32) -> i32"
    program = Program(per_thread("i32", [step], (8, 1, 1)), f"{OPENCL}+GroupNonUniformArithmetic")
    inputs = np.arange(8, dtype=np.int32).reshape(1, 1, 8)
    assert set(launch(program, inputs, (8, 1, 1)).flat) == {28}
