"""The expansions of affine ops, parallel loops and views.

A rule takes a builder that stands before its op, and returns the values that replace the results.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from gpuspv.mlir.builder import Operand
from gpuspv.mlir.ir.op import Op
from gpuspv.passes.expand import affine, parallel, views
from gpuspv.passes.expand.builder import Expander, functions_in

RULES: dict[str, Callable[[Expander, Op], Sequence[Operand]]] = {
    "affine.apply": affine.apply,
    "affine.min": affine.apply,
    "affine.max": affine.apply,
    "affine.load": affine.load,
    "affine.store": affine.store,
    "affine.vector_load": affine.vector_load,
    "affine.vector_store": affine.vector_store,
    "affine.delinearize_index": affine.delinearize,
    "affine.linearize_index": affine.linearize,
    "affine.for": affine.for_loop,
    "affine.if": affine.if_in_set,
    "affine.parallel": parallel.affine_parallel,
    "scf.parallel": parallel.scf_parallel,
    "scf.forall": parallel.forall,
    "memref.subview": views.subview,
    "memref.transpose": views.transpose,
    "memref.expand_shape": views.expand_shape,
    "memref.collapse_shape": views.collapse_shape,
    "memref.reshape": views.reshape,
}


def expand(root: Op) -> None:
    for function in functions_in(root):
        b = Expander(function)
        for op in [op for op in function.nested() if op.name in RULES]:
            b.move_to(op)
            b.replace(op, RULES[op.name](b, op))
