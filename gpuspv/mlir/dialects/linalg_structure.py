"""Any structured linalg op as one form: operands, a map from the loops to each, and a body."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple, cast

from xdsl.dialects.builtin import ArrayAttr, MemRefType, TensorType
from xdsl.ir import Attribute, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineMap

from gpuspv.mlir.dialects.linalg_named import NAMED
from gpuspv.mlir.dialects.rules import require, takes, types_of, yields
from gpuspv.mlir.ir import affine, types
from gpuspv.mlir.ir.affine import dimensions_of, projection
from gpuspv.mlir.ir.constants import element_bits
from gpuspv.mlir.ir.op import SEGMENT_SIZES, Op

SHAPED = (TensorType, MemRefType)


class Structure(NamedTuple):
    inputs: Sequence[SSAValue]
    outputs: Sequence[SSAValue]
    maps: Sequence[AffineMap]
    """For the inputs, then the outputs."""


def structure_of(op: Op) -> Structure:
    if SEGMENT_SIZES in op.properties:
        inputs, outputs = op.segments()
    else:
        count = len(op.inputs) // 2 if op.name == "linalg.reduce" else len(op.inputs) - 1
        inputs, outputs = op.inputs[:count], op.inputs[count:]
    written = op.properties.get("indexing_maps")
    if written is not None:
        maps = [each.data for each in cast("ArrayAttr[Any]", written).data]
    else:
        maps = _implied_maps(op, [len(shape_of(value.type)) for value in (*inputs, *outputs)])
    return Structure(inputs, outputs, maps)


def shape_of(type: Attribute) -> tuple[int, ...]:
    """A vector counts as one element."""
    return types.shape_of(type) if isinstance(type, SHAPED) else ()


def element_of(type: Attribute) -> Attribute:
    return types.element_of(type) if isinstance(type, SHAPED) else type


def _implied_maps(op: Op, ranks: Sequence[int]) -> list[AffineMap]:
    name = op.name.removeprefix("linalg.")
    loops = ranks[0 if name == "reduce" else -1]
    identity = projection(loops, range(loops))
    if name in NAMED and NAMED[name].indexing:
        return named_maps(NAMED[name].indexing, _steps(op, "strides"), _steps(op, "dilations"))
    if name == "transpose":
        order = op.integers("permutation")
        require(op, sorted(order) == list(range(loops)), "needs a permutation of {} numbers", loops)
        return [projection(loops, [order.index(axis) for axis in range(loops)]), identity]
    if name in ("broadcast", "reduce"):
        listed = op.integers("dimensions")
        kept = projection(loops, [axis for axis in range(loops) if axis not in listed])
        is_valid = len(kept.results) + len(listed) == loops
        require(op, is_valid, "needs different dimensions below {}, not {}", loops, listed)
        require(op, name != "reduce" or listed == sorted(listed), "needs its dimensions in order")
        count = len(ranks) // 2
        return [kept, identity] if name == "broadcast" else [identity] * count + [kept] * count
    allows_scalars = name not in ("map", "elementwise")
    return [projection(loops, []) if allows_scalars and not rank else identity for rank in ranks]


def _steps(op: Op, name: str) -> tuple[int, ...]:
    value: Any = op.properties.get(name)
    if value is None:
        return (1,) * 3
    numbers = tuple(types.signed(bits, types.I64) for bits in element_bits(value))
    return numbers * 3 if len(numbers) == 1 else numbers


@lru_cache(maxsize=256)
def named_maps(
    indexing: str, strides: tuple[int, ...] = (), dilations: tuple[int, ...] = ()
) -> list[AffineMap]:
    operands = indexing.split(",")
    # Only `batch_reduce_matmul` has a loop before its output's.
    leading = "b" * indexing.startswith("b")
    letters = list(dict.fromkeys(leading + operands[-1] + operands[1] + operands[0]))
    loops = {letter: AffineDimExpr(position) for position, letter in enumerate(letters)}
    window = [letter for letter in operands[0] if letter.isupper()]
    sliding = {
        letter: affine.expression(
            affine.add({loops[letter]: stride}, {loops[letter.lower()]: dilation})
        )
        for letter, stride, dilation in zip(window, strides, dilations, strict=False)
    }
    results = [[sliding.get(letter, loops[letter]) for letter in operands[0]]]
    results += ([loops[letter] for letter in operand] for operand in operands[1:])
    return [AffineMap(len(loops), 0, tuple(each)) for each in results]


def check_operands(op: Op, inputs: Sequence[SSAValue], outputs: Sequence[SSAValue]) -> None:
    for type in types_of(outputs):
        require(op, isinstance(type, SHAPED), "needs a ranked tensor or memref, not {}", type)
    found = types_of((*inputs, *outputs))
    for type in found:
        is_value = types.is_scalar(types.element_of(type)) and "unranked" not in type.name
        require(op, isinstance(type, SHAPED) or is_value, "cannot take {}", type)
    kinds = {each.name for each in found if isinstance(each, SHAPED)}
    require(op, len(kinds) < 2, "cannot mix tensors and memrefs")
    wanted = [type for type in types_of(outputs) if isinstance(type, TensorType)]
    require(op, list(op.result_types) == wanted, "gives {}, not {}", wanted, op.result_types)


def check_structure(op: Op) -> None:
    inputs, outputs, maps = structure_of(op)
    check_operands(op, inputs, outputs)
    operands = types_of((*inputs, *outputs))
    require(op, len(maps) == len(operands), "needs an indexing map for each operand")
    loops = maps[0].num_dims if maps else 0
    if op.name == "linalg.generic":
        loops = len(cast("ArrayAttr[Any]", op.properties["iterator_types"]).data)
    for map, type in zip(maps, operands, strict=True):
        fits = (map.num_dims, map.num_symbols, len(map.results)) == (loops, 0, len(shape_of(type)))
        message = "needs a map from {} loops to the dimensions of {}, not {}"
        require(op, fits, message, loops, type, map)
    takes(op, op.body, [element_of(type) for type in operands])
    yields(op, op.body, [element_of(value.type) for value in outputs])
    _check_sizes(op, loops, maps, operands)


def _check_sizes(
    op: Op, loops: int, maps: Sequence[AffineMap], operands: Sequence[Attribute]
) -> None:
    extents: dict[int, int] = {}
    for map, type in zip(maps, operands, strict=True):
        for loop, size in zip(dimensions_of(map), shape_of(type), strict=True):
            if loop is not None:
                known = extents.setdefault(loop, size)
                if known == types.DYNAMIC:
                    extents[loop] = size
                else:
                    message = "needs the size {} for loop {}, but {} has {}"
                    require(op, size in (known, types.DYNAMIC), message, known, loop, type, size)
    require(op, len(extents) == loops, "needs each loop to be a whole dimension of some operand")
    if min(extents.values(), default=1) <= 0:
        return
    corners = [[0] * loops, [extents[loop] - 1 for loop in range(loops)]]
    for map, type in zip(maps, operands, strict=True):
        for dimension, (result, size) in enumerate(zip(map.results, shape_of(type), strict=True)):
            if size != types.DYNAMIC and not isinstance(result, AffineDimExpr):
                try:
                    inside = all(0 <= result.eval(corner, []) < size for corner in corners)
                except ZeroDivisionError:
                    inside = False
                require(op, inside, "reaches outside dimension {} of {}", dimension, type)
