"""The error bounds that the manual states, and the check of results against them."""

import re

import numpy as np

from tests.conformance.scalars import F16
from tests.lowering.math.references import errors, involves_subnormal, widened
from tests.support.kernels import is_vulkan
from tests.support.tools import ROOT

_MANUAL = (ROOT / "docs" / "accuracy.md").read_text()
BOUNDS = {
    name: cells.split(" | ")
    for name, cells in re.findall(r"(?m)^\| `(\w+)` \| (\d.*) \|$", _MANUAL)
}
NARROW_BOUND = 0.51
_REFERENCE_ERROR = 0.002


def bound_of(name, t, target, x):
    """An op that the table leaves out is exact."""
    if name not in BOUNDS:
        return 0
    if t.bits == 16:
        return NARROW_BOUND
    cell = BOUNDS[name][(0 if is_vulkan(target) else 2) + t.is_wide]
    constant, slope = re.fullmatch(r"([\d.]+)(?: \+ (\d) abs\(x\))?", cell).groups("0")
    size = np.clip(np.abs(np.nan_to_num(widened(x))), 0, 2 * t.max_exponent)
    return float(constant) + _REFERENCE_ERROR + int(slope) * size


def mistakes(label, t, target, operands, actual, exact, bound):
    """Return a line about the worst results, in a list, if any is beyond its bound."""
    error = errors(t, actual, exact)
    is_wrong = error > bound
    if is_vulkan(target) and t != F16:
        is_wrong &= ~involves_subnormal(t, exact, *operands)
    wrong = sorted(np.flatnonzero(is_wrong), key=lambda i: -error[i])
    examples = [
        f"{[float(column[i]) for column in operands]} gave {float(actual[i])}, "
        f"{error[i]:.2f} ULP from {float(exact[i])}"
        for i in wrong[:3]
    ]
    return [f"{label}: {len(wrong)} wrong: {'; '.join(examples)}"] if wrong else []
