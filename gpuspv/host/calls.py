"""Calls: to other host functions, to external C functions, and through the RAL ABI."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import SSAValue

from gpuspv.abi import ral
from gpuspv.host import scalars
from gpuspv.host.code import CALL, CONTEXT, Tree, address, listed
from gpuspv.host.externals import External, descriptor_fields, foreign_type
from gpuspv.host.function import Function, rule
from gpuspv.host.shapes import Shape, UnsupportedError
from gpuspv.mlir.ir.op import Op


@rule("func.call")
def _call(function: Function, op: Op) -> None:
    callee = function.program.symbols.resolve(op, op.string("callee") or "", "func.func")
    if not callee.regions[0].blocks:
        _call_external(function, op, function.program.external(callee))
        return
    function.reserve(op.results)
    function.program.called[function.program.function(callee)] = True
    operands = [CALL, *function.parts(*op.inputs), *map(address, function.parts(*op.results))]
    function.emit("try", ["call", function.program.function(callee), listed(operands)])


def _expose(function: Function, memref: SSAValue) -> str:
    descriptor = function.declare("declare", ["any_descriptor"], hint="descriptor")
    function.check("expose", address(function[memref]), address(descriptor))
    return descriptor


def _result_record(function: Function, fields: Sequence[Tree]) -> list[Tree]:
    """Declare a struct for foreign code to fill, and return its members."""
    members = [["field", type, position] for position, type in enumerate(fields)]
    record = function.let(["record", ["spaced", *members]], ["nothing"], "results")
    return [["member", record, position] for position in range(len(fields))]


def _adopt(function: Function, result: SSAValue, member: Tree) -> None:
    shape = function.shape(result)
    function.reserve([result])
    target = address(function[result]), shape.argument.element_bytes
    if shape.kind == "unranked":
        function.check("adopt_unranked", *target, member)
    else:
        function.check("adopt", *target, shape.rank, address(member))


def _call_external(function: Function, op: Op, external: External) -> None:
    function.check("synchronize")
    operands = [_foreign_operand(function, value) for value in op.inputs]
    if external.fills_record:
        fields = [foreign_type(function.shape(result)) for result in op.results]
        members = _result_record(function, fields)
        function.emit("do", ["call", external.c_name, listed([address(members[0]), *operands])])
    else:
        call: Tree = ["call", external.c_name, listed(operands)]
        members = [call] * len(op.results)
        if not op.results:
            function.emit("do", call)
    for result, member in zip(op.results, members, strict=True):
        shape = function.shape(result)
        if shape.is_memref:
            _adopt(function, result, member)
        else:
            function.define(result, scalars.normalised(member, shape.scalar))


def _foreign_operand(function: Function, value: SSAValue) -> Tree:
    kind = function.shape(value).kind
    if kind == "context":
        return CONTEXT
    if kind == "value":
        return function[value]
    descriptor = address(_expose(function, value))
    if kind == "memref":
        return descriptor
    return ["temporary", ["unranked"], listed([["rank", function[value]], descriptor])]


@rule("disc_ral.dispatch", "disc_ral.recv_input", "disc_ral.send_output")
def _dispatch(function: Function, op: Op) -> None:
    inputs = [_type_code(function.shape(value)) for value in op.inputs]
    outputs = [_type_code(function.shape(value)) for value in op.results]
    if inputs[:1] != [ral.CONTEXT] or ral.CONTEXT in outputs:
        raise UnsupportedError("a dispatch takes the !disc_ral.context first, and returns none")
    function.check("synchronize")
    slots = [slot for value in op.inputs for slot in _slots(function, value)]
    # The later form of the op names the device apart, and passes on its configuration.
    device, configuration = op.string("device"), op.string("backend_config")
    if device and configuration:
        inputs.append(ral.CONTEXT)
        slots.append(["temporary", ["string"], {"text": configuration}])
    target = op.string("call_target_name") or op.name.replace("disc_ral.", "ral_")
    key = ral.key(target, device or configuration or "cpu", inputs, outputs)
    fields = [_slot_type(function.shape(result)) for result in op.results]
    members = _result_record(function, fields) if fields else []
    arguments = function.let_array(["opaque"], [*slots, *map(address, members)], "args")
    function.emit("do", ["ral_call", CONTEXT, function.program.key(key, target), arguments])
    function.emit("try", ["ral_status", CONTEXT])
    for result, member in zip(op.results, members, strict=True):
        shape = function.shape(result)
        if shape.is_memref:
            _adopt(function, result, member)
        else:
            function.define(result, scalars.from_stored(member, shape.scalar))


def _type_code(shape: Shape) -> str:
    if shape.kind == "context":
        return ral.CONTEXT
    if shape.vector or shape.kind not in ("value", "memref"):
        raise UnsupportedError("the RAL ABI carries only scalars and ranked memrefs of scalars")
    return ral.type_code(shape.argument)


def _slot_type(shape: Shape) -> Tree:
    return foreign_type(shape) if shape.is_memref else scalars.stored_type(shape.scalar)


def _slots(function: Function, value: SSAValue) -> list[Tree]:
    shape = function.shape(value)
    if shape.kind == "context":
        return [["temporary", ["opaque"], CONTEXT]]
    if shape.kind == "value":
        return [["temporary", _slot_type(shape), scalars.to_stored(function[value], shape.scalar)]]
    return [address(field) for field in descriptor_fields(_expose(function, value), shape.rank)]
