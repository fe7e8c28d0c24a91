"""Float ops of `arith`."""

from __future__ import annotations

from gpuspv.lowering.core.context import Context
from gpuspv.lowering.core.kinds import Kind
from gpuspv.lowering.core.rules import elementwise
from gpuspv.lowering.numerics import floats
from gpuspv.lowering.quirks import negative_divisions
from gpuspv.spirv.grammar import ENUMS
from gpuspv.spirv.values import Value

_OPENCL_FLAGS = {"nnan": "NotNaN", "ninf": "NotInf", "nsz": "NSZ", "arcp": "AllowRecip"}


def arithmetic(context: Context, instruction: str, a: Value, b: Value) -> Value:
    """Emit a basic operation with the liberties that the current op allows."""
    spirv, flags = context.spirv, context.fast_math
    # Vulkan has one switch for fusing and reassociating.
    if "contract" in flags and "reassoc" in flags:
        result = spirv.emit(instruction, a.type, a.id, b.id)
    else:
        result = spirv.emit_exact(instruction, a, b)
    if flags and spirv.is_opencl:
        modes = [_OPENCL_FLAGS[flag] for flag in flags if flag in _OPENCL_FLAGS]
        if len(modes) == len(_OPENCL_FLAGS) and flags >= {"contract", "reassoc"}:
            modes.append("Fast")
        spirv.decorate(result.id, "FPFastMathMode", sum(ENUMS["FPFastMathMode"][m] for m in modes))
    return result


def _register_arithmetic(name: str, instruction: str) -> None:
    @elementwise(name)
    def binary(context: Context, kind: Kind, a: Value, b: Value) -> Value:
        if not context.fast_math and not kind.is_emulated:  # Most ops of most kernels.
            return context.spirv.emit_exact(instruction, a, b)
        result = arithmetic(context, instruction, a, b)
        # f32 has bits enough that rounding its result again is as good as rounding once.
        return floats.round_to(kind, result) if kind.is_emulated else result


for _name, _instruction in {"addf": "FAdd", "subf": "FSub", "mulf": "FMul"}.items():
    _register_arithmetic(f"arith.{_name}", _instruction)


@elementwise("arith.divf")
def divide(context: Context, kind: Kind, a: Value, b: Value) -> Value:
    by_negatives = negative_divisions.is_needed(context, a, b)
    a, b = floats.widen(a), floats.widen(b)
    if not by_negatives:
        return floats.round_to(kind, arithmetic(context, "FDiv", a, b))
    signs = floats.sign_word(a) ^ floats.sign_word(b)
    a, b = (floats.with_sign_word(each, signs.type.constant(floats.SIGN)) for each in (a, b))
    return floats.round_to(kind, floats.with_sign_word(arithmetic(context, "FDiv", a, b), signs))


@elementwise("arith.negf")
def negate(context: Context, kind: Kind, a: Value) -> Value:
    return -a


@elementwise("arith.remf")
def remainder(context: Context, kind: Kind, a: Value, b: Value) -> Value:
    a, b = floats.widen(a), floats.widen(b)
    if context.spirv.is_opencl:
        return floats.round_to(kind, a.extended(None, "fmod", b))
    from gpuspv.lowering.numerics.elementary.remainder import fmod

    return floats.round_to(kind, fmod(a, b))


def _register_extremes(side: str) -> None:
    is_minimum, functions = side == "min", (f"F{side.title()}", f"f{side}")

    @elementwise(f"arith.{side}imumf")
    def propagating(context: Context, kind: Kind, a: Value, b: Value) -> Value:
        """NaN wins, and negative zero is less than zero."""
        takes_a = a < b if is_minimum else a > b
        if "nsz" not in context.fast_math:
            takes_a |= a.eq(b) & floats.is_negative(a if is_minimum else b)
        if "nnan" not in context.fast_math:
            takes_a |= floats.is_nan(a)
        return takes_a.select(a, b)

    @elementwise(f"arith.{side}numf")
    def ignoring(context: Context, kind: Kind, a: Value, b: Value) -> Value:
        """A number wins over NaN."""
        # Vulkan may take NMin for FMin, even under SignedZeroInfNanPreserve.
        if a.type.bits > 16 and (context.spirv.is_opencl or "nnan" in context.fast_math):
            return a.extended(*functions, b)
        return ((a < b if is_minimum else a > b) | floats.is_nan(b)).select(a, b)


_register_extremes("min")
_register_extremes("max")

_RELATIONS = {
    "eq": "Equal",
    "ne": "NotEqual",
    "lt": "LessThan",
    "le": "LessThanEqual",
    "gt": "GreaterThan",
    "ge": "GreaterThanEqual",
}


@elementwise("arith.cmpf")
def compare(context: Context, kind: Kind, a: Value, b: Value) -> Value:
    spirv = context.spirv
    (predicate,) = context.op.words("predicate")
    boolean = a.type.of(spirv.boolean())
    if predicate in ("true", "false"):
        return boolean.constant(predicate == "true")
    if predicate in ("ord", "uno"):
        is_unordered = floats.is_nan(a) | floats.is_nan(b)
        return is_unordered if predicate == "uno" else ~is_unordered
    if a is b:  # A test for NaN, which a driver may fold.
        for_numbers, for_nan = predicate[1:] in ("eq", "le", "ge"), predicate[0] == "u"
        return floats.is_nan(a).select(for_nan, for_numbers, spirv.boolean())
    order = "Ord" if predicate[0] == "o" else "Unord"
    return spirv.emit(f"F{order}{_RELATIONS[predicate[1:]]}", boolean, a.id, b.id)
