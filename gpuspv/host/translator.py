"""Translates the public functions of a file, and every function that they reach."""

from __future__ import annotations

from collections.abc import Sequence

from gpuspv.diagnostics import CompileError, Diagnostic
from gpuspv.host import boundary, long_functions
from gpuspv.host.data import Entry, HostProgram, Translated
from gpuspv.host.definitions import Definitions
from gpuspv.host.expressions import CALL, OK, pointee, pointer
from gpuspv.host.function import HostFunction
from gpuspv.host.host_types import UntranslatableError, host_type
from gpuspv.host.ops import (  # noqa: F401 - for their rules
    calls,
    comparisons,
    control,
    conversions,
    launches,
    vectors,
)
from gpuspv.host.tree import Simple, Type
from gpuspv.host.weights import place_contents
from gpuspv.mlir.analysis.device import DeviceModule
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.spelling import spell
from gpuspv.mlir.ir.symbols import Symbols
from gpuspv.passes import manager
from gpuspv.passes.manager import Pass


def translate_program(
    public: Sequence[Op], modules: Sequence[DeviceModule], passes: Sequence[Pass]
) -> HostProgram:
    definitions = Definitions(modules)
    for op in public:
        definitions.function(op)
    functions: list[Translated] = []
    errors: list[Diagnostic] = []
    for op in definitions.waiting:  # It grows as calls are found.
        try:
            neighbour = op.prev_op
            manager.run(passes, op)
            if op.prev_op is not neighbour:  # A pass has declared a global there.
                definitions.symbols = Symbols()
            functions.append(_translate_function(definitions, op))
        except UntranslatableError as error:
            errors += op.error(*error.args).diagnostics
        except CompileError as error:
            errors += error.diagnostics
    if errors:
        raise CompileError(*dict.fromkeys(errors))
    return {
        "functions": functions,
        "entries": [_entry(definitions, op, on_device=False) for op in public],
        "device_entries": [_entry(definitions, op, on_device=True) for op in public],
        "called": list(definitions.called),
        "globals": list(definitions.globals.values()),
        "weights": place_contents(definitions.filled),
        "externals": [external for _, external in definitions.externals.values()],
        "keys": [{"c_name": name, "key": key} for key, name in definitions.keys.items()],
        "needs_context": definitions.launches or bool(definitions.keys),
    }


def _entry(definitions: Definitions, op: Op, on_device: bool) -> Entry:
    return {
        "c_name": definitions.name("queue" if on_device else "enter", op),
        "lines": boundary.entry(op, definitions.function(op), on_device),
    }


def _translate_function(definitions: Definitions, op: Op) -> Translated:
    function = HostFunction(definitions)
    region = op.regions[0]
    inputs: list[tuple[Type, str]] = []
    for argument in region.blocks[0].args:
        named = [(type, function.name("arg")) for type in function.type_of(argument).parts]
        function.bind(argument, [name for _, name in named])
        inputs += named
    returned = [part for type in op.function_type.outputs.data for part in host_type(type).parts]
    outputs = [(pointer(type), function.name("result")) for type in returned]
    allocates = any(inner.name == "memref.alloca" for inner in op.nested())
    top = function.mark_stack() if allocates else None
    exits = []

    def leave(terminator: Op) -> None:
        for (_, name), part in zip(outputs, function.parts(*terminator.inputs), strict=True):
            function.assign(pointee(name), part)
        if top:
            function.unwind(top)
        function.emit(Simple(OK, "return"))
        exits.append(terminator)

    control.run_region(function, region, leave)
    if not exits:  # Compilers warn of a function without a return.
        function.emit(Simple(OK, "return"))
    parameters = inputs + outputs
    lines = function.finish([CALL, *(name for _, name in parameters)])
    is_long = len(lines) > long_functions.LONG
    return {
        "name": op.string("sym_name") or "",
        "type": spell(op.function_type),
        "c_name": definitions.function(op),
        "parameters": [{"type": type, "name": name} for type, name in parameters],
        "lines": long_functions.share_memref_variables(lines) if is_long else lines,
        "unoptimized": is_long and long_functions.only_launches_in_loops(op),
    }
