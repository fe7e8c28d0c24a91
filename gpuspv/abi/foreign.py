"""What the runtime must know of a kernel from a `.spv` source, which it passes on unchanged."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gpuspv.abi.manifest import KernelRecord

FLOAT_MODES = (
    "DenormFlushToZero",
    "DenormPreserve",
    "RoundingModeRTE",
    "RoundingModeRTZ",
    "SignedZeroInfNanPreserve",
)
"""Each is a capability and an execution mode. Vulkan has a property for each with each width."""

# One Vulkan feature gives all of these.
_OFFERED_AS = {"DotProductInputAll": "DotProduct", "DotProductInput4x8Bit": "DotProduct"}


class StructTable(NamedTuple):
    set: int
    binding: int
    bytes: int


class ForeignTable(NamedTuple):
    block_ids: tuple[int, ...]
    push_bytes: int
    structs: tuple[StructTable, ...]
    shared_ids: tuple[int, ...]


def foreign_table(kernel: KernelRecord) -> ForeignTable | None:
    if not kernel.get("foreign"):
        return None
    structs = [
        *(
            StructTable(u["set"], u["binding"], u["bytes"])
            for u in kernel.get("uniform_buffers", ())
        ),
        *(StructTable(0, a["kernel_arg"], a["bytes"]) for a in kernel.get("aggregates", ())),
    ]
    ids = tuple(axis.get("spec_id", 0) for axis in kernel.get("workgroup_axes", ()))
    push_bytes, shared = kernel.get("push_constant_bytes", 0), kernel.get("workgroup_variables", ())
    return ForeignTable(ids or (0, 0, 0), push_bytes, tuple(structs), tuple(shared))


def fixed_axes(kernel: KernelRecord) -> list[int]:
    """Return the size of each axis, or 0 where a specialization constant gives it."""
    return [axis.get("size", 0) for axis in kernel.get("workgroup_axes", ())]


def offered_names(capabilities: Iterable[str]) -> Iterator[str]:
    """Name capabilities as the runtime's lists of what a device offers do."""
    return (_OFFERED_AS.get(name, name) for name in capabilities if name not in FLOAT_MODES)
