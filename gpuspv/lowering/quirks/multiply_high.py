"""Takes the high half of a product from `mul_hi`."""

from __future__ import annotations

from gpuspv.lowering.quirks import Quirk
from gpuspv.spirv.values import Value

QUIRK = Quirk("opencl", "PoCL 7.1", "Cannot link `OpUMulExtended` and `OpSMulExtended`")


def full_product(a: Value, b: Value, is_signed: bool) -> tuple[Value, Value]:
    return a * b, a.extended(None, "s_mul_hi" if is_signed else "u_mul_hi", b)
