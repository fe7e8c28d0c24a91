"""What subgroup ops need of a target, and what they do not."""

import re

import pytest

from tests.lowering.sources import BODY_LINE, built, kernel, refusal

ARGUMENTS = "%x: f32, %n: i32, %count: index, %m: memref<?xindex>, %counter: memref<i32>"
REDUCE = "%y = gpu.subgroup_reduce add %x : (f32) -> f32"
CLUSTERED = "%y = gpu.subgroup_reduce add %x cluster(size = 4) : (f32) -> f32"
STRIDED = "%y = gpu.subgroup_reduce add %x cluster(size = 4, stride = 2) : (f32) -> f32"
XOR = "%y, %valid = gpu.shuffle xor %x, %n, %n : f32"
UP = "%y, %valid = gpu.shuffle up %x, %n, %n : f32"
ROTATE = "%y, %valid = gpu.rotate %x, 1, 4 : f32"
FIRST = "%y = gpu.subgroup_broadcast %x, first_active_lane : f32"
CHOSEN = "%y = gpu.subgroup_broadcast %x, specific_lane %n : f32"


def source(body, beside=""):
    return kernel(ARGUMENTS, body, "workgroup_size = [8, 2, 1]", beside)


def subgroup_capabilities(text, target):
    names = built(text, target)[0]["capabilities"]
    return {name.removeprefix("GroupNonUniform") for name in names if "Group" in name} - {""}


@pytest.mark.parametrize(
    ("body", "preset", "capability"),
    [
        ("%y = gpu.lane_id", "vulkan1.0", "GroupNonUniform"),
        ("%y = gpu.subgroup_id : index", "vulkan1.0", "GroupNonUniform"),
        (REDUCE, "vulkan1.0", "GroupNonUniformArithmetic"),
        (REDUCE, "vulkan1.3", "GroupNonUniformArithmetic"),
        (CLUSTERED, "vulkan1.1", "GroupNonUniformClustered"),
        (STRIDED, "vulkan1.1", "GroupNonUniformArithmetic"),
        (XOR, "vulkan1.1", "GroupNonUniformShuffle"),
        (UP, "vulkan1.1", "GroupNonUniformShuffleRelative"),
        (ROTATE, "vulkan1.1", "GroupNonUniformShuffle"),
        (FIRST, "vulkan1.1", "GroupNonUniformBallot"),
        (CHOSEN, "vulkan1.1", "GroupNonUniformShuffle"),
        (CHOSEN, "vulkan1.2", "GroupNonUniformBallot"),
        (REDUCE, "opencl3.0", "Groups"),
        (STRIDED, "opencl1.2", "Groups"),
        (UP, "opencl2.2", "GroupNonUniformShuffle"),
        (FIRST, "opencl3.0", "GroupNonUniformBallot"),
    ],
)
def test_the_error_names_a_capability_that_is_enough(body, preset, capability):
    error = refusal(source(body), preset)
    name = re.search(r"gpu\.\w+", body)[0]
    assert error.message == f"'{name}' needs the capability {capability}"
    assert error.place.line == BODY_LINE
    advised = re.search(rf"([\w.]*)\+{capability}\b", error.notes[0])
    assert (
        capability in built(source(body), f"{advised[1] or preset}+{capability}")[0]["capabilities"]
    )


EVERYTHING = "".join(
    f"+GroupNonUniform{name}"
    for name in ["Arithmetic", "Ballot", "Shuffle", "ShuffleRelative", "Clustered", "RotateKHR"]
)


@pytest.mark.parametrize(
    ("body", "on_vulkan", "on_opencl"),
    [
        (REDUCE, "Arithmetic", "Groups"),
        (CLUSTERED, "Clustered", "Shuffle"),
        (STRIDED, "Shuffle Ballot", "Shuffle"),
        (UP, "Shuffle", "Shuffle"),
        ("%c = arith.constant 1 : i32\n" + UP.replace("%n,", "%c,"), "ShuffleRelative", "Shuffle"),
        (ROTATE, "RotateKHR", "Shuffle"),
        (CHOSEN, "Shuffle", "Groups"),
    ],
)
def test_a_rich_target_gets_one_instruction_set(body, on_vulkan, on_opencl):
    assert subgroup_capabilities(source(body), "vulkan1.3" + EVERYTHING) == set(on_vulkan.split())
    assert subgroup_capabilities(source(body), "opencl3.0+Groups" + EVERYTHING) == {on_opencl}


@pytest.mark.parametrize(
    ("body", "name"),
    [
        (REDUCE, "Arithmetic"),
        (CLUSTERED, "Clustered"),
        (UP, "ShuffleRelative"),
        (ROTATE, "RotateKHR"),
    ],
)
def test_opencl_uses_the_special_instruction_if_it_has_no_other(body, name):
    assert subgroup_capabilities(source(body), f"opencl3.0+GroupNonUniform{name}") == {name}


