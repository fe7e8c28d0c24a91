"""Making and taking apart types. Equal types made here, or by the reader, are one object."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar, cast

from xdsl.dialects import builtin
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AffineMapAttr,
    ComplexType,
    FunctionType,
    IndexType,
    IntegerAttr,
    IntegerType,
    MemRefType,
    NoneAttr,
    Signedness,
    StridedLayoutAttr,
    TensorType,
    UnrankedMemRefType,
    UnrankedTensorType,
    VectorType,
)
from xdsl.ir import Attribute

from gpuspv.abi.signature import Layout, Space
from gpuspv.mlir.ir.attributes import AsyncValueType, HandleType, Keywords, Matrix, MmaMatrixType

T = TypeVar("T", bound=Attribute)
Sizes = tuple[int | None, ...]

DYNAMIC = DYNAMIC_INDEX
"""Stands for `?` in shapes and in properties such as `static_sizes`."""

NONE = NoneAttr()
INDEX = IndexType()
TOKEN = HandleType("!gpu.async.token")
ASYNC_TOKEN = HandleType("!async.token")
CONTEXT = HandleType("!disc_ral.context")
I1, I8, I16, I32, I64 = builtin.i1, builtin.i8, builtin.i16, builtin.i32, builtin.i64
BYTE_FLOATS: dict[str, builtin.ReducedPrecisionFloatType] = {
    f"f8{name}": getattr(builtin, f"f8{name}")
    for name in ("E5M2", "E4M3", "E4M3FN", "E5M2FNUZ", "E4M3FNUZ", "E4M3B11FNUZ", "E3M4", "E8M0FNU")
}
FLOATS: dict[str, Attribute] = {
    "f16": builtin.f16,
    "bf16": builtin.bf16,
    "f32": builtin.f32,
    "f64": builtin.f64,
    **BYTE_FLOATS,
}
_FLOAT_CLASSES = frozenset(type(scalar) for scalar in FLOATS.values())
_SCALAR_CLASSES = _FLOAT_CLASSES | {IntegerType, IndexType}

# Vulkan's numbering, in which OpenCL's agrees on every space that holds memrefs.
_SPACES: dict[int | str, Space] = {
    **dict.fromkeys((0, 1, "global"), "global"),
    **dict.fromkeys(("StorageBuffer", "Uniform", "CrossWorkgroup", "Generic"), "global"),
    **dict.fromkeys((3, "workgroup", "Workgroup"), "workgroup"),
    **dict.fromkeys((4, "UniformConstant"), "constant"),
    **dict.fromkeys((5, 6, "private", "Private", "Function"), "private"),
}

# Keys hold the ids of interned types, because hashing an xDSL type walks all of it.
_interned: dict[Hashable, Any] = {
    (scalar.bitwidth, Signedness.SIGNLESS): scalar for scalar in (I1, I8, I16, I32, I64)
}
_shapes: dict[int, tuple[int, ...]] = {
    id(scalar): () for scalar in (INDEX, *_interned.values(), *FLOATS.values())
}
"""By the id of each interned type."""

_layouts: dict[int, tuple[Attribute, Layout]] = {}
"""By the id of a type, which each entry keeps alive."""


def _intern(key: Hashable, make: Callable[[], T]) -> T:
    known: T | None = _interned.get(key)
    if known is None:
        known = cast(T, _interned.setdefault(key, make()))
        _shapes[id(known)] = shape_of(known)
    return known


def integer_type(width: int, signedness: Signedness = Signedness.SIGNLESS) -> IntegerType:
    return _intern((width, signedness), lambda: IntegerType(width, signedness))


def complex_type(part: Attribute) -> ComplexType[Any]:
    return _intern(("complex", id(part)), lambda: ComplexType(cast(Any, part)))


def vector_type(element: Attribute, shape: Sequence[int]) -> VectorType[Attribute]:
    return _intern(("vector", id(element), *shape), lambda: VectorType(element, shape))


def tensor_type(element: Attribute, shape: Sequence[int]) -> TensorType[Attribute]:
    return _intern(("tensor", id(element), *shape), lambda: TensorType(element, shape))


def memref_type(
    element: Attribute,
    shape: Sequence[int],
    layout: builtin.MemRefLayoutAttr | NoneAttr = NONE,
    space: Attribute = NONE,
) -> MemRefType[Attribute]:
    key = ("memref", id(element), layout, space, *shape)
    return _intern(key, lambda: MemRefType(element, shape, layout, space))


def unranked_memref_type(element: Attribute, space: Attribute = NONE) -> UnrankedMemRefType[Any]:
    return _intern(("unranked", id(element), space), lambda: UnrankedMemRefType(element, space))


def unranked_tensor_type(element: Attribute) -> UnrankedTensorType[Any]:
    return _intern(("unranked tensor", id(element)), lambda: UnrankedTensorType(element))


def function_type(inputs: Sequence[Attribute], outputs: Sequence[Attribute]) -> FunctionType:
    key = ("function", len(inputs), *map(id, inputs), *map(id, outputs))
    return _intern(key, lambda: FunctionType.from_lists(inputs, outputs))


def mma_matrix_type(shape: tuple[int, ...], element: Attribute, operand: str) -> MmaMatrixType:
    key = ("mma", id(element), operand, *shape)
    return _intern(key, lambda: MmaMatrixType(Matrix(shape, element, operand)))


def async_value_type(value: Attribute) -> AsyncValueType:
    return _intern(("async", id(value)), lambda: AsyncValueType(value))


def interned(type: Attribute) -> Attribute:
    """Return the one object that stands for a type, wherever the type was made."""
    if id(type) in _shapes:
        return type
    match type:
        case IntegerType():
            return integer_type(type.bitwidth, type.signedness.data)
        case IndexType():
            return INDEX
        case ComplexType():
            return complex_type(interned(type.element_type))
        case VectorType():
            return vector_type(interned(type.element_type), type.get_shape())
        case TensorType():
            return tensor_type(interned(type.element_type), type.get_shape())
        case MemRefType():
            element = interned(type.element_type)
            return memref_type(element, type.get_shape(), type.layout, type.memory_space)
        case UnrankedMemRefType():
            return unranked_memref_type(interned(type.element_type), type.memory_space)
        case UnrankedTensorType():
            return unranked_tensor_type(interned(type.element_type))
    return FLOATS.get(type.name, type)


def scalar_name(type: Attribute) -> str:
    """Return `iN` (for `siN` and `uiN` too), `index`, or a float's name such as `bf16`."""
    return f"i{type.bitwidth}" if type.__class__ is IntegerType else type.name


