"""Kernels that name lanes which a device's subgroups may not have."""

import numpy as np
import pytest

from tests.lowering.collectives.threads import launch, per_thread
from tests.lowering.sources import built, kernel
from tests.support.drivers import DriverError
from tests.support.kernels import OPENCL, RICH_VULKAN, SUBGROUP_VULKAN, Program, target_id
from tests.support.spirv import assemble
from tests.support.tools import using

NUMBERS = "\n".join(f"%c{n} = arith.constant {n} : i32" for n in (1, 8, 12, 16))
WIDE = {
    "xor": "%y, %valid = gpu.shuffle xor %x, %c8, %c16 : i32",
    "down": "%y, %valid = gpu.shuffle down %x, %c1, %c16 : i32",
    "idx": "%y, %valid = gpu.shuffle idx %x, %c1, %c16 : i32",
    "rotate": "%y, %valid = gpu.rotate %x, 1, 16 : i32",
    "broadcast": "%y = gpu.subgroup_broadcast %x, specific_lane %c12 : i32",
    "cluster": "%y = gpu.subgroup_reduce add %x cluster(size = 8, stride = 2) : (i32) -> i32",
}
THREADS = np.arange(16, dtype=np.int32)


def run(step, target, block, is_fixed=True):
    program = Program(per_thread("i32", [step], block if is_fixed else None, NUMBERS), target)
    return launch(program, THREADS.reshape(1, 1, 16), block).ravel().tolist()


@pytest.mark.parametrize("name", WIDE)
def test_a_device_with_too_few_lanes_is_refused(name):
    with pytest.raises(DriverError, match=r"subgroups of at least 1[36] lanes"):
        run(WIDE[name], RICH_VULKAN, (16, 1, 1))


@pytest.mark.parametrize("is_fixed", [True, False], ids=["fixed", "launched"])
@pytest.mark.parametrize("target", [SUBGROUP_VULKAN, OPENCL], ids=target_id)
def test_a_block_of_short_rows_is_refused(target, is_fixed):
    with pytest.raises(DriverError, match="16 lanes"):
        run(WIDE["xor"], target, (8, 2, 1), is_fixed)


@pytest.mark.parametrize("target", [OPENCL], ids=target_id)
def test_a_device_with_enough_lanes_runs_it(target):
    assert run(WIDE["xor"], target, (16, 1, 1)) == (THREADS ^ 8).tolist()


@pytest.mark.parametrize("target", [SUBGROUP_VULKAN, OPENCL], ids=target_id)
def test_neighbours_are_swapped_whatever_the_width(target):
    step = "%y, %valid = gpu.shuffle xor %x, %c1, %c16 : i32"
    assert run(step, target, (8, 2, 1)) == (THREADS ^ 1).tolist()


def test_a_small_block_needs_no_more_lanes_than_it_has_threads():
    [record] = built(per_thread("i32", [WIDE["down"]], (4, 1, 1), NUMBERS), OPENCL)[0]["kernels"]
    assert record["min_subgroup_size"] == 4


def test_on_opencl_a_subgroup_s_ids_need_a_device_with_subgroups():
    source = per_thread("index", ["%y = gpu.lane_id"], (4, 1, 1))
    assert built(source, "opencl1.2")[0]["kernels"][0]["features"] == ["subgroups"]


# Counts the lanes after a loop that has two entries, which a driver's optimiser can make.
TWO_ENTRIES = """
    OpCapability Addresses
    OpCapability Kernel
    OpCapability Int64
    OpCapability Groups
    OpMemoryModel Physical64 OpenCL
    OpEntryPoint Kernel %k "k" %ids
    OpDecorate %ids BuiltIn LocalInvocationId
    %void = OpTypeVoid
    %bool = OpTypeBool
    %int = OpTypeInt 32 0
    %long = OpTypeInt 64 0
    %long3 = OpTypeVector %long 3
    %input = OpTypePointer Input %long3
    %buffer = OpTypePointer CrossWorkgroup %int
    %function = OpTypeFunction %void %buffer
    %relaxed = OpConstant %int 0
    %one = OpConstant %int 1
    %subgroup = OpConstant %int 3
    %hundred = OpConstant %int 100
    %ids = OpVariable %input Input
    %k = OpFunction %void None %function
    %data = OpFunctionParameter %buffer
    %start = OpLabel
    %all = OpLoad %long3 %ids
    %t = OpCompositeExtract %long %all 0
    %own = OpInBoundsPtrAccessChain %buffer %data %t
    %x = OpLoad %int %own
    %is_one = OpIEqual %bool %x %one
    OpBranchConditional %is_one %first %second
    %first = OpLabel
    %a = OpAtomicIAdd %int %own %one %relaxed %hundred
    OpBranch %second
    %second = OpLabel
    %b = OpAtomicIAdd %int %own %one %relaxed %one
    %is_small = OpULessThan %bool %b %hundred
    OpBranchConditional %is_small %first %end
    %end = OpLabel
    %lanes = OpGroupIAdd %int %subgroup Reduce %one
    OpStore %own %lanes
    OpReturn
    OpFunctionEnd
"""


@pytest.mark.system
def test_intel_keeps_its_subgroups_in_a_kernel_that_it_cannot_vectorise():
    body = """%x = affine.load %data[0] : memref<8xi32>
    %y = gpu.subgroup_reduce add %x : (i32) -> i32
    affine.store %y, %data[0] : memref<8xi32>"""
    program = Program(kernel("%data: memref<8xi32>", body, "workgroup_size = [8, 1, 1]"), OPENCL)
    binary = assemble(TWO_ENTRIES, "--target-env", "spv1.0")
    program.artefact = program.artefact._replace(binary=binary)
    with using("intel"):
        assert program.run([THREADS[:8]])[0].tolist() == [8] * 8
