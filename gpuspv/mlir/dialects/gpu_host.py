"""The gpu dialect's ops that run on the host."""

from __future__ import annotations

from typing import cast

from xdsl.dialects.builtin import ArrayAttr, SymbolRefAttr

from gpuspv.mlir.dialects import properties as kinds
from gpuspv.mlir.dialects.gpu import HANDLER, attributions, check_attributions
from gpuspv.mlir.dialects.memref import check_allocation, check_copy
from gpuspv.mlir.dialects.rules import BRANCHES, only_inside, require, takes, types_of
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.attributes import Opaque
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.rows import Draft, Regions, Row, rows, table
from gpuspv.mlir.ir.symbols import Symbols
from gpuspv.mlir.syntax.attributes import UNIT
from gpuspv.mlir.syntax.formats import infer
from gpuspv.mlir.syntax.regions import Argument, RegionParser


def _dimensions(type: str) -> str:
    required = (f"{level}_{axis}:{type}" for level in ("grid", "block") for axis in "xyz")
    return " ".join((*required, *(f"cluster_{axis}:{type}?" for axis in "xyz")))


def _asynchronous(parser: RegionParser, draft: Draft) -> None:
    """Read the optional `async` and `[%tokens]`."""
    draft.variables["Tokens"] = [types.TOKEN] * parser.take("async")
    if parser.at("["):
        draft.operands["dependencies"] = parser.enclosed("[]", parser.mention)


def _launch_level(parser: RegionParser, draft: Draft, level: str) -> tuple[list[Argument], ...]:
    """Read `(%x, %y, %z) in (%sx = %a, %sy = %b, %sz = %c)`, and return the ids and sizes."""
    ids, sizes = [], []
    for before in "(,,":
        parser.expect(before)
        ids.append(Argument(parser.new_name(), types.INDEX))
    parser.expect(")", "in")
    for before, axis in zip("(,,", "xyz", strict=True):
        parser.expect(before)
        sizes.append(Argument(parser.new_name(), types.INDEX))
        parser.expect("=")
        draft.operands[f"{level}_{axis}"] = [parser.mention()]
    parser.expect(")")
    return ids, sizes


def _launch(parser: RegionParser, draft: Draft) -> None:
    clusters = _launch_level(parser, draft, "cluster") if parser.take("clusters") else ([], [])
    parser.expect("blocks")
    block_ids, grid_sizes = _launch_level(parser, draft, "grid")
    parser.expect("threads")
    thread_ids, block_sizes = _launch_level(parser, draft, "block")
    if parser.take("dynamic_shared_memory_size"):
        draft.operands["shared_bytes"] = [parser.mention()]
    for name in ("module", "function"):
        if parser.take(name):
            parser.expect("(")
            draft.properties[name] = parser.symbol_reference()
            parser.expect(")")
    arguments = block_ids + thread_ids + grid_sizes + block_sizes + clusters[0] + clusters[1]
    parser.region(draft, arguments + attributions(parser, draft, with_attributes=False))


def _respell_launch(parser: RegionParser, draft: Draft) -> None:
    """MLIR 20 and 21 had other names for the outlined kernel's."""
    for old, new in (("kernelModule", "module"), ("kernelFunc", "function")):
        if old in draft.attributes:
            draft.attributes[new] = draft.attributes.pop(old)


def _cluster_sizes(op: Op) -> int:
    count = sum(len(op.group(f"cluster_{axis}")) for axis in "xyz")
    require(op, count in (0, 3), "needs three cluster sizes, or none")
    return count


def _check_launch(op: Op) -> None:
    indices = 12 + 2 * _cluster_sizes(op)
    takes(op, op.regions[0], [types.INDEX] * indices + check_attributions(op, indices))


def _kernel_arguments(parser: RegionParser, draft: Draft) -> None:
    def argument() -> None:
        draft.operands.setdefault("args", []).append(parser.mention())
        parser.expect(":")
        draft.variables.setdefault("Types", []).append(parser.type())

    parser.enclosed("()", argument)


def _check_launch_func(op: Op) -> None:
    _cluster_sizes(op)
    type = op.group("grid_x")[0].type
    require(op, type in (types.INDEX, types.I32, types.I64), "cannot take sizes of type {}", type)


