"""Finds the allocations in kernels whose size is not a constant."""

from __future__ import annotations

from gpuspv.mlir.ir.folding import integer_of
from gpuspv.mlir.ir.op import Op


def bound_allocations(module: Op) -> None:
    allocations = list(filter(_is_dynamic, module.nested()))
    if allocations:
        # Most kernels have none, and need not load the analyses.
        from gpuspv.passes.expand.bounded import allocate_largest

        allocate_largest(module, allocations)


def _is_dynamic(op: Op) -> bool:
    if op.name not in ("memref.alloc", "memref.alloca") or op.group("symbols"):
        return False
    return any(integer_of(size) is None for size in op.inputs)