@pytest.mark.parametrize(
    ("body", "features"),
    [
        (
            "%w = arith.extsi %n : i32 to i64\n%y = gpu.subgroup_reduce add %w : (i64) -> i64",
            ["shaderSubgroupExtendedTypes"],
        ),
        ("%w = arith.extsi %n : i32 to i64\n%y, %v = gpu.shuffle xor %w, %n, %n : i64", None),
        ("%w = arith.trunci %n : i32 to i8\n%y = gpu.subgroup_reduce add %w : (i8) -> i8", None),
        (ROTATE, ["shaderSubgroupRotateClustered"]),
    ],
)
def test_vulkan_features_are_recorded(body, features):
    record, _ = built(source(body), "vulkan1.4+Int64" + EVERYTHING)
    assert record["kernels"][0].get("features") == features


def test_a_broadcast_from_a_run_time_lane_is_a_feature():
    target = "vulkan1.2+GroupNonUniformBallot"
    [run_time] = built(source(CHOSEN), target)[0]["kernels"]
    assert run_time["features"] == ["subgroupBroadcastDynamicId"]
    constant = source("%c = arith.constant 1 : i32\n" + CHOSEN.replace("%n", "%c"))
    assert "features" not in built(constant, target)[0]["kernels"][0]


def loop_to(bound):
    return f"""%zero = arith.constant 0 : index
    %one = arith.constant 1 : index
    %thread = gpu.thread_id x
    %block = gpu.block_id x
    {bound}
    %last = scf.for %i = %zero to %bound step %one iter_args(%own = %thread) -> index {{
      func.call @reduce(%x, %i) : (f32, index) -> ()
      scf.yield %own : index
    }}"""


SHUFFLE_ONLY = "vulkan1.1+GroupNonUniformShuffle"
FUNCTION = f"""func.func @reduce(%x: f32, %i: index) {{
  %is_odd = arith.index_cast %i : index to i1
  scf.if %is_odd {{ {REDUCE} }}
  return
}}"""


def counting(start, other):
    return f"""%bound, %other = scf.while (%a = {start}, %b = {other})
        : (index, index) -> (index, index) {{
      %more = arith.cmpi ult, %a, %count : index
      scf.condition(%more) %a, %b : index, index
    }} do {{
    ^bb0(%a: index, %b: index):
      %next = arith.addi %a, %one : index
      scf.yield %next, %b : index, index
    }}"""


@pytest.mark.parametrize(
    "bound",
    [
        "%bound = arith.addi %count, %block : index",
        "%bound = memref.load %m[%block] : memref<?xindex>",
        "%bound = gpu.subgroup_id : index",
        "%bound = gpu.thread_id z",
        counting("%block", "%thread"),
    ],
)
def test_shuffle_is_enough_where_all_lanes_arrive_together(bound):
    assert subgroup_capabilities(source(loop_to(bound), FUNCTION), SHUFFLE_ONLY) == {"Shuffle"}


@pytest.mark.parametrize(
    "bound",
    [
        "%bound = gpu.lane_id",
        "%bound = gpu.global_id y",
        "%bound = memref.load %m[%thread] : memref<?xindex>",
        "%old = memref.atomic_rmw addi %n, %counter[] : (i32, memref<i32>) -> i32\n"
        "%bound = arith.index_cast %old : i32 to index",
        "%own_memory = memref.alloca() : memref<index>\n"
        "%bound = memref.load %own_memory[] : memref<index>",
        counting("%thread", "%block"),
    ],
)
def test_shuffle_is_not_enough_where_lanes_may_part(bound):
    error = refusal(source(loop_to(bound), FUNCTION), SHUFFLE_ONLY)
    assert error.message == "'gpu.subgroup_reduce' needs the capability GroupNonUniformArithmetic"
    assert "mark the op `uniform`" in error.notes[1]
    promised = FUNCTION.replace("add %x", "add %x uniform")
    assert subgroup_capabilities(source(loop_to(bound), promised), SHUFFLE_ONLY) == {"Shuffle"}
    assert subgroup_capabilities(source(loop_to(bound), FUNCTION), "opencl2.2") == {"Groups"}


def test_opencl_finds_the_first_lane_in_a_branch_without_a_ballot():
    body = f"%wanted = arith.trunci %n : i32 to i1\nscf.if %wanted {{ {FIRST} }}"
    assert subgroup_capabilities(source(body), "opencl3.0+Groups" + EVERYTHING) == {"Groups"}


def test_ballot_is_enough_to_broadcast_in_a_branch_on_opencl():
    body = f"%wanted = arith.trunci %n : i32 to i1\nscf.if %wanted {{ {FIRST} }}"
    text = built(source(body), "opencl3.0+GroupNonUniformBallot")[1]
    assert text.index("OpBranchConditional") < text.index("OpGroupNonUniformBroadcastFirst")
