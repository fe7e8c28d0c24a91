"""The memref dialect's memory and accesses."""

from __future__ import annotations

from typing import Any, cast

from xdsl.dialects import builtin
from xdsl.dialects.builtin import MemRefType

from gpuspv.mlir.dialects import properties as kinds
from gpuspv.mlir.dialects.atomic_kinds import renumber
from gpuspv.mlir.dialects.rules import (
    combines,
    ends,
    gives_results,
    indexed,
    only_inside,
    require,
    same_elements,
    takes,
    terminator,
    yields,
)
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.attributes import ForeignType
from gpuspv.mlir.ir.effects import Effect
from gpuspv.mlir.ir.op import Op, ops_of
from gpuspv.mlir.ir.rows import Draft, Regions, Row, rows, table
from gpuspv.mlir.ir.signatures import is_signless
from gpuspv.mlir.ir.symbols import SYMBOL_TABLES, Symbols
from gpuspv.mlir.ir.types import DYNAMIC, element_of, shape_of
from gpuspv.mlir.syntax.attributes import FALSE, TRUE, UNIT
from gpuspv.mlir.syntax.formats import arrow, functional
from gpuspv.mlir.syntax.regions import RegionParser

ACCESS_HINTS = {"nontemporal": kinds.HINT, "alignment": kinds.ALIGNMENT}

_LOCALITY = kinds.number(types.I32, "a number below 4", lambda hint: 0 <= hint < 4)
_PURE_OPS = (
    "arith.",
    "math.",
    "index.",
    "ub.",
    "scf.",
    "affine.apply",
    "memref.dim",
    "memref.atomic_yield",
)


def check_allocation(op: Op) -> None:
    memref = cast("MemRefType[Any]", op.results[0].type)
    wanted, found = shape_of(memref).count(DYNAMIC), len(op.group("sizes"))
    require(op, found == wanted, "needs {} sizes for {}, not {}", wanted, memref, found)
    layout, wanted = memref.layout, 0
    if isinstance(layout, builtin.AffineMapAttr):
        wanted = layout.data.num_symbols
    elif isinstance(layout, builtin.StridedLayoutAttr):
        wanted = [*layout.get_strides(), layout.get_offset()].count(None)
    found = len(op.group("symbols"))
    require(op, found == wanted, "needs {} symbols for {}, not {}", wanted, memref, found)


def check_copy(op: Op) -> None:
    source, target = (value.type for value in op.inputs[-2:])
    same_elements(op, source, target)
    if isinstance(source, MemRefType) and isinstance(target, MemRefType):
        fits = compatible(types.static(shape_of(source)), types.static(shape_of(target)))
        require(op, fits, "needs {} and {} to have the same shape", source, target)


def compatible(one: types.Sizes, other: types.Sizes) -> bool:
    """Say whether two lists can be equal at run time."""
    pairs = zip(one, other, strict=False)
    return len(one) == len(other) and all(a is None or b is None or a == b for a, b in pairs)


def _check_access(op: Op) -> None:
    indexed(op, op.group("memref")[0].type, len(op.group("indices")))


def _check_atomic(op: Op) -> None:
    _check_access(op)
    type = op.results[0].type
    require(
        op, types.is_float(type) or is_signless(type), "needs an integer or float, not {}", type
    )


def _check_rmw(op: Op) -> None:
    _check_atomic(op)
    same_elements(op, op.inputs[0].type, op.inputs[1].type)
    combines(op, op.words("kind")[0], op.results[0].type)


def _check_generic_rmw(op: Op) -> None:
    _check_atomic(op)
    takes(op, op.regions[0], op.result_types)
    yields(op, op.regions[0], op.result_types)
    for outer in ops_of(op.regions[0].block):
        for inner in outer.nested():
            pure = inner.name.startswith(_PURE_OPS)
            require(
                inner, pure, "cannot stand inside memref.generic_atomic_rmw, which only computes"
            )


def _global_visibility(parser: RegionParser, draft: Draft) -> None:
    if parser.at('"'):
        draft.properties["sym_visibility"] = parser.attribute()


def _initial_value(parser: RegionParser, draft: Draft) -> None:
    memref = draft.properties["type"]
    if isinstance(memref, ForeignType):
        raise parser.refusal(memref, draft.start)
    if parser.take("uninitialized"):
        draft.properties["initial_value"] = UNIT
    elif parser.at("#"):
        draft.properties["initial_value"] = parser.attribute()
    elif (
        not isinstance(element_of(memref), builtin.VectorType)
        and isinstance(memref, MemRefType)
        and DYNAMIC not in shape_of(memref)
    ):
        tensor = types.tensor_type(element_of(memref), shape_of(memref))
        draft.properties["initial_value"] = parser.elements(tensor)
    else:
        raise parser.error("only a memref of scalars with a static shape can have a value")


def _check_global(op: Op) -> None:
    memref, value = op.properties["type"], op.properties.get("initial_value")
    require(op, DYNAMIC not in shape_of(memref), "needs a static shape, not {}", memref)
    if isinstance(value, builtin.DenseIntOrFPElementsAttr):
        same_elements(op, memref, value.type)
        same = shape_of(memref) == shape_of(value.type)
        require(op, same, "needs {} and {} to have the same shape", memref, value.type)


def _link_get_global(op: Op, symbols: Symbols) -> None:
    name, found = op.string("name") or "", op.results[0].type
    wanted = symbols.resolve(op, name, "memref.global").properties["type"]
    require(op, found is wanted, "has the type {}, but @{} has {}", found, name, wanted)


