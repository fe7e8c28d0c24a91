"""Subgroup ids, shuffles, rotation, broadcasts and reductions on the drivers."""

from math import prod

import numpy as np
import pytest

from tests.lowering.collectives.threads import (
    DTYPES,
    assert_same,
    kinds_of,
    launch,
    per_thread,
    reduce,
    special_terms,
    terms,
)
from tests.lowering.sources import kernel
from tests.support.kernels import (
    RICH_VULKAN,
    SUBGROUP_VULKAN,
    Program,
    cache_per_driver,
    is_vulkan,
    run_kernel,
    target_id,
)


def with_features(name, preset, features, is_wide=True):
    names = [word if word == "Groups" else f"GroupNonUniform{word}" for word in features.split()]
    wide = ["Int64", "Float64"] if "vulkan" in preset else ["Float64"]
    return "+".join([f"{name}={preset}", *(wide if is_wide else ()), *names])


VULKAN = RICH_VULKAN + "+GroupNonUniformRotateKHR"
VULKAN_SHUFFLE = with_features("shuffle", "vulkan1.1", "Shuffle")
VULKAN_BALLOT = with_features("ballot", "vulkan1.1", "Shuffle Ballot")
VULKAN_ARITHMETIC = with_features("arithmetic", "vulkan1.1", "Arithmetic")
NARROW_SHUFFLE = with_features("narrow-shuffle", "vulkan1.1", "Shuffle", is_wide=False)
OPENCL_GROUPS = with_features("groups", "opencl2.2", "")
OPENCL_SHUFFLE = with_features("cl-shuffle", "opencl3.0", "Shuffle Ballot")
OPENCL = with_features(
    "opencl",
    "opencl3.0",
    "Groups Vote Arithmetic Ballot Shuffle ShuffleRelative Clustered RotateKHR",
)

PARTIAL = (10, 2, 1)
"""Lavapipe's last subgroup has 4 of 8 lanes, and each of Intel's has 10 of 16."""
LONG_ROWS = (19, 2, 1)
"""Intel ends a subgroup with each row, so that they have 16, 3, 16 and 3 lanes."""
FULL = (8, 2, 1)
BLOCKS = 16

_IDS = (
    "gpu.lane_id",
    *(f"gpu.{n} : index" for n in ("subgroup_id", "num_subgroups", "subgroup_size")),
)


@cache_per_driver
def _ids(target, block):
    steps = [f"%id = {op}\n%y = arith.index_cast %id : index to i32" for op in _IDS]
    program = Program(per_thread("i32", steps, block), target)
    return launch(program, np.zeros((len(steps), 1, prod(block)), np.int32), block)[:, 0]


def ids(target, block):
    """Return each thread's lane, subgroup, count of subgroups and subgroup size."""
    return _ids("vulkan1.1" if is_vulkan(target) else "opencl2.2", block)


@pytest.mark.parametrize("target", [SUBGROUP_VULKAN, OPENCL], ids=target_id)
@pytest.mark.parametrize("block", [PARTIAL, LONG_ROWS])
def test_ids(target, block):
    lane, subgroup, count, full_size = ids(target, block)
    assert set(count) == {subgroup.max() + 1}
    assert len(set(full_size)) == 1
    assert lane.max() < full_size[0]
    for number in range(count[0]):
        lanes = lane[subgroup == number]
        assert sorted(lanes) == list(range(len(lanes)))


def check_reduce(target, block, kind, given, found, size=None, stride=1, active=True):
    lane, subgroup, *_ = ids(target, block)
    cluster = lane // (size * stride) * stride + lane % stride if size else 0
    groups = np.where(active, subgroup * 1000 + cluster, -1)
    for group in set(groups) - {-1}:
        members = groups == group
        expected = reduce(kind, np.moveaxis(given[:, members], 1, 0))
        assert_same(kind, found[:, members], expected[:, None])


