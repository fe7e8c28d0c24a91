"""The gpu dialect's modules, functions and per-thread ops."""

from __future__ import annotations

from xdsl.dialects.builtin import ArrayAttr, IntegerAttr, MemRefType, StringAttr
from xdsl.ir import Attribute

from gpuspv.mlir.dialects import properties as kinds
from gpuspv.mlir.dialects.builtin import link_module
from gpuspv.mlir.dialects.func import SIGNATURE_PROPERTIES, check_function, parameters, signature
from gpuspv.mlir.dialects.rules import BRANCHES, only_inside, require, terminator, types_of
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.attributes import Keywords
from gpuspv.mlir.ir.constants import integer_attribute
from gpuspv.mlir.ir.effects import Effect
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.rows import Draft, Regions, Row, rows, table
from gpuspv.mlir.syntax.attributes import UNIT
from gpuspv.mlir.syntax.formats import attributes
from gpuspv.mlir.syntax.regions import Argument, RegionParser

HANDLER = kinds.ANYTHING.optional()
WORKGROUP_COUNT = "workgroup_attributions"

_UPPER_BOUND = {"upper_bound": kinds.number(types.INDEX).optional()}
_SIZE_HINTS = ("known_block_size", "known_grid_size", "known_cluster_size")


def attributions(parser: RegionParser, draft: Draft, with_attributes: bool) -> list[Argument]:
    """Read the optional `workgroup(...)` and `private(...)`."""
    arguments: list[Argument] = []
    for space in ("workgroup", "private"):
        start = parser.pos
        if parser.take(space):
            property = f"{space}_attrib_attrs" if with_attributes else None
            named, found = parameters(parser, draft, property)
            if len(named) != len(found):
                raise parser.error(f"each {space} attribution needs a name", at=start)
            arguments += named
        if space == "workgroup":
            draft.attributes[WORKGROUP_COUNT] = integer_attribute(len(arguments), types.I64)
    return arguments


def check_attributions(op: Op, first: int) -> list[Attribute]:
    """Check the entry block's arguments from `first` on, and return their types."""
    entry = op.regions[0].first_block
    found = types_of(entry.args[first:]) if entry is not None else []
    count = op.attributes.setdefault(WORKGROUP_COUNT, integer_attribute(0, types.I64))
    shared = count.value.data if isinstance(count, IntegerAttr) else -1
    require(op, 0 <= shared <= len(found), "has a wrong number of {}", WORKGROUP_COUNT)
    for index, type in enumerate(found):
        wanted = "workgroup" if index < shared else "private"
        require(op, isinstance(type, MemRefType), "needs a memref as a {} attribution", wanted)
        space = getattr(type, "memory_space", None)
        if isinstance(space, Keywords) and space.kind == "gpu.address_space":
            require(op, space.words == (wanted,), "needs {} to be in {} memory", type, wanted)
    return found


def _function(parser: RegionParser, draft: Draft) -> None:
    draft.attributes["sym_name"] = StringAttr(parser.symbol())
    arguments = signature(parser, draft) + attributions(parser, draft, with_attributes=True)
    if parser.take("kernel"):
        draft.attributes["gpu.kernel"] = UNIT
    attributes(parser, draft)
    parser.region(draft, arguments)


def _respell_function(parser: RegionParser, draft: Draft) -> None:
    """Older MLIR, and xDSL, name some of a function's attributes differently."""
    written = draft.attributes
    if written.pop("kernel", None) is not None:
        written["gpu.kernel"] = UNIT
    for name in _SIZE_HINTS:
        old = written.pop(f"gpu.{name}", None)
        if old is not None and written.setdefault(name, old) != old:
            raise parser.error(f"{name} and gpu.{name} contradict each other", at=draft.start)


