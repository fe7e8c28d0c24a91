"""The 8-bit floats, as integer and `f32` arithmetic on their bits.

What is left only moves them or casts their bits, so kernels and host code hold them as bytes.
"""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import Attribute

from gpuspv.mlir import dialects
from gpuspv.mlir.builder import Value
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.op import Op
from gpuspv.passes.expand.builder import Expander, functions_in
from gpuspv.passes.expand.byte_formats import F32, FORMATS, NEAREST, decode, encode

_COMPUTING = ("arith.", "math.", "vector.fma", "vector.print", "gpu.printf")
_REDUCTIONS = ("gpu.all_reduce", "gpu.subgroup_reduce")
_MOVING = ("arith.bitcast", "arith.constant", "arith.select")
_SCALE = types.FLOATS["f8E8M0FNU"]


def expand_byte_floats(root: Op) -> None:
    for function in functions_in(root):
        b = Expander(function)
        for op in [op for op in function.nested() if _computes_with_bytes(op)]:
            b.move_to(op)
            b.replace(op, _expansion(b, op))


def _is_byte(type_: Attribute) -> bool:
    return types.element_of(type_).name in FORMATS


def _computes_with_bytes(op: Op) -> bool:
    if not any(_is_byte(value.type) for value in (*op.inputs, *op.results)):
        return False
    if op.name == "memref.atomic_rmw":
        return op.words("kind") != ("assign",)
    if op.name in _REDUCTIONS:
        return bool(op.words("op"))
    return op.name.startswith(_COMPUTING) and op.name not in _MOVING


def _expansion(b: Expander, op: Op) -> Sequence[Value]:
    operands = b.values(op.inputs)
    mode = (*op.words("roundingmode"), NEAREST)[0]
    match op.name:
        case "arith.extf" | "arith.truncf":
            return [_converted(operands[0], op.results[0].type, mode)]
        case "arith.scaling_extf":
            result = op.results[0].type
            return [_converted(operands[0], result) * _converted(_power(operands[1]), result)]
        case "arith.scaling_truncf":
            quotient = operands[0] / _converted(_power(operands[1]), operands[0].type)
            return [_converted(quotient, op.results[0].type, mode)]
        case "math.isnormal":
            size = b.value("math.absf", decode(operands[0]))
            smallest = FORMATS[types.element_of(operands[0].type).name].smallest_normal
            return [b.value("math.isfinite", size) & size.ge(smallest)]
        case "memref.atomic_rmw":
            raise op.error(
                f"'{op.name}' can only assign an 8-bit float",
                "use memref.generic_atomic_rmw, and compute in its region",
            )
    return _in_f32(b, op, operands)


def _in_f32(b: Expander, op: Op, operands: Sequence[Value]) -> list[Value]:
    inputs = [(decode(each) if _is_byte(each.type) else each).ssa for each in operands]
    wanted = [result.type for result in op.results]
    wide = [types.with_element(type_, F32) if _is_byte(type_) else type_ for type_ in wanted]
    regions = [op.detach_region(region) for region in op.regions]
    made = b.insert(dialects.create(op.name, inputs, wide, op.properties, op.attributes, regions))
    results = zip(b.values(made.results), wanted, strict=True)
    return [_converted(value, type_) if _is_byte(type_) else value for value, type_ in results]


def _converted(value: Value, type_: Attribute, mode: str = NEAREST) -> Value:
    """Convert between any two float types, with one rounding."""
    value, target = decode(value) if _is_byte(value.type) else value, types.element_of(type_)
    width = types.bit_width(types.element_of(value.type))
    if width == 16 and target is not types.element_of(value.type):
        value, width = value.cast("extf", F32), 32
    if _is_byte(target):
        return encode(value, target, mode)
    if types.bit_width(target) >= width:
        return value.cast("extf", target)
    rounding = None if mode == NEAREST else mode
    narrow = types.with_element(value.type, target)
    return value.builder.value("arith.truncf", value, type=narrow, roundingmode=rounding)


def _power(scale: Value) -> Value:
    """Keep only the exponent of a scale."""
    if types.element_of(scale.type) is _SCALE:
        return scale
    exponent = _converted(scale, F32).cast("bitcast", types.I32).shrui(23)
    return exponent.cast("trunci", types.I8).cast("bitcast", _SCALE)