@pytest.mark.parametrize(
    ("target", "scalar"),
    [
        *((target, scalar) for target in (VULKAN, OPENCL) for scalar in DTYPES),
        *((VULKAN_SHUFFLE, scalar) for scalar in ("i8", "i64", "f16", "f64")),
        *((SUBGROUP_VULKAN, scalar) for scalar in ("i8", "i64", "f32")),
        *((VULKAN_ARITHMETIC, scalar) for scalar in ("i16", "f32")),
        *((OPENCL_GROUPS + "+Float16", scalar) for scalar in ("i64", "f16", "f32")),
    ],
    ids=target_id,
)
def test_every_kind_and_type_is_reduced(target, scalar):
    kinds = kinds_of(scalar)
    steps = [f"%y = gpu.subgroup_reduce {kind} %x : ({scalar}) -> {scalar}" for kind in kinds]
    inputs = np.array([terms(scalar, kind, (BLOCKS, prod(PARTIAL))) for kind in kinds])
    if "f" in scalar:
        inputs[2:, :8] = special_terms(scalar, prod(PARTIAL))
    outputs = launch(Program(per_thread(scalar, steps, PARTIAL), target), inputs, PARTIAL)
    for kind, given, found in zip(kinds, inputs, outputs, strict=True):
        check_reduce(target, PARTIAL, kind, given, found)


CLUSTERS = [
    ("add", 1, 1),
    ("add", 4, 1),
    ("mul", 2, 4),
    ("maxsi", 4, 2),
    ("minui", 2, 2),
    ("xor", 8, 1),
]


def cluster_steps(type_, clusters):
    return [
        f"%y = gpu.subgroup_reduce {kind} %x cluster(size = {size}, stride = {stride})"
        f" : ({type_}) -> {type_}"
        for kind, size, stride in clusters
    ]


@pytest.mark.parametrize(
    "target", [VULKAN, VULKAN_SHUFFLE, VULKAN_ARITHMETIC, OPENCL, OPENCL_GROUPS], ids=target_id
)
def test_clusters_of_vectors(target):
    inputs = terms("i16", "add", (len(CLUSTERS), 2, prod(PARTIAL), 2))
    source = per_thread("vector<2xi16>", cluster_steps("vector<2xi16>", CLUSTERS), PARTIAL)
    outputs = launch(Program(source, target), inputs, PARTIAL)
    for (kind, *cluster), given, found in zip(CLUSTERS, inputs, outputs, strict=True):
        check_reduce(target, PARTIAL, kind, given, found, *cluster)


@pytest.mark.parametrize("block", [LONG_ROWS, (8, 4, 1), (3, 3, 1)], ids=str)
@pytest.mark.parametrize(
    "target", [NARROW_SHUFFLE, SUBGROUP_VULKAN, OPENCL, OPENCL_GROUPS], ids=target_id
)
def test_any_subgroup_may_be_short(target, block):
    cases = [("xor", None, 1), ("add", 2, 2), ("add", 2, 1)]
    steps = ["%y = gpu.subgroup_reduce xor %x : (i32) -> i32", *cluster_steps("i32", cases[1:])]
    if block[0] < 4 and not is_vulkan(target):  # Rows of three have no room for the stride.
        del cases[1], steps[1]
    inputs = terms("i32", "add", (len(steps), 2, prod(block)))
    outputs = launch(Program(per_thread("i32", steps, block), target), inputs, block)
    for (kind, *cluster), given, found in zip(cases, inputs, outputs, strict=True):
        check_reduce(target, block, kind, given, found, *cluster)


def lanes_in(mask):
    """Return the prelude and guard with which only some lanes run."""
    prelude = f"""%lane = gpu.lane_id
    %mask = arith.constant {mask} : index
    %shifted = arith.shrui %mask, %lane : index"""
    return {"prelude": prelude, "guard": "arith.index_cast %shifted : index to i1"}


SOME_LANES = [
    (VULKAN, 0b10110100),
    (VULKAN_BALLOT, 0b10110100),
    (VULKAN_ARITHMETIC, 0b01101110),
    (OPENCL, 0b1010110100),
    (OPENCL_GROUPS, 0b0101101110),
]


@pytest.mark.parametrize(("target", "mask"), SOME_LANES, ids=lambda value: target_id(str(value)))
def test_only_the_lanes_that_run_are_reduced(target, mask):
    steps = ["%y = gpu.subgroup_reduce add %x : (i32) -> i32", *cluster_steps("i32", CLUSTERS[1:4])]
    inputs = terms("i32", "add", (len(steps), 2, prod(PARTIAL)))
    source = per_thread("i32", steps, PARTIAL, **lanes_in(mask))
    outputs = launch(Program(source, target), inputs, PARTIAL)
    active = mask >> ids(target, PARTIAL)[0] & 1
    cases = [("add", None, 1), *CLUSTERS[1:4]]
    for (kind, *cluster), given, found in zip(cases, inputs, outputs, strict=True):
        check_reduce(target, PARTIAL, kind, given, found, *cluster, active)