def _check_function(op: Op) -> None:
    require(op, isinstance(op.get("sym_name"), StringAttr), "needs a sym_name")
    check_function(op, check_attributions(op, len(op.function_type.inputs)))
    returns = "gpu.kernel" in op.attributes and op.function_type.outputs.data
    require(op, not returns, "is a kernel, so it cannot return values: store them in a memref")
    for name in _SIZE_HINTS:
        sized = name not in op.properties or len(op.integers(name)) == 3
        require(op, sized, "needs three sizes in {}", name)


def _targets(parser: RegionParser, draft: Draft) -> None:
    if parser.at(("[", "#")):
        draft.properties["targets"] = parser.attribute()


def _printf_arguments(parser: RegionParser, draft: Draft) -> None:
    """MLIR 19 has no comma before them, so the next statement's results look much the same."""
    if not parser.take(","):
        parser.repeatable = False
        if not parser.peek(r"(?:%[\w$.#-]++\s*+,?\s*+)++:\s*+[a-z!]"):
            return
    draft.operands["args"] = parser.separated(parser.mention)
    parser.expect(":")
    draft.variables["Types"] = parser.type_list()


def _check_printf(op: Op) -> None:
    for type in op.operand_types:
        require(op, types.is_scalar(type), "can print only scalars, not {}", type)


def _check_shared_memory(op: Op) -> None:
    type = op.results[0].type
    is_bytes = types.shape_of(type) == (types.DYNAMIC,) and types.element_of(type) is types.I8
    shared = isinstance(type, MemRefType) and types.space_of(type) == "workgroup"
    wanted = "memref<?xi8, #gpu.address_space<workgroup>>"
    require(op, is_bytes and shared, "gives {}, not {}", wanted, type)


ROWS = table(
    Row(
        "gpu.module",
        "",
        *("@sym_name (? < @offloadingHandler > ?)", _targets, "attributes region"),
        properties={
            "sym_name": kinds.SYMBOL_NAME,
            "targets": kinds.instance_of("a list of targets", ArrayAttr).optional(),
            "offloadingHandler": HANDLER,
        },
        regions=Regions(isolated=True, on_device=True),
        link=link_module,
    ),
    Row("gpu.module_end", "", "attrs", replace=lambda op: []),
    Row(
        "gpu.func",
        "",
        _function,
        properties={
            **SIGNATURE_PROPERTIES,
            **dict.fromkeys(("workgroup_attrib_attrs", "private_attrib_attrs"), kinds.DICTIONARIES),
            **dict.fromkeys(_SIZE_HINTS, kinds.I32_ARRAY.optional()),
        },
        regions=Regions(
            terminators=("gpu.return", *BRANCHES), branching=True, isolated=True, on_device=True
        ),
        upgrade=_respell_function,
        check=_check_function,
        link=only_inside("gpu.module"),
    ),
    terminator("gpu.return"),
    rows(
        "thread_id block_id block_dim grid_dim global_id "
        "cluster_id cluster_dim cluster_block_id cluster_dim_blocks",
        "gpu",
        "-> index",
        "@dimension (? upper_bound @upper_bound ?) attrs",
        properties={"dimension": kinds.enum("gpu.dim"), **_UPPER_BOUND},
        effect=Effect.PURE,
    ),
    Row(
        "gpu.lane_id",
        "-> index",
        "(? upper_bound @upper_bound ?) attrs",
        properties=_UPPER_BOUND,
        effect=Effect.PURE,
    ),
    rows(
        "subgroup_id subgroup_size num_subgroups",
        "gpu",
        "-> index",
        "(? upper_bound @upper_bound ?) attrs : index",
        properties=_UPPER_BOUND,
        effect=Effect.PURE,
    ),
    Row("gpu.barrier", "", "attrs"),
    Row(
        "gpu.printf",
        "args:Types",
        "@format attrs",
        _printf_arguments,
        properties={"format": kinds.STRING},
        check=_check_printf,
    ),
    Row(
        "gpu.dynamic_shared_memory",
        "-> Memref",
        "attrs : Memref",
        check=_check_shared_memory,
        effect=Effect.PURE,
    ),
)
