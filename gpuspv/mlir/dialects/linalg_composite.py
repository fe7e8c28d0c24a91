"""The linalg ops that have no body: softmax, packing and Winograd's transforms."""

from __future__ import annotations

from collections.abc import Sequence

from gpuspv.mlir.dialects import properties as kinds
from gpuspv.mlir.dialects.linalg import UNGROUPED, ins_and_outs
from gpuspv.mlir.dialects.linalg_structure import SHAPED, check_operands
from gpuspv.mlir.dialects.memref import compatible
from gpuspv.mlir.dialects.rules import mixed_list, require, same_elements
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.rows import Row, table
from gpuspv.mlir.ir.types import Sizes, sizes_of
from gpuspv.mlir.syntax.formats import arrow, mixed

WINOGRAD_TILES = {"F_2_3": (2, 3), "F_4_3": (4, 3), "F_2_5": (2, 5)}
"""The outputs of a tile and the filter's size, along each dimension."""

_TILING = (
    "(? outer_dims_perm = @outer_dims_perm ?) inner_dims_pos = @inner_dims_pos inner_tiles =",
    mixed("tiles", "static_inner_tiles"),
    "into %dest attrs : Tensor -> Tensor2",
)
_TILING_PROPERTIES = {
    "outer_dims_perm": kinds.I64_ARRAY.optional(),
    "inner_dims_pos": kinds.I64_ARRAY,
    "static_inner_tiles": kinds.I64_ARRAY,
}


def _check_pair(op: Op) -> tuple[Sizes, Sizes]:
    is_pair = len(op.inputs) == 2 and isinstance(op.inputs[0].type, SHAPED)
    require(op, is_pair, "takes one tensor or memref in ins, and one in outs")
    check_operands(op, op.inputs[:1], op.inputs[1:])
    source, target = op.operand_types
    same_elements(op, source, target)
    require(op, types.is_float(types.element_of(source)), "needs floats, not {}", source)
    return sizes_of(source), sizes_of(target)


def _check_softmax(op: Op) -> None:
    source, target = _check_pair(op)
    require(op, compatible(source, target), "needs {} and {} to have one shape", *op.operand_types)
    dimension = op.integer("dimension") or 0
    require(op, 0 <= dimension < len(source), "needs a dimension below {}", len(source))


def _check_tiling(op: Op) -> None:
    plain, packed = op.operand_types[:2][:: 1 if op.name == "linalg.pack" else -1]
    same_elements(op, plain, packed)
    sizes, tiled = list(sizes_of(plain)), op.integers("inner_dims_pos")
    tiles = types.static(mixed_list(op, "tiles", "static_inner_tiles"))
    dimensions = range(len(sizes))
    is_valid = len(set(tiled).intersection(dimensions)) == len(tiled) == len(tiles)
    require(op, is_valid, "needs a different dimension of {} for each tile", plain)
    require(op, all(tile is None or tile > 0 for tile in tiles), "needs positive tiles")
    order: Sequence[int] = op.integers("outer_dims_perm") or dimensions
    require(op, sorted(order) == list(dimensions), "needs a permutation of {} numbers", len(sizes))
    needs_whole_tiles = op.name == "linalg.pack" and not op.group("padding")
    for dimension, tile in zip(tiled, tiles, strict=True):
        size = sizes[dimension]
        is_whole = size is None or tile is None or size % tile == 0
        require(op, is_whole or not needs_whole_tiles, "needs a padding_value for its last tiles")
        sizes[dimension] = None if size is None or tile is None else -(-size // tile)
    wanted = (*(sizes[dimension] for dimension in order), *tiles)
    require(op, compatible(wanted, sizes_of(packed)), "needs the sizes {}, not {}", wanted, packed)


def _check_pack(op: Op) -> None:
    _check_tiling(op)
    for padding in op.group("padding"):
        wanted = types.element_of(op.inputs[0].type)
        require(op, padding.type is wanted, "needs a padding_value of {}", wanted)


def _check_winograd(op: Op) -> None:
    source, target = _check_pair(op)
    require(op, op.results, "works on tensors")
    outputs, taps = WINOGRAD_TILES[op.words("fmr")[0]]
    kind, inputs = op.name.split("_")[1], outputs + taps - 1
    ranks = {"filter": (4, 4), "input": (4, 6), "output": (6, 4)}[kind]
    require(op, (len(source), len(target)) == ranks, "needs the ranks {}", ranks)
    if kind == "filter":
        fits = set(source[1:3]) <= {1, taps} and taps in source[1:3]
        require(op, fits, "needs a filter of {0} by {0}, {0} by 1 or 1 by {0}", taps)
        wanted: Sizes = (
            *(1 if size == 1 else inputs for size in source[1:3]),
            source[3],
            source[0],
        )
    elif kind == "input":
        lengths = [1 if size == 1 else inputs for size in target[:2]]
        tiles = [
            size if size is None or length == 1 else (size - taps + 1) // outputs
            for size, length in zip(source[1:3], lengths, strict=True)
        ]
        wanted = (*lengths, *tiles, source[0], source[3])
    else:
        require(op, set(source[:2]) <= {1, inputs}, "needs tiles of {} or 1", inputs)
        pairs = zip(source[:2], source[2:4], strict=True)
        sizes = (
            count if count is None or length == 1 else count * outputs for length, count in pairs
        )
        wanted = (source[4], *sizes, source[5])
    fits = compatible(wanted, target) and (kind != "input" or None not in target[:2])
    require(op, fits, "needs the sizes {}, not {}", wanted, op.inputs[1].type)


ROWS = table(
    Row(
        "linalg.softmax",
        UNGROUPED,
        *("attrs dimension ( @dimension )", ins_and_outs, arrow("Types3")),
        properties={"dimension": kinds.number(types.I64)},
        check=_check_softmax,
    ),
    Row(
        "linalg.pack",
        "source:Tensor dest:Tensor2 padding:Any? tiles:index* -> Tensor2",
        *("%source (? padding_value ( %padding : Any ) ?)", *_TILING),
        properties=_TILING_PROPERTIES,
        check=_check_pack,
    ),
    Row(
        "linalg.unpack",
        "source:Tensor dest:Tensor2 tiles:index* -> Tensor2",
        *("%source", *_TILING),
        properties=_TILING_PROPERTIES,
        check=_check_tiling,
    ),
    [
        Row(
            f"linalg.winograd_{kind}_transform",
            UNGROUPED,
            *("attrs fmr ( @fmr )", ins_and_outs, arrow("Types3")),
            properties={"fmr": kinds.numbered(" ".join(WINOGRAD_TILES), types.I32)},
            check=_check_winograd,
        )
        for kind in ("filter", "input", "output")
    ],
)
