"""Loops that the user mapped to the GPU."""

from __future__ import annotations

from gpuspv.mlir.ir.op import Op


def is_mapped(op: Op) -> bool:
    return False
