"""Ops on four bytes at a time."""

from __future__ import annotations

from functools import reduce
from operator import add

from gpuspv.lowering.core.context import Context
from gpuspv.lowering.core.rules import rule
from gpuspv.lowering.core.vectors import Vector
from gpuspv.lowering.numerics.packing import pack, unpack
from gpuspv.mlir.ir.op import Op
from gpuspv.spirv.grammar import ENUMS
from gpuspv.spirv.values import Value

_PACKED = "DotProductInput4x8BitPacked"
_SIGNS = {"spirv.SDot": (True, True), "spirv.SUDot": (True, False), "spirv.UDot": (False, False)}


@rule(*_SIGNS)
def dot(context: Context, op: Op, *factors: Vector) -> Value:
    spirv, byte = context.spirv, context.kind(op.inputs[0].type)
    if spirv.needs.allows("DotProduct") and spirv.needs.allows(_PACKED):
        spirv.needs.require(_PACKED)
        words = [pack(byte, factor.lanes()).id for factor in factors]
        form = ENUMS["PackedVectorFormat"]["PackedVectorFormat4x8Bit"]
        return spirv.emit(op.name.removeprefix("spirv."), spirv.u32, *words, form)
    left, right = (
        byte.widen(factor.chunks[0], is_signed).resize(spirv.u32, is_signed)
        for factor, is_signed in zip(factors, _SIGNS[op.name], strict=True)
    )
    return reduce(add, (left * right).split())


@rule("vector.bitcast")
def regroup(context: Context, op: Op, source: Vector) -> Vector:
    """Only casts between bytes and words are left unexpanded, so that a word can stay whole."""
    kind, byte = context.kind(op.inputs[0].type), context.backend.kind("i8")
    if kind.bits == 8:
        return Vector.of([pack(byte, chunk.split()) for chunk in source.chunks])
    return Vector.of([lane for word in source.lanes() for lane in unpack(byte, word)])
