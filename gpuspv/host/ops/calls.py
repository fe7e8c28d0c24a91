"""Calls: to other host functions, to external C functions, and through the RAL ABI."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import SSAValue

from gpuspv.abi import ral
from gpuspv.host import scalars
from gpuspv.host.data import External
from gpuspv.host.expressions import (
    CALL,
    CONTEXT,
    OPAQUE,
    ZEROS,
    address,
    listed,
    runtime,
    temporary,
)
from gpuspv.host.externals import descriptor_fields, foreign_type
from gpuspv.host.function import HostFunction, rule
from gpuspv.host.host_types import HostType, UntranslatableError
from gpuspv.host.tree import (
    Call,
    Declarator,
    Element,
    Expression,
    Items,
    Member,
    Named,
    Record,
    Text,
    Type,
)
from gpuspv.mlir.ir.op import Op


@rule("func.call")
def _call(function: HostFunction, op: Op) -> None:
    callee = function.definitions.symbols.resolve(op, op.string("callee") or "", "func.func")
    if not callee.regions[0].blocks:
        _call_external(function, op, function.definitions.external(callee))
        return
    function.reserve(op.results)
    function.definitions.called[function.definitions.function(callee)] = None
    operands = [CALL, *function.parts(*op.inputs), *map(address, function.parts(*op.results))]
    function.attempt(Call(function.definitions.function(callee), listed(operands)))


def _expose(function: HostFunction, memref: SSAValue) -> str:
    descriptor = function.declare(Named("any_descriptor"), "descriptor")
    function.check("expose", address(function[memref]), address(descriptor))
    return descriptor


def _result_record(function: HostFunction, fields: Sequence[Type]) -> list[Expression]:
    """Declare a struct for foreign code to fill, and return its members."""
    members = tuple(Declarator(type, position, "field") for position, type in enumerate(fields))
    record = function.let(Record(Items(members, "spaced")), ZEROS, "results")
    return [Element(record, position, "member") for position in range(len(fields))]


def _adopt(function: HostFunction, result: SSAValue, member: Expression) -> None:
    type_ = function.type_of(result)
    function.reserve([result])
    target = address(function[result]), type_.argument.element_bytes
    if type_.kind == "unranked":
        function.check("adopt_unranked", *target, member)
    else:
        function.check("adopt", *target, type_.rank, address(member))


def _call_external(function: HostFunction, op: Op, external: External) -> None:
    function.check("synchronize")
    operands = [_foreign_operand(function, value) for value in op.inputs]
    if external["fills_record"]:
        fields = [foreign_type(function.type_of(result)) for result in op.results]
        members = _result_record(function, fields)
        function.do(Call(external["c_name"], listed([address(members[0]), *operands])))
    else:
        call = Call(external["c_name"], listed(operands))
        members = [call] * len(op.results)
        if not op.results:
            function.do(call)
    for result, member in zip(op.results, members, strict=True):
        type_ = function.type_of(result)
        if type_.is_memref:
            _adopt(function, result, member)
        else:
            function.define(result, scalars.normalised(member, type_.scalar))


def _foreign_operand(function: HostFunction, value: SSAValue) -> Expression:
    kind = function.type_of(value).kind
    if kind == "context":
        return CONTEXT
    if kind == "value":
        return function[value]
    descriptor = address(_expose(function, value))
    if kind == "memref":
        return descriptor
    return temporary(Named("unranked"), Member(function[value], "rank"), descriptor)


@rule("disc_ral.dispatch", "disc_ral.recv_input", "disc_ral.send_output")
def _dispatch(function: HostFunction, op: Op) -> None:
    inputs = [_type_code(function.type_of(value)) for value in op.inputs]
    outputs = [_type_code(function.type_of(value)) for value in op.results]
    if inputs[:1] != [ral.CONTEXT] or ral.CONTEXT in outputs:
        raise UntranslatableError("a dispatch takes the !disc_ral.context first, and returns none")
    function.check("synchronize")
    slots = [slot for value in op.inputs for slot in _slots(function, value)]
    # The later form of the op names the device apart, and passes on its configuration.
    device, configuration = op.string("device"), op.string("backend_config")
    if device and configuration:
        inputs.append(ral.CONTEXT)
        slots.append(temporary(Named("string"), Text(configuration)))
    target = op.string("call_target_name") or op.name.replace("disc_ral.", "ral_")
    key = ral.key(target, device or configuration or "cpu", inputs, outputs)
    fields = [_slot_type(function.type_of(result)) for result in op.results]
    members = _result_record(function, fields) if fields else []
    arguments = function.let_array(OPAQUE, [*slots, *map(address, members)], "args")
    function.do(runtime("ral_call", CONTEXT, function.definitions.key(key, target), arguments))
    function.attempt(runtime("ral_status", CONTEXT))
    for result, member in zip(op.results, members, strict=True):
        type_ = function.type_of(result)
        if type_.is_memref:
            _adopt(function, result, member)
        else:
            function.define(result, scalars.from_stored(member, type_.scalar))


def _type_code(type_: HostType) -> str:
    if type_.kind == "context":
        return ral.CONTEXT
    if type_.vector or type_.kind not in ("value", "memref"):
        raise UntranslatableError("the RAL ABI carries only scalars and ranked memrefs of scalars")
    return ral.type_code(type_.argument)


def _slot_type(type_: HostType) -> Type:
    return foreign_type(type_) if type_.is_memref else scalars.stored_type(type_.scalar)


def _slots(function: HostFunction, value: SSAValue) -> list[Expression]:
    type_ = function.type_of(value)
    if type_.kind == "context":
        return [temporary(OPAQUE, CONTEXT)]
    if type_.kind == "value":
        return [temporary(_slot_type(type_), scalars.to_stored(function[value], type_.scalar))]
    return [address(field) for field in descriptor_fields(_expose(function, value), type_.rank)]
