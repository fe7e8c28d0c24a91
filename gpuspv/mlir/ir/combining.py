"""The combining kinds that atomics and reductions name, in any dialect's spelling."""

import math

from gpuspv.mlir.ir.constants import float_bits, float_value

_ARITH_NAMES = {
    "and": "andi",
    "or": "ori",
    "xor": "xori",
    "maxs": "maxsi",
    "maxu": "maxui",
    "mins": "minsi",
    "minu": "minui",
}
_FLOAT_IDENTITIES = {
    "addf": 0.0,
    "mulf": 1.0,
    "minimumf": math.inf,
    "maximumf": -math.inf,
    "minnumf": math.nan,
    "maxnumf": math.nan,
}


def combining_op(keyword: str, is_float: bool) -> str:
    """Return the `arith` op behind a keyword."""
    if keyword in ("add", "mul"):
        return f"arith.{keyword}{'f' if is_float else 'i'}"
    return f"arith.{_ARITH_NAMES.get(keyword, keyword)}"


def identity_bits(keyword: str, scalar: str, width: int) -> int:
    """Return the bits of the value that an empty reduction gives."""
    is_float = scalar[0] != "i"
    name = combining_op(keyword, is_float).removeprefix("arith.")
    if is_float:
        identity = _FLOAT_IDENTITIES.get(name, 0.0)
        if math.isinf(identity) and width == 8:  # Most of these types have no infinity.
            numbers = (float_value(bits, scalar) for bits in range(256))
            identity = (max if identity > 0 else min)(n for n in numbers if not math.isnan(n))
        return float_bits(identity, scalar)
    top_bit = 1 << (width - 1)
    ones = 2 * top_bit - 1
    patterns = {"muli": 1, "andi": ones, "minui": ones, "minsi": top_bit - 1, "maxsi": top_bit}
    return patterns.get(name, 0)
