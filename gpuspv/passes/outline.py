"""Turns each `gpu.launch` into a `gpu.module`, a `gpu.func` and a `gpu.launch_func`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from xdsl.dialects.builtin import IntegerAttr, StringAttr, SymbolRefAttr, UnitAttr
from xdsl.ir import Attribute, Block, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from gpuspv.abi.cnames import Scope
from gpuspv.mlir.analysis.kernels import ENTRY_POINT_ABI, agreed_block, entry_point_of
from gpuspv.mlir.analysis.lookup import TARGET_ENV, ancestors, host_ops, inherited_env, innermost
from gpuspv.mlir.analysis.references import VARIANT_OF, base_of, family_of, variants_in
from gpuspv.mlir.dialects import create
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.attributes import Choice, Keywords
from gpuspv.mlir.ir.constants import dense_array
from gpuspv.mlir.ir.op import Op, UnknownOp
from gpuspv.mlir.ir.symbols import SYMBOL_PROPERTIES, symbol_table
from gpuspv.passes.captures import Captures, find_captures
from gpuspv.passes.dead_code import erase_moved_symbols
from gpuspv.passes.mutable_globals import MutableGlobals

_ID_OPS = [
    (name, axis)
    for name in ("gpu.block_id", "gpu.thread_id", "gpu.grid_dim", "gpu.block_dim")
    for axis in "xyz"
]
"""What the first arguments of a launch's region stand for. The attributions follow."""


def outline(root: Op) -> None:
    """Outline every launch in a `builtin.module`, and in the modules nested in it."""
    containers: dict[Op, _Container] = {}
    for launch in [op for op in host_ops(root) if op.name == "gpu.launch"]:
        module = innermost(launch, "builtin.module") or root
        if module not in containers:
            containers[module] = _Container(module)
        containers[module].outline(launch)
    for container in containers.values():
        container.drop_moved_symbols()


class _Container:
    """A `builtin.module` that holds launches."""

    def __init__(self, op: Op) -> None:
        self.op = op
        self.symbols = symbol_table(op)
        self.variants = variants_in(self.symbols)
        self.mutable_globals = MutableGlobals(self.symbols, self.variants)
        self.module_names = Scope(self.symbols)
        self.kernel_names: defaultdict[Op | None, Scope] = defaultdict(Scope)
        self.modules: dict[Op, _KernelModule] = {}
        op.attributes["gpu.container_module"] = UnitAttr()

    def outline(self, launch: Op) -> None:
        if any(launch.segments()[7:10]):
            raise launch.error("SPIR-V has no clusters of workgroups", "remove clusters(...)")
        function = innermost(launch, "func.func")
        function_name = (function and function.string("sym_name")) or "launch"
        module = self._module_for(launch, function_name)
        chosen = launch.string("function")
        name = module.names.claim(chosen or self.kernel_names[function].claim(function_name))
        self.mutable_globals.hoist_out_of(launch)
        captures = find_captures(launch, function)
        _insert_call(launch, SymbolRefAttr(module.name, [name]), captures.arguments)
        module.add(_kernel(launch, function, name, captures))
        Rewriter.erase_op(launch)

    def drop_moved_symbols(self) -> None:
        """Erase the private functions and globals that only kernels use."""
        moved = (name for module in self.modules.values() for name in module.copies)
        erase_moved_symbols(self.symbols, moved, {})  # Host code has no use for variants.

    def _module_for(self, launch: Op, function_name: str) -> _KernelModule:
        chosen = launch.string("module")
        op = self.symbols.get(chosen) if chosen else None
        if op is None or op.name != "gpu.module":
            name = self.module_names.claim(chosen or f"{function_name}_gpumodule")
            op = self.symbols[name] = self._new_module(name, launch)
        if op not in self.modules:
            self.modules[op] = _KernelModule(op, self)
        return self.modules[op]

    def _new_module(self, name: str, launch: Op) -> Op:
        env = inherited_env(launch)
        module = create(
            "gpu.module",
            properties={"sym_name": StringAttr(name)},
            attributes={} if env is None else {TARGET_ENV: env},
            regions=[Region(Block())],
            at=launch,
        )
        outermost = next(op for op in ancestors(launch) if op.enclosing is self.op)
        Rewriter.insert_op(module, InsertPoint.before(outermost))
        return module


