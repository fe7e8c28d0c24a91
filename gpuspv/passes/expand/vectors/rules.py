"""Which rule expands each vector op, and the walk that runs them."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from xdsl.dialects.builtin import VectorType
from xdsl.ir import Block, SSAValue

from gpuspv.mlir.builder import Value
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.op import Op, ops_of
from gpuspv.passes.expand.builder import functions_in
from gpuspv.passes.expand.vectors import large, memory, reductions, shapes
from gpuspv.passes.expand.vectors.carried import carry_in_memory, pass_in_memory
from gpuspv.passes.expand.vectors.costs import needs_loops
from gpuspv.passes.expand.vectors.lanes import LaneBuilder, is_splat, is_variable

Rule = Callable[[LaneBuilder, Op], Sequence[Value]]

RULES: dict[str, Rule] = {
    "vector.bitcast": shapes.bitcast,
    "vector.constant_mask": shapes.mask,
    "vector.create_mask": shapes.mask,
    "vector.step": shapes.step,
    "vector.compressstore": memory.packed,
    "vector.expandload": memory.packed,
    "vector.gather": memory.scattered,
    "vector.scatter": memory.scattered,
    "vector.maskedload": memory.contiguous,
    "vector.maskedstore": memory.contiguous,
    "vector.transfer_read": memory.transfer,
    "vector.transfer_write": memory.transfer,
    "vector.contract": reductions.contract,
    "vector.multi_reduction": reductions.multi_reduction,
    "vector.outerproduct": reductions.outer_product,
    "vector.reduction": reductions.reduction,
    "vector.scan": reductions.scan,
}
_AT_A_COMPUTED_POSITION: dict[str, Rule] = {
    "vector.extract": shapes.extract,
    "vector.insert": shapes.insert,
}
_WHEN_LARGE: dict[str, Rule] = {
    "arith.constant": large.constant,
    "builtin.unrealized_conversion_cast": large.elementwise,
    "vector.broadcast": large.rearrange,
    "vector.deinterleave": large.rearrange,
    "vector.extract": large.extract,
    "vector.extract_strided_slice": large.rearrange,
    "vector.fma": large.elementwise,
    "vector.insert": large.insert,
    "vector.insert_strided_slice": large.insert_slice,
    "vector.interleave": large.rearrange,
    "vector.load": memory.contiguous,
    "vector.shape_cast": large.shape_cast,
    "vector.shuffle": large.shuffle,
    "vector.store": memory.contiguous,
    "vector.transpose": large.rearrange,
}
EXPANDED = (*RULES, "vector.mask")
"""The ops that host code never sees."""


def expand_vectors(root: Op) -> None:
    if root.name == "gpu.module":
        pass_in_memory(root)
    symbols: set[str] = set()
    for function in functions_in(root):
        b = LaneBuilder(function, symbols)
        for op in [op for op in function.nested() if op.regions]:
            carry_in_memory(b, op)
        _expand_regions(b, function)
        for op in reversed(b.stand_ins):
            if op.results[0].first_use is None:
                op.replace_by(())


def _expand_regions(b: LaneBuilder, parent: Op) -> None:
    for region in parent.regions:
        # Blocks need not run in the order that they are written in, so they share no array.
        is_graph = region.first_block is not region.last_block
        for block in region.blocks:
            if is_graph:
                b.spare.clear()
            _expand_block(b, block)
        if is_graph:
            b.spare.clear()


def _expand_block(b: LaneBuilder, block: Block) -> None:
    in_memory: list[SSAValue] = []
    for op in ops_of(block):
        if op.name == "vector.mask":
            in_memory += _expand_masked(b, op)
        elif op.regions:
            _expand_regions(b, op)
        else:
            in_memory += _expand_op(b, op)
        if in_memory:
            in_memory = _release_dead(b, in_memory)


def _release_dead(b: LaneBuilder, vectors: list[SSAValue]) -> list[SSAValue]:
    """Let later ops reuse the arrays of the vectors whose users have all been expanded."""
    for vector in vectors:
        if vector.first_use is None and vector in b.arrays and is_variable(b.arrays[vector]):
            b.release(b.arrays.pop(vector))
    return [vector for vector in vectors if vector.first_use is not None]


def _expand_masked(b: LaneBuilder, op: Op) -> list[SSAValue]:
    block = op.body.block
    b.move_to(op)
    inner = ops_of(block)[:-1]
    ending = b.splice(block, [])
    b.mask = b.lanes(op.inputs[0])
    b.passthru = b.lanes(op.inputs[1]) if op.group("passthru") else None
    in_memory = [vector for each in inner for vector in _expand_op(b, each)]
    b.mask = b.passthru = None
    op.replace_by(ending.inputs)
    return in_memory


def _expand_op(b: LaneBuilder, op: Op) -> list[SSAValue]:
    """Expand an op if it needs that, and return those of its results that now lie in memory."""
    b.loops = needs_loops(op, is_masked=b.mask is not None)
    if op.name == "vector.bitcast" and b.is_in_kernel and not b.loops and _packs_bytes(op):
        return []
    rule = RULES.get(op.name) or (_rule_for_large(b, op) if b.loops else None)
    if rule is None and op.name in _AT_A_COMPUTED_POSITION and op.group("position"):
        rule = _AT_A_COMPUTED_POSITION[op.name]
    if rule is None:
        return []
    b.move_to(op)
    results = rule(b, op)
    b.replace(op, results)
    while b.temporaries:
        b.release(b.temporaries.pop())
    return [result.ssa for result in results if result.ssa in b.arrays]


def _packs_bytes(op: Op) -> bool:
    """A kernel keeps such a cast, since dot products, loads and stores take the words whole."""
    old, new = (types.element_of(value.type) for value in (*op.inputs, *op.results))
    return (old is types.I8 and new is types.I32) or (old is types.I32 and new is types.I8)


def _rule_for_large(b: LaneBuilder, op: Op) -> Rule | None:
    if op.results and is_splat(op.results[0]):  # Its users read the scalar.
        b.stand_ins.append(op)
        return None
    if op.name in ("memref.load", "memref.store", "vector.load", "vector.store"):
        memref = op.inputs[0 if op.results else 1].type
        if isinstance(types.element_of(memref), VectorType):
            return memory.large_element if memory.can_view_as_scalars(memref) else None
    elif op.name == "vector.extract" and not op.group("position"):
        if op.inputs[0] not in b.arrays and not is_splat(op.inputs[0]):
            return None
    elif op.name == "builtin.unrealized_conversion_cast":
        shapes = {types.shape_of(value.type) for value in (*op.inputs, *op.results)}
        if len(shapes) > 1 or not len(op.inputs) == len(op.results) == 1:
            return None
    is_elementwise = op.name.startswith(("arith.", "math."))
    return _WHEN_LARGE.get(op.name, large.elementwise if is_elementwise else None)
