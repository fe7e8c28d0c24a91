"""The exact remainder of two floats, which Vulkan's OpFRem is far from."""

from __future__ import annotations

import math

from gpuspv.lowering.numerics import floats
from gpuspv.lowering.numerics.elementary.formats import format_of, scale
from gpuspv.spirv.builder import LoopHints
from gpuspv.spirv.subroutines import subroutine
from gpuspv.spirv.values import Value


@subroutine
def fmod(a: Value, b: Value) -> Value:
    """Divide the significands. Only integers steer the loop, so it ends whatever floats do."""
    spirv, form = a.type.builder, format_of(a)
    integer, fraction_bits = spirv.integer(a.type.bits), form.precision - 1
    a_size, b_size = (x.bitcast(integer) & (1 << integer.bits - 1) - 1 for x in (a, b))
    infinity = (2 * form.bias + 1) << fraction_bits
    is_defined = (a_size < infinity) & (b_size <= infinity) & b_size.ne(0)

    def parts(size: Value) -> tuple[Value, Value]:
        """Return the significand, and the exponent above that of the subnormal numbers."""
        exponent = (size >> fraction_bits).resize(spirv.u32).extended("UMax", None, 1) - 1
        return size - (exponent.resize(integer) << fraction_bits), exponent

    (dividend, a_exponent), (divisor, b_exponent) = parts(a_size), parts(b_size)
    divisor = is_defined.select(divisor, 1)

    def bring_down_zeros(state: list[Value]) -> list[Value]:
        rest, zeros = state
        count = zeros.extended("UMin", None, integer.bits - form.precision)
        return [(rest << count.resize(integer)) % divisor, zeros - count]

    initial = [dividend % divisor, is_defined.select(a_exponent - b_exponent, 0)]
    hints = LoopHints(has_pure_test=True)
    rest, _ = spirv.loop(initial, lambda state: (state[1].sgt(0), state), bring_down_zeros, hints)
    size = scale(rest.convert("ConvertUToF", a.type), b_exponent + 1 - form.bias - fraction_bits)
    return is_defined.select((a_size < b_size).select(a, floats.copy_sign(size, a)), math.nan)