class _KernelModule:
    """A `gpu.module` that receives outlined kernels, and copies of what they refer to."""

    def __init__(self, op: Op, host: _Container) -> None:
        self.host = host
        self.name = op.string("sym_name") or ""
        self.body = op.regions[0].block
        self.names = Scope(symbol_table(op))
        self.copies: dict[str, SymbolRefAttr] = {}
        """Each copy's name, by the name of the original."""

    def add(self, kernel: Op) -> None:
        waiting = [kernel]
        while waiting:
            function = waiting.pop()
            self.body.add_op(function)
            for op, property_name in _symbol_uses(function):
                name = op.string(property_name) or ""
                if name not in self.copies:
                    family = family_of(name, self.host.symbols, self.host.variants)
                    waiting += reversed([self._copy(each) for each in family])
                op.properties[property_name] = self.copies[name]

    def _copy(self, name: str) -> Op:
        copy = self.host.symbols[name].clone()
        if copy.name == "func.func":
            self.host.mutable_globals.add_parameters(copy, name)
        new_name = self.names.claim(name)
        copy.properties["sym_name"] = StringAttr(new_name)
        self.copies[name] = SymbolRefAttr(new_name)
        if (base := base_of(copy)) in self.copies:
            copy.attributes[VARIANT_OF] = self.copies[base]
        return copy


def _symbol_uses(function: Op) -> Iterator[tuple[Op, str]]:
    for op in function.nested():
        if isinstance(op, UnknownOp):
            raise op.problem
        if op.name in SYMBOL_PROPERTIES:
            yield op, SYMBOL_PROPERTIES[op.name]


def _insert_call(launch: Op, kernel: SymbolRefAttr, arguments: Sequence[SSAValue]) -> None:
    call = create(
        "gpu.launch_func",
        result_types=launch.result_types,
        properties={"kernel": kernel},
        segments=[*launch.segments(), tuple(arguments), ()],
        at=launch,
    )
    Rewriter.insert_op(call, InsertPoint.before(launch))
    for token, new_token in zip(launch.results, call.results, strict=True):
        token.replace_all_uses_with(new_token)


def _kernel(launch: Op, function: Op | None, name: str, captures: Captures) -> Op:
    inputs = [value.type for value in captures.arguments]
    properties: dict[str, Attribute] = {"function_type": types.function_type(inputs, [])}
    attributes: dict[str, Attribute] = {
        "gpu.kernel": UnitAttr(),
        "sym_name": StringAttr(name),
        "workgroup_attributions": IntegerAttr(launch.integer("workgroup_attributions") or 0, 64),
    }
    block = agreed_block([launch])
    if function is not None and ENTRY_POINT_ABI in function.attributes:
        attributes[ENTRY_POINT_ABI] = function.attributes[ENTRY_POINT_ABI]
        if entry_point_of(function).workgroup_size is not None:
            block = None
    if block is not None:
        properties["known_block_size"] = dense_array(block, types.I32)
    body = _kernel_body(launch, captures)
    return create(
        "gpu.func", properties=properties, attributes=attributes, regions=[body], at=launch
    )


def _kernel_body(launch: Op, captures: Captures) -> Region:
    body = launch.detach_region(0)
    old_entry = body.blocks[0]
    ids, attributions = old_entry.args[: len(_ID_OPS)], old_entry.args[len(_ID_OPS) :]
    parameters = [*captures.arguments, *attributions]
    entry = Block(arg_types=[value.type for value in parameters])
    for argument, value in zip(entry.args, parameters, strict=True):
        argument.name_hint = value.name_hint
    inside: dict[SSAValue, SSAValue] = dict(zip(parameters, entry.args, strict=True))

    for value, (name, axis) in zip(ids, _ID_OPS, strict=True):
        if value.uses:
            properties = {"dimension": Keywords(Choice("gpu.dim", (axis,)))}
            op = create(name, result_types=[types.INDEX], properties=properties, at=launch)
            entry.add_op(op)
            inside[value] = op.results[0]
    entry.add_ops(op.clone(inside) for op in captures.sunk)
    for moved in list(old_entry.ops):
        entry.add_op(old_entry.detach_op(moved))
    body.detach_block(old_entry)
    body.insert_block(entry, 0)

    for each in list(body.walk()):
        if any(value in inside for value in each.operands):
            each.operands = [inside.get(value, value) for value in each.operands]
    for block in body.blocks:
        last = block.last_op
        if isinstance(last, Op) and last.name == "gpu.terminator":
            Rewriter.replace_op(last, create("gpu.return", at=last))
    return body
