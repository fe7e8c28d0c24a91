"""Translates the public functions of a file, and every function that they reach."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from gpuspv.diagnostics import CompileError, Diagnostic
from gpuspv.host import (  # noqa: F401 - importing a dialect registers its rules
    affine,
    boundary,
    calls,
    control,
    launches,
    vectors,
)
from gpuspv.host.code import CALL, Tree
from gpuspv.host.function import Function
from gpuspv.host.program import Program
from gpuspv.host.shapes import UnsupportedError, shape_of
from gpuspv.mlir.analysis.device import DeviceModule
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.spelling import spell


def translate_program(public: Sequence[Op], modules: Sequence[DeviceModule]) -> dict[str, Any]:
    program = Program(modules)
    for op in public:
        program.function(op)
    functions: list[dict[str, Any]] = []
    errors: list[Diagnostic] = []
    for op in program.waiting:  # It grows as calls are found.
        try:
            functions.append(_translate_function(program, op))
        except UnsupportedError as error:
            errors += op.error(*error.args).diagnostics
        except CompileError as error:
            errors += error.diagnostics
    if errors:
        raise CompileError(*dict.fromkeys(errors))
    return {
        "functions": functions,
        "entries": [
            {"c_name": program.name("enter", op), "lines": boundary.entry(op, program.function(op))}
            for op in public
        ],
        "called": program.called,
        "globals": list(program.globals.values()),
        "externals": [external._asdict() for _, external in program.externals.values()],
        "keys": [{"c_name": name, "key": key} for key, name in program.keys.items()],
        "needs_context": program.launches or bool(program.keys),
    }


def _translate_function(program: Program, op: Op) -> dict[str, Any]:
    function = Function(program)
    region = op.regions[0]
    inputs: list[tuple[Tree, str]] = []
    for argument in region.blocks[0].args:
        named = [(type, function.name("arg")) for type in function.shape(argument).parts]
        function.bind(argument, [name for _, name in named])
        inputs += named
    returned = [part for type in op.function_type.outputs.data for part in shape_of(type).parts]
    outputs: list[tuple[Tree, str]] = [
        (["pointer", type], function.name("result")) for type in returned
    ]
    allocates = any(inner.name == "memref.alloca" for inner in op.nested())
    top = control.stack_top(function) if allocates else None
    exits = []

    def leave(terminator: Op) -> None:
        for (_, name), part in zip(outputs, function.parts(*terminator.inputs), strict=True):
            function.assign(["pointee", name], part)
        if top:
            function.emit("do", ["unwind", CALL, top])
        function.emit("return", ["ok"])
        exits.append(terminator)

    control.run_region(function, region, leave)
    if not exits:  # Compilers warn of a function without a return.
        function.emit("return", ["ok"])
    parameters = inputs + outputs
    return {
        "name": op.string("sym_name"),
        "type": spell(op.function_type),
        "c_name": program.function(op),
        "parameters": [{"type": type, "name": name} for type, name in parameters],
        "lines": function.finish([CALL, *(name for _, name in parameters)]),
    }