def bit_width(scalar: Attribute) -> int:
    """Return the width of an integer or float type; 64 for `index`."""
    return 64 if scalar.__class__ is IndexType else cast(IntegerType, scalar).bitwidth


def byte_size(element: Attribute) -> int:
    """Return the room that a scalar or a complex number takes in a buffer or a constant."""
    if is_complex(element):
        return 2 * byte_size(element_of(element))
    return 1 << ((bit_width(element) + 7) // 8 - 1).bit_length()


def is_complex(type: Attribute) -> bool:
    return type.__class__ is ComplexType


def is_unsigned(scalar: Attribute) -> bool:
    return type(scalar) is IntegerType and scalar.signedness.data is Signedness.UNSIGNED


def signed(bits: int, scalar: Attribute) -> int:
    """Return the value of an integer's bits: two's complement, unless its type is `uiN`."""
    width = bit_width(scalar)
    return bits if is_unsigned(scalar) or bits >> (width - 1) == 0 else bits - (1 << width)


def is_float(type: Attribute) -> bool:
    return type.__class__ in _FLOAT_CLASSES


def is_tensor(type: Attribute) -> bool:
    return type.__class__ is TensorType or type.__class__ is UnrankedTensorType


def is_scalar(type: Attribute) -> bool:
    return type.__class__ in _SCALAR_CLASSES


def element_of(type: Attribute) -> Attribute:
    """Return what a vector, memref, matrix or complex number holds, or a scalar type itself."""
    if type.__class__ is MmaMatrixType:
        return type.element
    return getattr(type, "element_type", type)


def shape_of(type: Attribute) -> tuple[int, ...]:
    """Return the sizes of a shaped type, with `DYNAMIC` for each `?`; empty for a scalar."""
    shape = _shapes.get(id(type))
    if shape is not None:
        return shape
    if type.__class__ in (VectorType, MemRefType, TensorType):
        return tuple([size.data for size in cast(VectorType[Attribute], type).shape.data])
    return ()


def with_element(type: Attribute, element: Attribute) -> Attribute:
    """Return `element`, or a vector or tensor of it if `type` is one."""
    if type.__class__ is TensorType:
        return tensor_type(element, shape_of(type))
    return vector_type(element, shape_of(type)) if type.__class__ is VectorType else element


def static(numbers: Sequence[int]) -> Sizes:
    """Replace each `DYNAMIC` with None."""
    return tuple(None if number == DYNAMIC else number for number in numbers)


def sizes_of(type: Attribute) -> Sizes:
    """Return the sizes of a shaped type, with None for each `?`."""
    return static(shape_of(type))


def space_of(memref: MemRefType[Any] | UnrankedMemRefType[Any]) -> Space | None:
    """Return the kind of memory, or None if no target has that memory space."""
    space = memref.memory_space
    if isinstance(space, IntegerAttr):
        return _SPACES.get(space.value.data)
    if isinstance(space, Keywords) and space.kind in ("gpu.address_space", "spirv.storage_class"):
        return _SPACES.get(space.words[0])
    return "global" if isinstance(space, NoneAttr) else None


def strides_of(memref: MemRefType[Any]) -> tuple[Sizes, int | None] | None:
    """Return the strides and the offset, or None if the layout is not strided."""
    layout = memref.layout
    if isinstance(layout, StridedLayoutAttr):
        return tuple(layout.get_strides()), layout.get_offset()
    if isinstance(layout, AffineMapAttr):
        from gpuspv.mlir.ir.affine import strides_of_map

        return strides_of_map(layout.data)
    strides: list[int | None] = []
    stride: int | None = 1
    for size in reversed(static(shape_of(memref))):
        strides.append(stride)
        stride = None if stride is None or size is None else stride * size
    return tuple(reversed(strides)), 0


def layout_of(memref: MemRefType[Any]) -> Layout:
    """Return a memref's shape. The reader refuses the types for which this would fail."""
    if id(memref) not in _layouts:
        _layouts[id(memref)] = memref, _layout(memref)
    return _layouts[id(memref)][1]


def _layout(memref: MemRefType[Any]) -> Layout:
    sizes, space, strided = static(shape_of(memref)), space_of(memref), strides_of(memref)
    if space is None or strided is None:
        raise ValueError(f"{memref} has no strided layout in a known memory space")
    if isinstance(memref.layout, NoneAttr):
        return Layout(sizes, space=space)
    return Layout(sizes, *strided, space)
