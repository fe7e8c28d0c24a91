"""On a CPU, tests whether `Fma` is fused with a number that is not a constant."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from operator import xor

from gpuspv.lowering.quirks import Quirk
from gpuspv.spirv.split_integers import from_words, words
from gpuspv.spirv.values import Value

QUIRK = Quirk(
    "vulkan", "lavapipe 26", "Folds `Fma` as if fused, also on a CPU where it then rounds twice"
)


def varied(constant: Value, operands: Sequence[Value], mask: Value) -> Value:
    """Mix some of the operands' bits into a float's. If those are constants, so is their `Fma`."""
    u32 = mask.type
    if constant.type.bits == 32:
        noise = reduce(xor, (operand.bitcast(u32) for operand in operands))
        return (noise & mask | constant.bitcast(u32)).bitcast(constant.type)
    noise, (low, high) = reduce(xor, (words(operand)[0] for operand in operands)), words(constant)
    return from_words(constant.type, noise & mask | low, high)
