import re

import numpy as np
import pytest

from gpuspv.lowering.quirks import flagged_exits
from tests.lowering.sources import built, kernel
from tests.quirks.switching import fails_without
from tests.support.kernels import BARE_VULKAN, run_kernel
from tests.support.tools import using

ARGUMENTS = "%in: memref<8xi32>, %out: memref<4xi32>"
START = """%t = gpu.thread_id x
%one = index.constant 1
%ten = arith.constant 10 : i32
"""
FIND = """%v = memref.load %in[%i] : memref<8xi32>
%is_small = arith.cmpi slt, %v, %ten : i32
%next = index.add %i, %one"""
# Each thread finds the first element, from its own position on, that is at least 10.
SEARCHES = {
    "result": f"""%last, %found = scf.while (%i = %t) : (index) -> (index, i32) {{
      {FIND}
      scf.condition(%is_small) %next, %v : index, i32
    }} do {{
    ^bb0(%i: index, %v: i32):
      scf.yield %i : index
    }}""",
    "variable": f"""%cell = memref.alloca() : memref<i32>
    %last = scf.while (%i = %t) : (index) -> index {{
      {FIND}
      memref.store %v, %cell[] : memref<i32>
      scf.condition(%is_small) %next : index
    }} do {{
    ^bb0(%i: index):
      scf.yield %i : index
    }}
    %found = memref.load %cell[] : memref<i32>""",
    "blocks": f"""cf.br ^search(%t : index)
    ^search(%i: index):
      {FIND}
      cf.cond_br %is_small, ^search(%next : index), ^done(%v : i32)
    ^done(%found: i32):""",
}


def searching(form):
    body = f"{START}{SEARCHES[form]}\nmemref.store %found, %out[%t] : memref<4xi32>"
    return kernel(ARGUMENTS, body, "workgroup_size = [4, 1, 1]")


@pytest.mark.parametrize("form", SEARCHES)
@fails_without(flagged_exits.QUIRK)
def test_the_exit_tests_a_phi(form):
    text = built(searching(form), BARE_VULKAN)[1]
    merge = re.search(r"OpLoopMerge (%\w+)", text)[1]
    condition = re.search(rf"OpBranchConditional (%\w+) %\w+ {merge}\n", text)[1]
    assert f"{condition} = OpPhi" in text


@pytest.mark.system
@pytest.mark.parametrize("form", SEARCHES)
@fails_without(flagged_exits.QUIRK)
def test_what_the_exit_test_loads_outlives_the_loop(form):
    arguments = [np.int32([11, 1, 2, 3, 14, 5, 16, 17]), np.zeros(4, np.int32)]
    with using("swiftshader"):
        assert run_kernel(searching(form), BARE_VULKAN, arguments)[1].tolist() == [11, 14, 14, 14]


@pytest.mark.system
@fails_without(flagged_exits.QUIRK)
def test_an_emulated_atomic_returns_the_old_value():
    body = """%t = gpu.thread_id x
    %one = arith.constant 1.0 : f32
    %old = memref.atomic_rmw addf %one, %sum[] : (f32, memref<f32>) -> f32
    memref.store %old, %out[%t] : memref<8xf32>"""
    source = kernel("%sum: memref<f32>, %out: memref<8xf32>", body, "workgroup_size = [8, 1, 1]")
    with using("swiftshader"):
        _, out = run_kernel(source, BARE_VULKAN, [np.array(100, "f4"), np.zeros(8, "f4")])
    assert sorted(out) == list(range(100, 108))
