"""Calls: to other host functions, to external C functions, and through the RAL ABI."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import SSAValue

from gpuspv.abi import ral
from gpuspv.host import scalars
from gpuspv.host.code import CALL, CONTEXT, Tree, address, listed
from gpuspv.host.externals import External, foreign_type
from gpuspv.host.function import Function, rule
from gpuspv.host.shapes import Shape, UnsupportedError
from gpuspv.mlir.ir import Op


@rule("func.call")
def _call(f: Function, op: Op) -> None:
    callee = f.program.symbols.resolve(op, op.string("callee") or "", "func.func")
    if not callee.regions[0].blocks:
        _call_external(f, op, f.program.external(callee))
        return
    f.reserve(op.results)
    f.program.called[f.program.function(callee)] = True
    operands = [CALL, *f.parts(*op.inputs), *map(address, f.parts(*op.results))]
    f.emit("try", ["call", f.program.function(callee), listed(operands)])


def _expose(f: Function, memref: SSAValue) -> str:
    descriptor = f.declare("declare", ["any_descriptor"], hint="descriptor")
    f.check("expose", address(f[memref]), address(descriptor))
    return descriptor


def _result_record(f: Function, fields: Sequence[Tree]) -> list[Tree]:
    """Declare a struct for foreign code to fill, and return its members."""
    members = [["field", type, position] for position, type in enumerate(fields)]
    record = f.let(["record", ["spaced", *members]], ["nothing"], "results")
    return [["member", record, position] for position in range(len(fields))]


def _adopt(f: Function, result: SSAValue, member: Tree) -> None:
    shape = f.shape(result)
    f.reserve([result])
    target = address(f[result]), shape.argument.element_bytes
    if shape.kind == "unranked":
        f.check("adopt_unranked", *target, member)
    else:
        f.check("adopt", *target, shape.rank, address(member))


def _call_external(f: Function, op: Op, external: External) -> None:
    f.check("synchronize")
    operands = [_foreign_operand(f, value) for value in op.inputs]
    if external.fills_record:
        members = _result_record(f, [foreign_type(f.shape(result)) for result in op.results])
        f.emit("do", ["call", external.c_name, listed([address(members[0]), *operands])])
    else:
        call: Tree = ["call", external.c_name, listed(operands)]
        members = [call] * len(op.results)
        if not op.results:
            f.emit("do", call)
    for result, member in zip(op.results, members, strict=True):
        shape = f.shape(result)
        if shape.is_memref:
            _adopt(f, result, member)
        else:
            f.define(result, scalars.normalised(member, shape.scalar))


def _foreign_operand(f: Function, value: SSAValue) -> Tree:
    kind = f.shape(value).kind
    if kind == "context":
        return CONTEXT
    if kind == "value":
        return f[value]
    descriptor = address(_expose(f, value))
    if kind == "memref":
        return descriptor
    return ["temporary", ["unranked"], listed([["rank", f[value]], descriptor])]


@rule("disc_ral.dispatch", "disc_ral.recv_input", "disc_ral.send_output")
def _dispatch(f: Function, op: Op) -> None:
    inputs = [_type_code(f.shape(value)) for value in op.inputs]
    outputs = [_type_code(f.shape(value)) for value in op.results]
    if inputs[:1] != [ral.CONTEXT] or ral.CONTEXT in outputs:
        raise UnsupportedError("a dispatch takes the !disc_ral.context first, and returns none")
    f.check("synchronize")
    slots = [slot for value in op.inputs for slot in _slots(f, value)]
    # The later form of the op names the device apart, and passes on its configuration.
    device, configuration = op.string("device"), op.string("backend_config")
    if device and configuration:
        inputs.append(ral.CONTEXT)
        slots.append(["temporary", ["string"], {"text": configuration}])
    target = op.string("call_target_name") or op.name.replace("disc_ral.", "ral_")
    key = ral.key(target, device or configuration or "cpu", inputs, outputs)
    fields = [_slot_type(f.shape(result)) for result in op.results]
    members = _result_record(f, fields) if fields else []
    arguments = f.let_array(["opaque"], [*slots, *map(address, members)], "args")
    f.emit("do", ["ral_call", CONTEXT, f.program.key(key, target), arguments])
    f.emit("try", ["ral_status", CONTEXT])
    for result, member in zip(op.results, members, strict=True):
        shape = f.shape(result)
        if shape.is_memref:
            _adopt(f, result, member)
        else:
            f.define(result, scalars.from_stored(member, shape.scalar))


def _type_code(shape: Shape) -> str:
    if shape.kind == "context":
        return ral.CONTEXT
    if shape.vector or shape.kind not in ("value", "memref"):
        raise UnsupportedError("the RAL ABI carries only scalars and ranked memrefs of scalars")
    return ral.type_code(shape.argument)


def _slot_type(shape: Shape) -> Tree:
    return foreign_type(shape) if shape.is_memref else scalars.stored_type(shape.scalar)


def _slots(f: Function, value: SSAValue) -> list[Tree]:
    shape = f.shape(value)
    if shape.kind == "context":
        return [["temporary", ["opaque"], CONTEXT]]
    if shape.kind == "value":
        return [["temporary", _slot_type(shape), scalars.to_stored(f[value], shape.scalar)]]
    descriptor = _expose(f, value)
    fields: list[Tree] = [["allocated", descriptor], ["aligned", descriptor]]
    fields += [["extent", descriptor, position] for position in range(1 + 2 * shape.rank)]
    return [address(field) for field in fields]