@pytest.mark.also_on("intel")
def test_a_strided_cluster_is_reduced_in_a_loop_that_lanes_might_skip():
    step = """%past = arith.constant 99 : index
    %y = scf.for %i = %t to %past step %past iter_args(%v = %x) -> i32 {
      %sum = gpu.subgroup_reduce add %v cluster(size = 4, stride = 2) : (i32) -> i32
      scf.yield %sum : i32
    }"""
    program = Program(per_thread("i32", [step], PARTIAL), OPENCL)
    inputs = terms("i32", "add", (1, 2, prod(PARTIAL)))
    check_reduce(OPENCL, PARTIAL, "add", inputs[0], launch(program, inputs, PARTIAL)[0], 4, 2)


SOURCE_LANES = {"xor": np.bitwise_xor, "up": np.subtract, "down": np.add, "idx": lambda _, n: n}
_ONLY_IF_VALID = "%y = arith.select %valid, %moved, %x : {}"


def expected_moves(given, lane, source, valid):
    threads = np.arange(len(lane))
    return given[np.where(valid, threads - lane + source, threads)]


@pytest.mark.parametrize("target", [VULKAN, VULKAN_SHUFFLE, OPENCL], ids=target_id)
def test_shuffles_with_any_offset_and_width(target):
    """A block's number gives the offset, from -2 to 9, and the width, from 1 to 8."""
    prelude = """%number = arith.index_cast %b : index to i32
    %one = arith.constant 1 : i32
    %two = arith.constant 2 : i32
    %eight = arith.constant 8 : i32
    %quotient = arith.divui %number, %eight : i32
    %offset = arith.subi %quotient, %two : i32
    %remainder = arith.remui %number, %eight : i32
    %width = arith.addi %remainder, %one : i32
    %invalid = arith.constant -1 : i32"""
    steps = [
        f"""%moved, %valid = gpu.shuffle {mode} %x, %offset, %width : i32
        %y = arith.select %valid, %moved, %invalid : i32"""
        for mode in SOURCE_LANES
    ]
    inputs = np.arange(4 * 96 * prod(FULL), dtype=np.int32).reshape(4, 96, -1)
    outputs = launch(Program(per_thread("i32", steps, FULL, prelude), target), inputs, FULL)
    lane = ids(target, FULL)[0]
    for step, (mode, source_of) in enumerate(SOURCE_LANES.items()):
        for block in range(96):
            source, width = source_of(lane, block // 8 - 2), block % 8 + 1
            valid = (lane < width) & (source >= 0) & (source < width)
            moved = expected_moves(inputs[step, block], lane, source, valid)
            assert_same(mode, outputs[step, block], np.where(valid, moved, -1))


@pytest.mark.parametrize("target", [SUBGROUP_VULKAN, OPENCL], ids=target_id)
def test_a_lane_beyond_the_subgroup_is_not_valid_whatever_the_width(target):
    step = """%one = arith.constant 1 : i32
    %moved, %valid = gpu.shuffle down %x, %one, %x : i32
    %y = arith.extui %valid : i1 to i32"""
    block = (16, 2, 1)
    widths = np.full((1, 1, prod(block)), 64, np.int32)
    [[valid]] = launch(Program(per_thread("i32", [step], block), target), widths, block)
    lane = ids(target, block)[0]
    assert valid.tolist() == (lane < lane.max()).tolist()


# Each op, with the lane that it reads and how many lanes take part.
MOVES = [
    ("%moved, %valid = gpu.shuffle xor %x, %three, %eight", lambda lane: lane ^ 3, 8),
    ("%moved, %valid = gpu.shuffle up %x, %three, %eight", lambda lane: lane - 3, 8),
    ("%moved, %valid = gpu.shuffle down %x, %three, %eight", lambda lane: lane + 3, 8),
    ("%moved, %valid = gpu.rotate %x, 3, 8", lambda lane: (lane + 3) % 8, 8),
    ("%moved, %valid = gpu.rotate %x, 1, 4", lambda lane: (lane + 1) % 4, 4),
    ("%moved = gpu.subgroup_broadcast %x, specific_lane %three", lambda lane: 3, 8),
    ("%moved = gpu.subgroup_broadcast %x, first_active_lane", lambda lane: 0, 8),
]


@pytest.mark.parametrize(
    ("target", "scalar", "lanes"),
    [
        *((VULKAN, scalar, 0) for scalar in DTYPES),
        *((VULKAN_SHUFFLE, scalar, 0) for scalar in ("i8", "f16", "f64")),
        *((OPENCL, scalar, 0) for scalar in ("i1", "i8", "i64", "f16", "f32", "f64")),
        (OPENCL_SHUFFLE, "i16", 2),
        (OPENCL_SHUFFLE + "+Float16", "f16", 2),
        (VULKAN, "f32", 8),
    ],
    ids=lambda value: target_id(str(value)),
)
def test_every_type_moves(target, scalar, lanes):
    type_ = f"vector<{lanes}x{scalar}>" if lanes else scalar
    prelude = "%three = arith.constant 3 : i32\n%eight = arith.constant 8 : i32"
    steps = [
        f"{'' if '%valid' in op else '%valid = arith.constant true'}\n"
        f"{op} : {type_}\n{_ONLY_IF_VALID.format(type_)}"
        for op, _, _ in MOVES
    ]
    inputs = terms(scalar, "xor", (len(MOVES), 4, prod(FULL), *([lanes] if lanes else [])))
    outputs = launch(Program(per_thread(type_, steps, FULL, prelude), target), inputs, FULL)
    lane = ids(target, FULL)[0]
    for (op, source_of, width), given, found in zip(MOVES, inputs, outputs, strict=True):
        source = source_of(lane)
        valid = (lane < width) & (source >= 0) & (source < width)
        assert_same(op, found, np.array([expected_moves(g, lane, source, valid) for g in given]))


@pytest.mark.parametrize(
    ("target", "mask"),
    [(VULKAN, 0b10110100), (VULKAN_BALLOT, 0b11100000), (OPENCL, 0xFF), (OPENCL_GROUPS, None)],
    ids=lambda value: target_id(str(value)),
)
def test_broadcasts_from_the_first_lane_that_runs_and_from_a_chosen_one(target, mask):
    steps = [
        "%y = gpu.subgroup_broadcast %x, first_active_lane : i32",
        """%chosen = arith.index_cast %b : index to i32
        %y = gpu.subgroup_broadcast %x, specific_lane %chosen : i32""",
    ]
    source = per_thread("i32", steps, FULL, **(lanes_in(mask) if mask else {}))
    inputs = terms("i32", "add", (2, 8, prod(FULL)))
    outputs = launch(Program(source, target), inputs, FULL)
    lane = ids(target, FULL)[0]
    active = (mask or 0xFF) >> lane & 1 == 1
    for block in lane[active]:
        for step, source_lane in enumerate([lane[active].min(), block]):
            expected = expected_moves(inputs[step, block], lane, source_lane, active)
            assert_same("broadcast", outputs[step, block][active], expected[active])


@pytest.mark.parametrize("target", [VULKAN, OPENCL], ids=target_id)
def test_a_short_loop_of_shuffles_sums_a_subgroup(target):
    step = """%zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %three = arith.constant 3 : i32
    %eight = arith.constant 8 : i32
    %y = scf.for %i = %zero to %three step %one iter_args(%v = %x) -> i32 : i32 {
      %distance = arith.shli %one, %i : i32
      %other, %valid = gpu.shuffle xor %v, %distance, %eight : i32
      %sum = arith.addi %v, %other : i32
      scf.yield %sum : i32
    }"""
    inputs = terms("i32", "add", (1, 2, prod(FULL)))
    outputs = launch(Program(per_thread("i32", [step], FULL), target), inputs, FULL)
    check_reduce(target, FULL, "add", inputs[0], outputs[0])


@pytest.mark.parametrize("target", [OPENCL, OPENCL_GROUPS, OPENCL_SHUFFLE], ids=target_id)
def test_a_required_size_that_does_not_divide_the_block(target):
    body = """%t = gpu.thread_id x
    %x = memref.load %sums[%t] : memref<20xi32>
    %sum = gpu.subgroup_reduce add %x : (i32) -> i32
    memref.store %sum, %sums[%t] : memref<20xi32>
    %count = gpu.num_subgroups : index
    memref.store %count, %counts[%t] : memref<20xindex>"""
    abi = "workgroup_size = [20, 1, 1], subgroup_size = 8"
    source = kernel("%sums: memref<20xi32>, %counts: memref<20xindex>", body, abi)
    x = np.arange(20, dtype=np.int32)
    sums, counts = run_kernel(source, f"{target}+SubgroupDispatch", [x, np.zeros(20, np.int64)])
    assert sums.tolist() == [28] * 8 + [92] * 8 + [70] * 4
    assert set(counts) == {3}
