"""Every kind of atomic on every type, in buffers and in workgroup memory."""

import math
from collections import Counter

import numpy as np
import pytest

from tests.conformance.edges import edge_values
from tests.conformance.scalars import F16, FLOATS, I1, I8, I16, I32, I64, integer
from tests.conformance.semantics import arith_rule
from tests.support.kernels import BARE_VULKAN, TARGETS, run_kernel, target_id

GROUPS, THREADS = 2, 64

INTEGER_KINDS = {name: name for name in ("addi", "muli", "andi", "ori", "xori")} | {
    name: f"{name}i" for name in ("maxs", "maxu", "mins", "minu")
}
FLOAT_KINDS = {
    name: name for name in ("addf", "mulf", "maximumf", "minimumf", "maxnumf", "minnumf")
}

KERNEL = """
!t = {type}
!cells = memref<{kinds}x64x!t>
!shared = memref<{kinds}x64x!t, #gpu.address_space<workgroup>>
!each = memref<{kinds}x2x64x!t>
gpu.module @kernels {{
  gpu.func @atomics(%places: memref<64xindex>, %values: !each, %cells: !cells, %olds: !each,
                    %copies: !each, %shared_olds: !each) workgroup(%shared: !shared) kernel {{
    %t = gpu.thread_id x
    %group = gpu.block_id x
    %place = memref.load %places[%t] : memref<64xindex>
    affine.for %k = 0 to {kinds} {{
      %start = memref.load %copies[%k, %group, %t] : !each
      memref.store %start, %shared[%k, %t] : !shared
    }}
    gpu.barrier
    {atomics}
    gpu.barrier
    affine.for %k = 0 to {kinds} {{
      %end = memref.load %shared[%k, %t] : !shared
      memref.store %end, %copies[%k, %group, %t] : !each
    }}
    gpu.return
  }}
}}
"""


def updates(t):
    """Return, for each kind, the function from a cell and an operand to the cell's next value."""
    kinds = FLOAT_KINDS if t.is_float else INTEGER_KINDS
    kinds = {**kinds, "generic": "subf" if t.is_float else "subi"}
    functions = {kind: arith_rule(name, t).compute for kind, name in kinds.items()}
    return {**functions, "assign": lambda old, value: (value,)}


def atomic(t, kind, k, memory):
    address = f"%{memory}[%k{k}, %place]"
    if kind != "generic":
        return f"memref.atomic_rmw {kind} %v{k}, {address} : (!t, !{memory}) -> !t"
    return f"""memref.generic_atomic_rmw {address} : !{memory} {{
      ^bb0(%current: !t):
        %next = arith.{"subf" if t.is_float else "subi"} %current, %v{k} : !t
        memref.atomic_yield %next : !t
      }}"""


def source(t, kinds):
    lines = []
    for k, kind in enumerate(kinds):
        lines.append(f"%k{k} = index.constant {k}")
        lines.append(f"%v{k} = memref.load %values[%k{k}, %group, %t] : !each")
        for memory, olds in (("cells", "olds"), ("shared", "shared_olds")):
            lines.append(f"%{memory}{k} = {atomic(t, kind, k, memory)}")
            lines.append(f"memref.store %{memory}{k}, %{olds}[%k{k}, %group, %t] : !each")
    return KERNEL.format(type=t.name, kinds=len(kinds), atomics="\n    ".join(lines))


def operands(t, kind, count, rng):
    values = edge_values(t)
    if t.is_float:
        # Vulkan may flush subnormals, and MLIR lets maxnumf and minnumf pick either zero.
        values = [v for v in values if t == F16 or not 0 < abs(v) < 0.01]
        values = [v for v in values if "num" not in kind or v != 0 or math.copysign(1, v) > 0]
    return t.array([values[i] for i in rng.integers(len(values), size=count)])


def assert_serial(t, update, label, places, start, values, olds, end):
    """Whatever the order, each value written to a cell is read once, or else it is the last."""
    written = Counter((cell, repr(value)) for cell, value in enumerate(t.values(start)))
    read = Counter((cell, repr(value)) for cell, value in enumerate(t.values(end)))
    cells = np.broadcast_to(places, values.shape).ravel().tolist()
    for cell, value, old in zip(cells, t.values(values), t.values(olds), strict=True):
        read[cell, repr(old)] += 1
        written[cell, repr(update(old, value)[0])] += 1
    assert read == written, f"{label}: saw {list(read - written)}, not {list(written - read)}"


@pytest.mark.parametrize(
    ("t", "target"),
    [
        pytest.param(t, target, id=f"{t.name}-{target_id(target)}")
        for target in TARGETS
        for t in (I1, I8, I16, integer(24), I32, I64, *FLOATS)
        if target != BARE_VULKAN or not t.is_wide
    ],
)
def test_every_kind_is_atomic(t, target):
    rng = np.random.default_rng(t.bits)
    kinds = updates(t)
    # Most threads have a cell each, in a word that others share. The rest fight over three.
    places = np.array([*range(48), *(57 + thread % 3 for thread in range(16))])
    values = np.stack([operands(t, kind, GROUPS * THREADS, rng) for kind in kinds])
    values = values.reshape(len(kinds), GROUPS, THREADS)
    start = np.stack([operands(t, kind, THREADS, rng) for kind in kinds])
    copies = np.stack([start] * GROUPS, axis=1)
    args = [places, values, start, np.zeros_like(values), copies, np.zeros_like(values)]
    results = run_kernel(source(t, kinds), target, args, (GROUPS, 1, 1), (THREADS, 1, 1))
    _, _, end, olds, shared_end, shared_olds = results
    for k, (kind, update) in enumerate(kinds.items()):
        assert_serial(
            t, update, f"{kind} on a buffer", places, start[k], values[k], olds[k], end[k]
        )
        for group in range(GROUPS):
            run = values[k, group], shared_olds[k, group], shared_end[k, group]
            assert_serial(t, update, f"{kind} on workgroup memory", places, start[k], *run)
