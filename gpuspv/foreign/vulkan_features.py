"""The Vulkan features that a shader needs, and that no capability of its implies."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from gpuspv.abi.foreign import FLOAT_MODES
from gpuspv.spirv.data_types import DataType
from gpuspv.spirv.reflection import EntryPoint, Variable

_UNIFORM_ALIGNMENT = 16


def features_of(
    entry: EntryPoint, blocks: Sequence[Variable], uniforms: Sequence[Variable]
) -> list[str]:
    features = [f"shader{m[0]}Float{m[1]}" for m in entry.modes if m[0] in FLOAT_MODES]
    if any(mode[0] == "LocalSizeId" for mode in entry.modes):
        features.append("maintenance4")
    if not all(_is_aligned(part, 1) for part in _parts_of(blocks)):
        features.append("scalarBlockLayout")
    elif not all(_is_aligned(part, _UNIFORM_ALIGNMENT) for part in _parts_of(uniforms)):
        features.append("uniformBufferStandardLayout")
    return features


def _parts_of(variables: Sequence[Variable]) -> Iterator[DataType]:
    pending = [variable.type for variable in variables]
    seen = set(pending)
    while pending:
        yield (whole := pending.pop())
        parts = [whole.element] if whole.element else [member.type for member in whole.members]
        fresh = set(parts) - seen
        seen |= fresh
        pending += fresh


def _is_aligned(whole: DataType, least: int) -> bool:
    """`least` is what arrays, matrices and structs are aligned to, whatever they hold."""
    if whole.kind.endswith("Array"):
        return whole.stride % max(whole.alignment, least) == 0
    if whole.kind == "Matrix" and whole.element:
        return max(whole.stride, whole.element.stride) % max(whole.alignment, least) == 0
    return all(_may_start_at(member.type, member.offset, least) for member in whole.members)


def _may_start_at(part: DataType, offset: int, least: int) -> bool:
    if part.kind == "Vector":  # It may lie anywhere within 16 bytes.
        return offset % 16 == 0 or offset % 16 + part.size <= 16
    return bool(part.scalar) or offset % max(part.alignment, least) == 0
