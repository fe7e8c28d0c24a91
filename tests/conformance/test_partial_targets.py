"""Targets between the bare and the rich, which mix native and emulated forms of one type."""

import pytest

from tests.conformance.cpu import run_on_cpu
from tests.conformance.examples import THREADS, load_examples
from tests.conformance.random_kernels.kernel import Module
from tests.conformance.random_kernels.run import wrong_seeds
from tests.conformance.scalars import F16, F64, FLOATS, INTEGERS
from tests.conformance.semantics import arith_rules, cast_rules
from tests.conformance.table import Table
from tests.support.kernels import Program, is_vulkan, target_id

STORAGE_ONLY = "storage=vulkan1.1+StorageBuffer8BitAccess+StorageBuffer16BitAccess"
ARITHMETIC_ONLY = "arithmetic=vulkan1.2+Int8+Int16+Float16"
OLDEST_OPENCL = "oldest=opencl1.2"
HALF_OPENCL = "half=opencl2.2+Float16+Float64"
DOUBLES_ONLY = "doubles=vulkan1.0+Float64"

EXAMPLES = {example.name: example for example in load_examples()}
NARROW_MEMORY = ["memory_spaces-i8", "memory_spaces-f16", "byte_views-bf16", "atomics_on_views"]
HALVES = ["memory_spaces-f16", "vector_bits", "vector_float_reductions-f16", "atomics_on_views"]


@pytest.mark.parametrize(
    "target", [STORAGE_ONLY, ARITHMETIC_ONLY, OLDEST_OPENCL, HALF_OPENCL], ids=target_id
)
def test_random_kernels(target):
    assert wrong_seeds(Module(range(100, 120), per_entry_point=10), target) == []


@pytest.mark.system
@pytest.mark.parametrize(
    ("name", "target"),
    [
        *((name, target) for name in NARROW_MEMORY for target in (STORAGE_ONLY, ARITHMETIC_ONLY)),
        ("atomics_on_views", OLDEST_OPENCL),
        *((name, HALF_OPENCL) for name in HALVES),
    ],
    ids=target_id,
)
def test_example(name, target):
    example = EXAMPLES[name]
    [(kernel, expected)] = run_on_cpu(example.source, example.arguments, THREADS).items()
    actual = Program(example.source, target).run(example.arguments[kernel], block=(THREADS, 1, 1))
    assert example.mistakes(kernel, actual, expected) == []


@pytest.mark.parametrize(
    ("t", "lanes", "target"),
    [(F64, 0, DOUBLES_ONLY), (F16, 0, HALF_OPENCL), (F16, 3, HALF_OPENCL)],
    ids=["f64 without i64", "native f16", "native f16 vectors"],
)
def test_floats_on_edge_values(t, lanes, target):
    others = (*INTEGERS, *FLOATS)
    casts = [rule for other in others for rule in cast_rules(t, other) + cast_rules(other, t)]
    table = Table([*arith_rules(t), *casts], lanes, flushes_subnormals=is_vulkan(target))
    assert table.mistakes_on(target) == []
