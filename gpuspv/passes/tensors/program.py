"""The pass: each function with tensors or linalg ops becomes one on memrefs, with its kernels."""

from __future__ import annotations

from collections.abc import Mapping
from typing import cast

from xdsl.ir import Block

from gpuspv.abi.cnames import Scope
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.op import Op, UnknownOp, ops_of
from gpuspv.mlir.ir.symbols import SYMBOL_TABLES, symbol_table, symbols_used_by
from gpuspv.passes.tensors.blocks import graphs_of
from gpuspv.passes.tensors.codegen import Codegen
from gpuspv.passes.tensors.fusion import fuse_all
from gpuspv.passes.tensors.inlining import inline_calls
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
    functions = [op for op in symbols.values() if op.name in _FUNCTIONS and _has_tensor_code(op)]
    if not functions:
        return
    _erase_unused(module, symbols, inline_calls(symbols, functions))
    names, on_device = Scope(symbols), _called_by_kernels(module, symbols)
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


def _erase_unused(module: Op, symbols: dict[str, Op], inlined: set[str]) -> None:
    """Erase the private functions that are no longer called, or they would get kernels too."""
    if not inlined or any(isinstance(op, UnknownOp) for op in module.nested()):
        return
    waiting = [op for name, op in symbols.items() if name not in inlined and op.name in _FUNCTIONS]
    while waiting:
        called = inlined.intersection(name for _, name in symbols_used_by(waiting.pop()))
        inlined -= called
        waiting += (symbols[name] for name in called)
    for name in inlined:
        symbols.pop(name).replace_by(())


def _called_by_kernels(module: Op, symbols: Mapping[str, Op]) -> set[Op]:
    if module.name == "gpu.module":
        return set(symbols.values())
    ops = (
        op
        for outer in ops_of(module.body.block)
        if outer.name not in SYMBOL_TABLES
        for op in outer.nested()
    )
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
        for graph in graphs:
            codegen.block(graph)
        codegen.finish()
    elif any(inner.name == "gpu.launch" for inner in op.nested()):
        raise unknown.problem
    else:  # Only what needs this function fails, as with other host code.
        cast(Block, unknown.parent).detach_op(unknown)
        for block in list(op.body.blocks):
            op.body.detach_block(block)
        op.body.add_block(Block([unknown], arg_types=inputs))
    op.properties["function_type"] = types.function_type(inputs, outputs)