def _check_dim(op: Op) -> None:
    source = op.inputs[0].type
    require(op, shape_of(source) or not isinstance(source, MemRefType), "needs a rank above 0")


def _check_realloc(op: Op) -> None:
    source, result = (cast("MemRefType[Any]", type) for type in ends(op))
    same_elements(op, source, result)
    flat = all(len(type.shape) == 1 and type.layout == types.NONE for type in (source, result))
    flat = flat and source.memory_space == result.memory_space
    require(op, flat, "needs memrefs of rank 1 with no layout, in one memory space")
    wanted = shape_of(result).count(DYNAMIC)
    require(op, len(op.group("size")) == wanted, "needs {} sizes for {}", wanted, result)


def _prefetch_hints(parser: RegionParser, draft: Draft) -> None:
    draft.properties["isWrite"] = TRUE if parser.one_of(("read", "write")) == "write" else FALSE
    parser.expect(",", "locality", "<")
    draft.properties["localityHint"] = _LOCALITY.parse(parser)
    parser.expect(">", ",")
    draft.properties["isDataCache"] = TRUE if parser.one_of(("data", "instr")) == "data" else FALSE


ROWS = table(
    Row(
        "memref.load",
        "memref:Memref indices:index* -> element(Memref)",
        "%memref [ %indices ] attrs : Memref",
        properties=ACCESS_HINTS,
        check=_check_access,
        effect=Effect.READS,
    ),
    Row(
        "memref.store",
        "value:element(Memref) memref:Memref indices:index*",
        "%value , %memref [ %indices ] attrs : Memref",
        properties=ACCESS_HINTS,
        check=_check_access,
        effect=Effect.WRITES,
    ),
    rows(
        "alloc alloca",
        "memref",
        "sizes:index* symbols:index* -> Memref",
        "( %sizes ) (? [ %symbols ] ?) attrs : Memref",
        properties={"alignment": kinds.ALIGNMENT},
        check=check_allocation,
        effect=Effect.ALLOCATES,
    ),
    Row("memref.dealloc", "memref:Buffer", "%memref attrs : Buffer"),
    Row(
        "memref.realloc",
        "source:Memref size:index? -> Memref2",
        "%source (? ( %size ) ?) attrs : Memref to Memref2",
        properties={"alignment": kinds.ALIGNMENT},
        check=_check_realloc,
    ),
    Row(
        "memref.alloca_scope",
        "-> Types",
        arrow("Types"),
        "region attrs",
        regions=Regions(1, ("memref.alloca_scope.return",), implicit=True),
        check=gives_results,
        effect=Effect.NESTED,
    ),
    terminator("memref.alloca_scope.return"),
    Row(
        "memref.copy",
        "source:Buffer target:Buffer2",
        "%source , %target attrs : Buffer to Buffer2",
        check=check_copy,
        effect=Effect.WRITES,
    ),
    Row(
        "memref.dim",
        "source:Buffer index:index -> index",
        "attrs %source , %index : Buffer",
        check=_check_dim,
        effect=Effect.GUARDED,
    ),
    Row("memref.rank", "memref:Buffer -> index", "%memref attrs : Buffer", effect=Effect.PURE),
    Row(
        "memref.atomic_rmw",
        "value:Scalar memref:Memref indices:index* -> Scalar",
        "@kind %value , %memref [ %indices ] attrs :",
        functional("Scalar Memref", "Scalar"),
        properties={"kind": kinds.ATOMIC_KIND},
        upgrade=renumber("kind"),
        check=_check_rmw,
        effect=Effect.WRITES,
    ),
    Row(
        "memref.generic_atomic_rmw",
        "memref:Memref indices:index* -> element(Memref)",
        "%memref [ %indices ] : Memref region attrs",
        regions=Regions(1, ("memref.atomic_yield",)),
        check=_check_generic_rmw,
        effect=Effect.WRITES,
    ),
    Row("memref.atomic_yield", "value:Any", "%value attrs : Any", terminator=True),
    Row(
        "memref.global",
        "",
        _global_visibility,
        "(? constant !constant ?) @sym_name : @type (? =",
        _initial_value,
        "?) attrs",
        properties={
            "sym_name": kinds.SYMBOL_NAME,
            "sym_visibility": kinds.VISIBILITY,
            "type": kinds.instance_of("a ranked memref", MemRefType),
            "initial_value": kinds.instance_of(
                "dense<...>", builtin.DenseIntOrFPElementsAttr, builtin.UnitAttr
            ).optional(),
            "constant": kinds.FLAG,
            "alignment": kinds.ALIGNMENT,
        },
        check=_check_global,
        link=only_inside(*SYMBOL_TABLES),
    ),
    Row(
        "memref.get_global",
        "-> Memref",
        "@name : Memref attrs",
        properties={"name": kinds.SYMBOL},
        link=_link_get_global,
        effect=Effect.PURE,
    ),
    Row(
        "memref.prefetch",
        "memref:Memref indices:index*",
        "%memref [ %indices ] ,",
        _prefetch_hints,
        "attrs : Memref",
        properties={
            "isWrite": kinds.BOOLEAN,
            "localityHint": _LOCALITY,
            "isDataCache": kinds.BOOLEAN,
        },
        check=_check_access,
        effect=Effect.READS,
    ),
)
