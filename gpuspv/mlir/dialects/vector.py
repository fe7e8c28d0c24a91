"""The vector dialect's ops that make vectors and move their elements."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from xdsl.dialects.builtin import VectorType
from xdsl.ir import Attribute

from gpuspv.mlir.dialects import properties as kinds
from gpuspv.mlir.dialects.arith import FAST
from gpuspv.mlir.dialects.rules import combines, ends, mixed_list, require, same_elements
from gpuspv.mlir.ir import limits, types
from gpuspv.mlir.ir.effects import Effect
from gpuspv.mlir.ir.op import Op, integers_of
from gpuspv.mlir.ir.rows import Draft, Row, table
from gpuspv.mlir.ir.types import element_of, shape_of
from gpuspv.mlir.syntax.enums import keywords
from gpuspv.mlir.syntax.formats import infer, mixed

_POISON = -1
_POSITION = mixed("position", "static_position")
_STRIDED = {"offsets": kinds.INTEGER_ARRAY, "strides": kinds.INTEGER_ARRAY}


def shaped_like(type: Attribute, shape: Sequence[int]) -> Attribute:
    """Return a vector of a type's elements, or just the element for an empty shape."""
    return types.vector_type(element_of(type), shape) if shape else element_of(type)


def gives(op: Op, wanted: Attribute) -> None:
    for found in op.result_types:
        require(op, found is wanted, "gives {}, not {}", wanted, found)


def _check_broadcast(op: Op) -> None:
    source, result = ends(op)
    small, large = shape_of(source), shape_of(result)
    fits = len(small) <= len(large) and (types.is_scalar(source) or isinstance(source, VectorType))
    fits = fits and all(a in (1, b) for a, b in zip(small[::-1], large[::-1], strict=False))
    require(op, fits, "cannot stretch {} to {}", source, result)
    same_elements(op, source, result)


def _check_position(op: Op, vector: Attribute, part: Attribute) -> None:
    position, shape = mixed_list(op, "position", "static_position"), shape_of(vector)
    inside = len(position) <= len(shape) and all(
        index in (types.DYNAMIC, _POISON) or 0 <= index < size
        for index, size in zip(position, shape, strict=False)
    )
    require(op, inside, "has the position {}, which is outside {}", position, vector)
    wanted = shaped_like(vector, shape[len(position) :])
    require(op, part is wanted, "needs {} at that position of {}, not {}", wanted, vector, part)


def _shuffled(one: Attribute, count: int) -> Attribute:
    return types.vector_type(element_of(one), (count, *shape_of(one)[1:]))


def _infer_shuffle(draft: Draft) -> Attribute:
    mask = kinds.I64_ARRAY.accept(draft.properties["mask"])
    return _shuffled(draft.variables["Vector"], len(integers_of(mask)))


def _check_shuffle(op: Op) -> None:
    one, other = op.operand_types
    same_elements(op, one, other)
    left, right, mask = shape_of(one), shape_of(other), op.integers("mask")
    alike = len(left) == len(right) and left[1:] == right[1:]
    require(op, alike, "needs {} and {} to differ only in their first size", one, other)
    count = prod(left[:1]) + prod(right[:1])
    in_range = mask and all(_POISON <= index < count for index in mask)
    require(op, in_range, "needs a mask of numbers below {}", count)
    gives(op, _shuffled(one, len(mask)))
    check_length(op)


def check_length(op: Op) -> None:
    """Check a result whose type was inferred, and so has not met the limit yet."""
    short = prod(shape_of(op.results[0].type)) <= limits.VECTOR_LENGTH
    require(op, short, "gives a vector longer than the limit of {}", limits.VECTOR_LENGTH)


def _check_interleave(op: Op) -> None:
    *outer, last = shape_of(op.inputs[0].type) or (1,)
    gives(op, shaped_like(op.inputs[0].type, (*outer, 2 * last)))


