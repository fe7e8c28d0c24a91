"""A binary's types, and where their numbers lie in memory."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from gpuspv.spirv.index import ModuleIndex

_DEEPEST = 100
_LARGEST_BYTES = 2**48
_LONGEST_TEXT = 200


class Member(NamedTuple):
    name: str
    offset: int
    type: DataType


@dataclass(frozen=True, eq=False, repr=False)
class DataType:
    """Vectors and matrices count as arrays. Each type sums up its parts, so none is walked."""

    kind: str
    """The name of its instruction, without `OpType`."""
    scalar: str = ""
    """Of a number or a boolean, spelt as in MLIR: `i1`, `i32`, `ui32`, `f16`."""
    element: DataType | None = None
    length: int | None = None
    """`None` unless the binary fixes it."""
    stride: int = 0
    members: tuple[Member, ...] = ()

    size: int = 0
    """In bytes, without the arrays whose length is not fixed."""
    alignment: int = 1
    """As in C, where a vector of three is one of four."""
    is_sized: bool = True
    count: int = 0
    """Of its leaves."""
    data_bytes: int = 0
    """Without padding."""
    leaves: frozenset[str] = frozenset()
    """The scalars in it, and the kinds of what else is in it, such as `Pointer` and `Image`."""
    depth: int = 0
    text: str = ""

    def without_arrays(self) -> tuple[tuple[int | None, ...], DataType]:
        """Return the lengths of the arrays, vectors and matrices round a type, and that type."""
        lengths, inner = [], self
        while inner.element:
            lengths.append(inner.length)
            inner = inner.element
        return tuple(lengths), inner


class Field(NamedTuple):
    """A scalar, or an array of them in any number of dimensions."""

    name: str
    type: DataType
    offset: int

    def offsets(self) -> list[int]:
        """Return where each scalar lies. A matrix goes column by column."""
        offsets, inner = [self.offset], self.type
        while inner.element:
            steps = range(inner.length or 0)
            offsets = [offset + step * inner.stride for offset in offsets for step in steps]
            inner = inner.element
        return offsets


def fields(whole: DataType, name: str = "", offset: int = 0) -> Iterator[Field]:
    """Take apart structs, and arrays of them. The caller sees to it that `count` is small."""
    if whole.kind == "Struct":
        for position, member in enumerate(whole.members):
            inner = _joined(name, member.name or (name and str(position)))
            yield from fields(member.type, inner, offset + member.offset)
    elif whole.element and whole.without_arrays()[1].kind == "Struct":
        for position in range(whole.length or 0):
            start = offset + position * whole.stride
            yield from fields(whole.element, _joined(name, str(position)), start)
    else:
        yield Field(name, whole, offset)


def _joined(outer: str, inner: str) -> str:
    return f"{outer}.{inner}" if outer and inner else outer or inner


def round_up(number: int, unit: int) -> int:
    return -(-number // unit) * unit


class DataTypes:
    """Every type of a module. One without explicit offsets and strides is laid out as in C."""

    def __init__(self, module: ModuleIndex) -> None:
        self._module = module
        self._is_signless = module.operands["MemoryModel"][0][1] == "OpenCL"
        self._types = {
            ahead: _other("Pointer") for ahead, _ in module.operands["TypeForwardPointer"]
        }
        for declaration in module.declarations:
            if declaration.name.startswith("Type") and declaration.result:
                made = self._read(declaration.result, declaration.name[4:], declaration.values)
                if made.depth > _DEEPEST or max(made.size, made.data_bytes) > _LARGEST_BYTES:
                    raise module.corrupt(f"the type %{declaration.result} is too deep or too large")
                self._types[declaration.result] = made

    def __getitem__(self, number: int) -> DataType:
        if number not in self._types:
            raise self._module.corrupt(f"%{number} is used as a type before it is one")
        return self._types[number]

    def _read(self, number: int, kind: str, values: list[int]) -> DataType:
        match kind, values:
            case "Bool", _:
                return _scalar(kind, "i1", 1)
            case "Int", [8 | 16 | 32 | 64 as width, signed]:
                sign = "" if signed or self._is_signless else "u"
                return _scalar(kind, f"{sign}i{width}", width // 8)
            case "Float", [16 | 32 | 64 as width]:
                return _scalar(kind, f"f{width}", width // 8)
            case "Vector" | "Matrix", [element, length]:
                return self._vector_or_matrix(number, kind, self[element], length)
            case "Array", [element, length]:
                return self._array(number, kind, self[element], self._length(length))
            case "RuntimeArray", [element]:
                return self._array(number, kind, self[element], None)
            case "Struct", _:
                return self._struct(number, values)
        return _other(kind)

    def _length(self, number: int) -> int | None:
        definition = self._module.definitions[number]
        if definition.name == "Constant":
            return definition.values[1].bits or None  # LLVM writes 0 for C's flexible arrays.
        if not definition.name.startswith(("SpecConstant", "ConstantNull")):
            raise self._module.corrupt(f"%{number} cannot be an array's length")
        return None

    def _vector_or_matrix(self, number: int, kind: str, element: DataType, length: int) -> DataType:
        if not 2 <= length <= 16 or (element.kind == "Vector") != (kind == "Matrix"):
            raise self._module.corrupt(f"the {kind.lower()} type %{number} has a bad shape")
        made = _array_of(kind, element, length, _padded_size(element))
        if kind == "Matrix":
            return made
        alignment = element.alignment << (length - 1).bit_length()
        return replace(made, alignment=alignment, text=f"vector<{length}x{element.text}>")

    def _array(self, number: int, kind: str, element: DataType, length: int | None) -> DataType:
        stride = self._module.decoration(number, "ArrayStride")
        return _array_of(kind, element, length, stride or _padded_size(element))

    def _struct(self, number: int, types: list[int]) -> DataType:
        module = self._module
        is_packed = "CPacked" in module.decorations[number]
        members, end = [], 0
        for position, each in enumerate(types):
            place, part = (number, position), self[each]
            if stride := module.decoration(place, "MatrixStride"):
                part = _with_matrix_layout(part, stride, "RowMajor" in module.decorations[place])
            offset = module.decoration(place, "Offset")
            if offset is None:
                offset = round_up(end, 1 if is_packed else part.alignment)
                end = offset + _padded_size(part)
            members.append(Member(module.member_names.get(place, ""), offset, part))
        parts = [member.type for member in members]
        alignment = 1 if is_packed else max((part.alignment for part in parts), default=1)
        ends = (member.offset + member.type.size for member in members if member.type.size)
        labels = (f"{name}: {part.text}" if name else part.text for name, _, part in members)
        return DataType(
            "Struct",
            members=tuple(members),
            size=max([round_up(end, alignment), *ends]),
            alignment=alignment,
            is_sized=all(part.is_sized for part in parts),
            count=sum(part.count for part in parts) or 1,
            data_bytes=sum(part.data_bytes for part in parts),
            leaves=frozenset().union(*(part.leaves for part in parts)) or frozenset(["Struct"]),
            depth=1 + max((part.depth for part in parts), default=0),
            text=f"struct<{_shortened(', '.join(labels))}>",
        )


def _padded_size(part: DataType) -> int:
    return round_up(part.size, part.alignment)


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}..."


def _scalar(kind: str, name: str, size: int) -> DataType:
    leaves = frozenset([name])
    return DataType(
        kind, name, size=size, alignment=size, count=1, data_bytes=size, leaves=leaves, text=name
    )


def _other(kind: str) -> DataType:
    size = 8 if kind == "Pointer" else 1
    leaves = frozenset([kind])
    return DataType(kind, size=size, alignment=size, count=1, leaves=leaves, text=kind.lower())


def _array_of(kind: str, element: DataType, length: int | None, stride: int) -> DataType:
    known = length or 0
    return DataType(
        kind,
        element=element,
        length=length,
        stride=stride,
        size=known * max(stride, element.size),
        alignment=element.alignment,
        is_sized=length is not None and element.is_sized,
        count=known * element.count,
        data_bytes=known * element.data_bytes,
        leaves=element.leaves,
        depth=1 + element.depth,
        text=f"{'matrix' if kind == 'Matrix' else 'array'}<{length or '?'}x{element.text}>",
    )


def _with_matrix_layout(part: DataType, stride: int, is_row_major: bool) -> DataType:
    """It is a struct's member that says how the matrices in it are laid out."""
    inner = part.element
    if inner is None:
        return part
    if part.kind != "Matrix":
        return replace(part, element=_with_matrix_layout(inner, stride, is_row_major))
    columns, rows = part.length or 0, inner.length or 0
    if not is_row_major:
        return replace(part, stride=stride, size=columns * stride)
    alignment = inner.stride << (columns - 1).bit_length()
    column = replace(inner, stride=stride)
    return replace(
        part, element=column, stride=inner.stride, size=rows * stride, alignment=alignment
    )
