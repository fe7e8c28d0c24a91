"""Splits a mapped `scf.parallel` that reduces: its steps store their terms for a linalg op."""

from __future__ import annotations

from typing import cast

from xdsl.ir import Region, SSAValue

from gpuspv.mlir.analysis.lookup import ancestors
from gpuspv.mlir.builder import Builder, Value
from gpuspv.mlir.dialects import create
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.effects import Effect
from gpuspv.mlir.ir.op import Op, UnknownOp, ops_of
from gpuspv.passes.tensors.mapping import is_mapped, unmap

_WRITES = (Effect.WRITES, Effect.UNKNOWN)


def split_reductions(function: Op, on_device: bool) -> None:
    for loop in function.nested():
        if loop.name != "scf.parallel" or not loop.results or not is_mapped(loop):
            continue
        around = list(ancestors(loop))[1:]
        in_kernel = on_device or any(op.row.regions.on_device for op in around)
        if in_kernel and any(op.effect in _WRITES for op in loop.nested()):
            message = "in a kernel, a mapped 'scf.parallel' cannot both reduce and write"
            raise loop.error(message, "write in a second loop, or reduce with gpu.all_reduce")
        is_plain = all(map(types.is_scalar, loop.result_types)) and not any(
            isinstance(op, UnknownOp) for op in loop.nested()
        )
        if in_kernel or any(map(is_mapped, around)) or not is_plain:
            unmap(loop)
        else:
            _split(loop)


def _split(loop: Op) -> None:
    b, ending = Builder.before(loop), cast(Op, loop.body.block.last_op)
    *bounds, initial = loop.segments()
    firsts, ends, steps = map(b.values, bounds)
    spans = zip(firsts, ends, steps, strict=True)
    counts = [b.value("arith.ceildivsi", end - first, step).max(0) for first, end, step in spans]
    shape = [types.DYNAMIC if count.known is None else count.known for count in counts]
    sizes = [count for count in counts if count.known is None]
    memrefs = [
        b.value("memref.alloc", sizes, type=types.memref_type(type, shape))
        for type in loop.result_types
    ]
    inner = Builder.before(ending)
    counters = zip(inner.values(loop.body.block.args), firsts, steps, strict=True)
    position = [(counter - first).divui(step) for counter, first, step in counters]
    for term, memref in zip(ending.inputs, memrefs, strict=True):
        inner.op("memref.store", term, memref, position)
    inner.op("scf.reduce")
    regions = [loop.detach_region(0)]
    b.insert(create(loop.name, (), (), {}, loop.attributes, regions, [*bounds, ()]))
    totals = [_reduced(b, *each) for each in zip(memrefs, initial, ending.regions, strict=True)]
    ending.replace_by(())
    b.replace(loop, totals)


def _reduced(b: Builder, terms: Value, initial: SSAValue, combiner: Region) -> Value:
    def body(term: Value, total: Value) -> list[SSAValue]:
        values: dict[SSAValue, SSAValue] = dict(
            zip(combiner.block.args, (total.ssa, term.ssa), strict=True)
        )
        *ops, ending = ops_of(combiner.block)
        for op in ops:
            b.insert(op.clone(values))
        return [values.get(value, value) for value in ending.inputs]

    total = b.value("memref.alloc", type=types.memref_type(initial.type, ()))
    b.op("memref.store", initial, total)
    region = b.region([initial.type] * 2, body, terminator="linalg.yield")
    dimensions = list(range(len(types.shape_of(terms.type))))
    b.op("linalg.reduce", [terms, total], dimensions=dimensions, regions=[region])
    result = b.value("memref.load", total)
    for memref in (terms, total):
        b.op("memref.dealloc", memref)
    return result
