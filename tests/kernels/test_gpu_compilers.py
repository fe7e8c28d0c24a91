"""AMD's and Intel's GPU compilers take every whole kernel, and keep it in registers."""

import pytest

from tests.kernels import KERNELS, NEED_OPTIONAL_FEATURES, case
from tests.lowering.sources import kernel
from tests.support.gpu_compilers import CompilerError, machine_code
from tests.support.kernels import BARE_VULKAN, Program

pytestmark = pytest.mark.system

_NAVI21 = """
    Int8 Int16 Int64 Float16 Float64 StorageBuffer8BitAccess StorageBuffer16BitAccess Int64Atomics
    SignedZeroInfNanPreserve GroupNonUniformArithmetic GroupNonUniformBallot
    GroupNonUniformClustered GroupNonUniformShuffle GroupNonUniformShuffleRelative
"""
_INTEL = """
    Float16 Float64 Int64Atomics Groups GroupNonUniformArithmetic GroupNonUniformBallot
    GroupNonUniformClustered GroupNonUniformShuffle GroupNonUniformShuffleRelative
"""
TARGETS = {
    "amd-bare": BARE_VULKAN,
    "amd": "+".join(["vulkan1.3", *_NAVI21.split()]),
    "igc-bare": "opencl1.2",
    "igc": "+".join(["opencl3.0", *_INTEL.split()]),
}
on_both_compilers = pytest.mark.parametrize("gpu", ["amd", "igc"])


@pytest.mark.parametrize(
    ("name", "gpu"),
    [
        (name, gpu)
        for name in KERNELS
        for gpu in TARGETS
        if not (gpu.endswith("bare") and name in NEED_OPTIONAL_FEATURES)
    ],
)
def test_a_kernel_compiles_without_spills(name, gpu):
    program = Program(KERNELS[name], TARGETS[gpu])
    codes = machine_code(program.artefact, case(name).block)
    assert {name: code.spills for name, code in codes.items()} == dict.fromkeys(
        program.signatures, 0
    )


def reversing(count):
    """Return a kernel that holds `count` vectors in each thread across a barrier."""
    loads, stores = [], []
    for n in range(count):
        place = "memref<?x?xvector<4xf32>>"
        loads.append(f"%c{n} = arith.constant {n} : index")
        loads.append(f"%v{n} = memref.load %a[%c{n}, %t] : {place}")
        stores.append(f"memref.store %v{n}, %a[%c{count - 1 - n}, %t] : {place}")
    body = "\n".join(["%t = gpu.thread_id x", *loads, "gpu.barrier", *stores])
    return kernel("%a: memref<?x?xvector<4xf32>>", body)


@on_both_compilers
def test_instructions_and_spills_are_counted(gpu):
    [small], [large] = (
        machine_code(Program(reversing(count), TARGETS[gpu]).artefact).values() for count in (2, 80)
    )
    assert large.instructions > 10 * small.instructions > 0
    assert large.spills > small.spills == 0
    assert len(large.assembly.splitlines()) >= large.instructions


@on_both_compilers
def test_a_refusal_is_noticed(gpu):
    artefact = Program(KERNELS["saxpy"], TARGETS[gpu]).artefact
    with pytest.raises(CompilerError):
        machine_code(artefact._replace(binary=artefact.binary[:100]))