def _check_deinterleave(op: Op) -> None:
    *outer, last = shape_of(op.inputs[0].type) or (1,)
    require(op, last % 2 == 0, "needs an even last size, not {}", op.inputs[0].type)
    gives(op, shaped_like(op.inputs[0].type, (*outer, last // 2)))


def _elements(vector: Attribute) -> list[Attribute]:
    return [element_of(vector)] * prod(shape_of(vector)) if isinstance(vector, VectorType) else []


def _check_from_elements(op: Op) -> None:
    wanted = prod(shape_of(op.results[0].type))
    require(op, len(op.inputs) == wanted, "needs {} elements, not {}", wanted, len(op.inputs))


def _check_to_elements(op: Op) -> None:
    vector = op.inputs[0].type
    require(op, list(op.result_types) == _elements(vector), "gives each element of {}", vector)


def _check_step(op: Op) -> None:
    type = op.results[0].type
    suits = len(shape_of(type)) == 1 and element_of(type) is types.INDEX
    require(op, suits, "gives a vector of index with rank 1, not {}", type)


def _check_shape_cast(op: Op) -> None:
    source, result = ends(op)
    same_elements(op, source, result)
    same = prod(shape_of(source)) == prod(shape_of(result))
    require(op, same, "needs {} and {} to have as many elements", source, result)


def _check_bitcast(op: Op) -> None:
    def bits(type: Attribute) -> tuple[int, ...]:
        shape = shape_of(type)
        return len(shape), *shape[:-1], prod(shape[-1:]) * types.bit_width(element_of(type))

    source, result = ends(op)
    require(op, bits(source) == bits(result), "cannot turn {} into {}", source, result)


def _check_window(op: Op, offsets: list[int], sizes: Sequence[int], whole: Attribute) -> None:
    require(op, set(op.integers("strides")) <= {1}, "needs strides of 1")
    bounds = zip(offsets, sizes, shape_of(whole), strict=False)
    inside = all(offset >= 0 and 0 < size <= extent - offset for offset, size, extent in bounds)
    require(op, inside and shape_of(whole), "reaches outside {}", whole)


def _check_extract_slice(op: Op) -> None:
    source, offsets, sizes = op.inputs[0].type, op.integers("offsets"), op.integers("sizes")
    counted = len(offsets) == len(sizes) == len(op.integers("strides")) <= len(shape_of(source))
    require(op, counted, "needs as many offsets, sizes and strides, up to the rank of {}", source)
    _check_window(op, offsets, sizes, source)
    gives(op, shaped_like(source, (*sizes, *shape_of(source)[len(sizes) :])))


def _check_insert_slice(op: Op) -> None:
    part, whole = op.operand_types
    same_elements(op, part, whole)
    offsets, sizes, rank = op.integers("offsets"), shape_of(part), len(shape_of(whole))
    counted = len(offsets) == rank >= len(sizes) == len(op.integers("strides")) > 0
    require(op, counted, "needs an offset for each size of {} and a stride for {}", whole, part)
    _check_window(op, offsets, (1,) * (rank - len(sizes)) + sizes, whole)


def _check_transpose(op: Op) -> None:
    source, order = op.inputs[0].type, op.integers("permutation")
    shape = shape_of(source)
    require(op, sorted(order) == list(range(len(shape))), "needs a permutation for {}", source)
    gives(op, types.vector_type(element_of(source), [shape[dimension] for dimension in order]))


def _check_fma(op: Op) -> None:
    type = op.results[0].type
    require(op, types.is_float(element_of(type)), "needs a vector of floats, not {}", type)


def _check_reduction(op: Op) -> None:
    vector = op.inputs[0].type
    require(op, len(shape_of(vector)) <= 1, "needs a vector of rank 1, not {}", vector)
    gives(op, element_of(vector))
    combines(op, op.words("kind")[0], vector)


def _check_create_mask(op: Op) -> None:
    wanted = len(shape_of(op.results[0].type)) or 1
    require(op, len(op.inputs) == wanted, "needs {} sizes, not {}", wanted, len(op.inputs))


def _check_constant_mask(op: Op) -> None:
    sizes, shape = op.integers("mask_dim_sizes"), shape_of(op.results[0].type) or (1,)
    inside = len(sizes) == len(shape) and all(
        0 <= a <= b for a, b in zip(sizes, shape, strict=True)
    )
    require(op, inside, "has the sizes {}, which do not fit {}", sizes, op.results[0].type)
    require(op, all(sizes) or not any(sizes), "needs all of its sizes to be 0 if one is")


def _check_print(op: Op) -> None:
    for type in op.operand_types:
        printable = types.is_scalar(type) or isinstance(type, VectorType)
        require(op, printable, "needs a scalar or a vector, not {}", type)


ROWS = table(
    Row(
        "vector.broadcast",
        "source:Any -> Vector",
        "%source attrs : Any to Vector",
        check=_check_broadcast,
    ),
    Row(
        "vector.extract",
        "source:Vector position:index* -> Any",
        *("%source", _POSITION, "attrs : Any from Vector"),
        properties={"static_position": kinds.I64_ARRAY},
        check=lambda op: _check_position(op, *ends(op)),
        effect=Effect.GUARDED,
    ),
    Row(
        "vector.insert",
        "value:Any dest:Vector position:index* -> Vector",
        *("%value , %dest", _POSITION, "attrs : Any into Vector"),
        properties={"static_position": kinds.I64_ARRAY},
        check=lambda op: _check_position(op, *ends(op)[::-1]),
        effect=Effect.GUARDED,
    ),
    Row(
        "vector.shuffle",
        "v1:Vector v2:Vector2 -> Vector3",
        "%v1 , %v2 @mask attrs : Vector , Vector2",
        infer("Vector3", _infer_shuffle),
        properties={"mask": kinds.I64_ARRAY},
        check=_check_shuffle,
    ),
    Row(
        "vector.interleave",
        "lhs:Vector rhs:Vector -> Vector2",
        "%lhs , %rhs attrs : Vector -> Vector2",
        check=_check_interleave,
    ),
    Row(
        "vector.deinterleave",
        "source:Vector -> Vector2 Vector2",
        "%source attrs : Vector -> Vector2",
        check=_check_deinterleave,
    ),
    Row(
        "vector.from_elements",
        "elements:element(Vector)* -> Vector",
        "%elements attrs : Vector",
        check=_check_from_elements,
    ),
    Row(
        "vector.to_elements",
        "source:Vector -> Types",
        "%source attrs : Vector",
        infer("Types", lambda draft: _elements(draft.variables["Vector"])),
        check=_check_to_elements,
    ),
    Row("vector.step", "-> Vector", "attrs : Vector", check=_check_step),
    Row(
        "vector.shape_cast",
        "source:Vector -> Vector2",
        "%source attrs : Vector to Vector2",
        check=_check_shape_cast,
    ),
    Row(
        "vector.bitcast",
        "source:Vector -> Vector2",
        "%source attrs : Vector to Vector2",
        check=_check_bitcast,
    ),
    Row(
        "vector.extract_strided_slice",
        "source:Vector -> Vector2",
        "%source attrs : Vector to Vector2",
        properties={**_STRIDED, "sizes": kinds.INTEGER_ARRAY},
        check=_check_extract_slice,
    ),
    Row(
        "vector.insert_strided_slice",
        "value:Vector2 dest:Vector -> Vector",
        "%value , %dest attrs : Vector2 into Vector",
        properties=_STRIDED,
        check=_check_insert_slice,
    ),
    Row(
        "vector.transpose",
        "vector:Vector -> Vector2",
        "%vector , @permutation attrs : Vector to Vector2",
        properties={"permutation": kinds.I64_ARRAY},
        check=_check_transpose,
    ),
    Row(
        "vector.fma",
        "lhs:Vector rhs:Vector acc:Vector -> Vector",
        "%lhs , %rhs , %acc attrs : Vector",
        check=_check_fma,
    ),
    Row(
        "vector.reduction",
        "vector:Vector acc:Scalar? -> Scalar",
        "@kind , %vector (? , %acc ?) (? fastmath @fastmath ?) attrs : Vector into Scalar",
        properties={"kind": kinds.COMBINING_KIND, **FAST},
        check=_check_reduction,
    ),
    Row(
        "vector.create_mask",
        "sizes:index* -> Mask",
        "%sizes attrs : Mask",
        check=_check_create_mask,
    ),
    Row(
        "vector.constant_mask",
        "-> Mask",
        "@mask_dim_sizes attrs : Mask",
        properties={"mask_dim_sizes": kinds.I64_ARRAY},
        check=_check_constant_mask,
    ),
    Row(
        "vector.print",
        "source:Any?",
        "(? %source : Any ?) (? str @stringLiteral ?) (? punctuation @punctuation ?)",
        "(? str @stringLiteral ?) attrs",
        properties={
            "punctuation": kinds.enum("vector.punctuation", bracketed=True).optional(
                keywords("vector.punctuation", "newline")
            ),
            "stringLiteral": kinds.STRING.optional(),
        },
        check=_check_print,
        effect=Effect.UNKNOWN,
    ),
    effect=Effect.PURE,
)
