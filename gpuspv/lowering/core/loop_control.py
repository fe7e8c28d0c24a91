"""What a loop's attributes ask of the driver."""

from __future__ import annotations

import re

from gpuspv.mlir.ir.attributes import Opaque
from gpuspv.mlir.ir.op import Op

_SPIRV = re.compile(r"#spirv\.loop_control<.*?\b(Unroll|DontUnroll)\b")
_LLVM = re.compile(
    r"#llvm\.loop_annotation<.*?\bunroll\s*=\s*(?:#llvm\.loop_unroll)?<([^<>]*)>", re.DOTALL
)
_FIELD = re.compile(r"(\w+)\s*=\s*(\w+)")


def loop_control(loop: Op, trips: int | None = None) -> str | None:
    """Return `Unroll` or `DontUnroll`, if the source says either."""
    for attribute in loop.attributes.values():
        text = attribute.data if isinstance(attribute, Opaque) else ""
        if found := _SPIRV.match(text):
            return found[1]
        if found := _LLVM.match(text):
            fields = dict(_FIELD.findall(found[1]))
            count = int(fields.get("count", "0"), 0)
            if fields.get("disable") == "true" or count == 1:
                return "DontUnroll"
            # Drivers take Unroll for all steps, which is more than a count asks of a long loop.
            return None if count and (trips or 0) > count else "Unroll"
    return None
