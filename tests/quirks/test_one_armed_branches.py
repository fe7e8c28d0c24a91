import re

import numpy as np
import pytest

from gpuspv.lowering.quirks import one_armed_branches
from tests.lowering.sources import built, kernel
from tests.quirks.switching import fails_without
from tests.support.kernels import BARE_VULKAN, run_kernel

DATA = "memref<64xi32>"
# Each takes `%x` to `%y`, by way of the cell at `%at`.
BRANCHES = {
    "if": f"""%is_odd = arith.trunci %x : i32 to i1
    %y = scf.if %is_odd -> i32 {{
      %cell = memref.load %data[%at] : {DATA}
      scf.yield %cell : i32
    }} else {{
      memref.store %x, %data[%at] : {DATA}
      scf.yield %three : i32
    }}""",
    "switch": f"""%bit = arith.andi %x, %one : i32
    %way = index.castu %bit : i32 to index
    %y = scf.index_switch %way -> i32
    case 1 {{
      %cell = memref.load %data[%at] : {DATA}
      scf.yield %cell : i32
    }}
    default {{
      memref.store %x, %data[%at] : {DATA}
      scf.yield %three : i32
    }}""",
}
NUMBERS = "%one = arith.constant 1 : i32\n%three = arith.constant 3 : i32"


def chained(form, count, is_called):
    """Return a kernel whose loop holds `count` branches, each on the result of the last."""
    call = "%y = func.call @step(%x) : (i32) -> i32"
    steps = "".join(
        f"""%x{n + 1} = scf.execute_region -> i32 {{
          %at = index.constant {n}
          {(call if is_called else BRANCHES[form]).replace("%x", f"%x{n}")}
          scf.yield %y : i32
        }}\n"""
        for n in range(count)
    )
    body = f"""{NUMBERS}
    %last = affine.for %i = 0 to %n iter_args(%x0 = %three) -> i32 {{
      {steps}
      affine.yield %x{count} : i32
    }}
    affine.store %last, %data[63] : {DATA}"""
    function = f"""func.func private @step(%x: i32) -> i32 {{
      {NUMBERS}
      %is_odd = arith.trunci %x : i32 to i1
      %y = scf.if %is_odd -> i32 {{
        %up = arith.addi %x, %three : i32
        scf.yield %up : i32
      }} else {{
        %down = arith.divsi %x, %three : i32
        scf.yield %down : i32
      }}
      return %y : i32
    }}"""
    return kernel(f"%data: {DATA}, %n: index", body, beside=function)


def branches_with_two_arms(source):
    text = built(source, BARE_VULKAN)[1]
    branches = re.findall(r"OpSelectionMerge (%\w+) None\n\s*(.*)", text)
    return sum(not branch.endswith(merge) for merge, branch in branches)


@pytest.mark.parametrize("form", BRANCHES)
@fails_without(one_armed_branches.QUIRK)
def test_only_the_first_branches_of_a_loop_have_two_arms(form):
    assert branches_with_two_arms(chained(form, 40, is_called=False)) == 14


@fails_without(one_armed_branches.QUIRK)
def test_none_of_a_function_has():
    assert branches_with_two_arms(chained("if", 2, is_called=True)) == 0


@pytest.mark.also_on("swiftshader")
@pytest.mark.parametrize("form", BRANCHES)
def test_a_loop_of_many_branches_runs(form):
    given = np.random.default_rng(0).integers(0, 99, 64, np.int32)
    data, x = given.copy(), 3
    for at in [*range(40)] * 2:
        data[at], x = (data[at], data[at]) if x % 2 else (x, 3)
    data[63] = x
    found = run_kernel(chained(form, 40, is_called=False), BARE_VULKAN, [given, 2])[0]
    assert found.tolist() == data.tolist()
