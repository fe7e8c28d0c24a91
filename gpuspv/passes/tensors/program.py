"""The pass: each function with tensors or linalg ops becomes one on memrefs, with its kernels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import cast

from xdsl.ir import Block

from gpuspv.abi.cnames import Scope
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.op import Op, UnknownOp, ops_of
from gpuspv.mlir.ir.symbols import SYMBOL_TABLES, symbol_table
from gpuspv.passes.tensors.blocks import graphs_of
from gpuspv.passes.tensors.codegen import Codegen
from gpuspv.passes.tensors.fusion import fuse_all
from gpuspv.passes.tensors.inlining import inline_calls
from gpuspv.passes.tensors.mapped_reductions import split_reductions
from gpuspv.passes.tensors.mapping import is_mapped, reached_from
from gpuspv.passes.tensors.memrefs import as_memref
from gpuspv.passes.tensors.rules.bufferization import lower_global
from gpuspv.passes.tensors.translation import Function

_DIALECTS = ("linalg.", "tensor.", "bufferization.", "ml_program.")
_FUNCTIONS = ("func.func", "gpu.func")


def lower_tensors(module: Op) -> None:
    for op in ops_of(module.body.block):
        if op.name in SYMBOL_TABLES:
            lower_tensors(op)
        elif op.name == "ml_program.global":
            lower_global(op)
        elif op.name not in _FUNCTIONS and _has_tensor_code(op):
            raise op.error(f"'{op.name}' on tensors must stand inside a function")
    symbols = symbol_table(module)
    on_device = _called_by_kernels(module, symbols)
    for op in _own_code(module):
        split_reductions(op, op in on_device)
    functions = [op for op in symbols.values() if op.name in _FUNCTIONS and _has_tensor_code(op)]
    if not functions:
        return
    inline_calls(symbols, functions)
    _erase_unused(module, symbols, functions)
    names = Scope(symbols)
    for op in functions:
        if op.parent is not None:
            _lower_function(Function(op, symbols), names, op in on_device)


def _has_tensor_code(outer: Op) -> bool:
    if outer.name in _FUNCTIONS:
        signature = outer.function_type
        if any(map(types.is_tensor, (*signature.inputs, *signature.outputs))):
            return True
    return any(
        op.name.startswith(_DIALECTS) or any(types.is_tensor(value.type) for value in op.results)
        for op in outer.nested()
    )


def _erase_unused(module: Op, symbols: dict[str, Op], functions: Sequence[Op]) -> None:
    """Erase the private functions that nothing calls any more, or they would get kernels too."""
    private = {op for op in functions if op.string("sym_visibility") == "private"}
    others = [op for op in _own_code(module) if op not in private]
    if not private or any(isinstance(op, UnknownOp) for each in others for op in each.nested()):
        return
    for op in private - reached_from(others, symbols):
        symbols.pop(op.string("sym_name") or "").replace_by(())


def _own_code(module: Op) -> list[Op]:
    return [op for op in ops_of(module.body.block) if op.name not in SYMBOL_TABLES]


def _called_by_kernels(module: Op, symbols: Mapping[str, Op]) -> set[Op]:
    if module.name == "gpu.module":
        return set(symbols.values())
    ops = (op for outer in _own_code(module) for op in outer.nested())
    return reached_from((op for op in ops if op.name == "gpu.launch" or is_mapped(op)), symbols)


def _lower_function(function: Function, names: Scope, on_device: bool) -> None:
    op = function.op
    signature = op.function_type
    inputs, outputs = (list(map(as_memref, side)) for side in (signature.inputs, signature.outputs))
    if op.name == "gpu.func" and inputs + outputs != [*signature.inputs, *signature.outputs]:
        raise op.error("a gpu.func takes and returns no tensors", "use memrefs")
    unknown = next((inner for inner in op.nested() if isinstance(inner, UnknownOp)), None)
    if unknown is None:
        graphs, codegen = graphs_of(function, op.body, on_device), Codegen(function, names)
        fuse_all(graphs)
        codegen.blocks(graphs)
        codegen.finish()
    elif any(inner.name == "gpu.launch" for inner in op.nested()):
        raise unknown.problem
    else:  # Only what needs this function fails, as with other host code.
        cast(Block, unknown.parent).detach_op(unknown)
        for block in list(op.body.blocks):
            op.body.detach_block(block)
        op.body.add_block(Block([unknown], arg_types=inputs))
    op.properties["function_type"] = types.function_type(inputs, outputs)