def _link_launch_func(op: Op, symbols: Symbols) -> None:
    reference = cast(SymbolRefAttr, op.properties["kernel"])
    require(op, len(reference.nested_references) == 1, "needs a kernel named as @module::@kernel")
    symbols.module_of(op).attributes.setdefault("gpu.container_module", UNIT)
    module = symbols.resolve(op, reference.root_reference.data, "gpu.module", "gpu.binary")
    if module.name == "gpu.binary":
        return
    name = reference.nested_references.data[0].data
    kernel = symbols.resolve(op, name, "gpu.func", "func.func", module=module)
    require(op, "gpu.kernel" in kernel.attributes, "needs @{} to be marked 'kernel'", name)
    found, wanted = types_of(op.group("args")), list(kernel.function_type.inputs)
    if kernel.name == "gpu.func":
        require(op, found == wanted, "passes {}, but @{} takes {}", found, name, wanted)


def _check_memset(op: Op) -> None:
    target, value = types_of(op.inputs[-2:])
    require(op, types.element_of(target) is value, "cannot fill {} with {}", target, value)


ROWS = table(
    Row(
        "gpu.launch",
        f"dependencies:token* {_dimensions('index')} shared_bytes:i32? -> Tokens",
        *(_asynchronous, _launch, "attrs"),
        properties={"module": kinds.SYMBOL.optional(), "function": kinds.SYMBOL.optional()},
        regions=Regions(1, ("gpu.terminator", *BRANCHES), branching=True, on_device=True),
        upgrade=_respell_launch,
        check=_check_launch,
    ),
    Row("gpu.terminator", "", "attrs", terminator=True),
    Row(
        "gpu.launch_func",
        f"dependencies:token* {_dimensions('Counter')} shared_bytes:i32? args:Types stream:Any?"
        " -> Tokens",
        _asynchronous,
        "(? < %stream : Any > ?) @kernel",
        "(? clusters in ( %cluster_x , %cluster_y , %cluster_z ) ?)",
        "blocks in ( %grid_x , %grid_y , %grid_z ) threads in ( %block_x , %block_y , %block_z )",
        "(? : Counter ?)",
        infer("Counter", lambda draft: draft.variables.get("Counter", types.INDEX)),
        "(? dynamic_shared_memory_size %shared_bytes ?)",
        *("(? args", _kernel_arguments, "?) attrs"),
        properties={
            "kernel": kinds.instance_of("a symbol such as @module::@kernel", SymbolRefAttr)
        },
        check=_check_launch_func,
        link=_link_launch_func,
    ),
    Row(
        "gpu.alloc",
        "dependencies:token* sizes:index* symbols:index* -> Memref Tokens",
        _asynchronous,
        "(? host_shared !hostShared ?) ( %sizes ) (? [ %symbols ] ?) attrs : Memref",
        properties={"hostShared": kinds.FLAG},
        check=check_allocation,
    ),
    Row(
        "gpu.dealloc",
        "dependencies:token* memref:Memref -> Tokens",
        _asynchronous,
        "%memref attrs : Memref",
    ),
    Row(
        "gpu.memcpy",
        "dependencies:token* target:Memref source:Memref2 -> Tokens",
        _asynchronous,
        "%target , %source : Memref , Memref2 attrs",
        check=check_copy,
    ),
    Row(
        "gpu.memset",
        "dependencies:token* target:Memref value:Any -> Tokens",
        _asynchronous,
        "%target , %value : Memref , Any attrs",
        check=_check_memset,
    ),
    Row("gpu.wait", "dependencies:token* -> Tokens", _asynchronous, "attrs"),
    rows("host_register host_unregister", "gpu", "memref:Unranked", "%memref attrs : Unranked"),
    Row("gpu.set_default_device", "device:i32", "attrs %device"),
    Row(
        "gpu.binary",
        "",
        "@sym_name (? < @offloadingHandler > ?) attrs @objects",
        properties={
            "sym_name": kinds.SYMBOL_NAME,
            "offloadingHandler": HANDLER.optional(Opaque("#gpu.select_object")),
            "objects": kinds.instance_of("a list of objects", ArrayAttr),
        },
        link=only_inside("builtin.module"),
    ),
)
