"""The host side of the `gpu` dialect.

Everything runs in program order, which satisfies any dependency that a token can state.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from xdsl.ir import SSAValue

from gpuspv.abi.signature import Argument, Signature
from gpuspv.host import layouts, memory, scalars
from gpuspv.host.code import CONTEXT, Tree, address, array, listed
from gpuspv.host.function import Function, rule
from gpuspv.host.shapes import UnsupportedError
from gpuspv.mlir.analysis.lookup import constant_value
from gpuspv.mlir.ir.op import Op


def _without_tokens(function: Function, op: Op) -> list[SSAValue]:
    """Give the op's token its empty value, and return the operands that are not tokens."""
    tokens = [result for result in op.results if function.shape(result).kind == "token"]
    function.bind_all(tokens, [])
    return [operand for operand in op.inputs if function.shape(operand).kind != "token"]


@rule("gpu.wait")
def _wait(function: Function, op: Op) -> None:
    _without_tokens(function, op)
    if not op.results:
        function.check("synchronize")


@rule("gpu.host_register", "gpu.host_unregister", "gpu.set_default_device")
def _no_effect(function: Function, op: Op) -> None:
    """Kernels can use any memory, and the context chooses the device."""


@rule("gpu.alloc")
def _alloc(function: Function, op: Op) -> None:
    memory.allocate(function, op, _without_tokens(function, op))


@rule("gpu.dealloc")
def _dealloc(function: Function, op: Op) -> None:
    (memref,) = _without_tokens(function, op)
    function.check("deallocate", address(function[memref]))


@rule("gpu.memcpy")
def _memcpy(function: Function, op: Op) -> None:
    target, source = _without_tokens(function, op)
    function.check("copy_memref", address(function[target]), address(function[source]))


@rule("gpu.memset")
def _memset(function: Function, op: Op) -> None:
    memory.fill(function, *_without_tokens(function, op))


@rule("gpu.launch_func")
def _launch(function: Function, op: Op) -> None:
    _without_tokens(function, op)
    groups = op.segments()
    grid, block = ([value for (value,) in groups[first : first + 3]] for first in (1, 4))
    *cluster, shared_bytes, arguments = groups[7:12]
    if any(cluster):
        raise UnsupportedError("Vulkan and OpenCL have no clusters", "remove `clusters in (...)`")
    module, signature = function.program.kernel_launched_by(op)
    kernel: list[Tree] = [{"text": module}, {"text": signature.name}]
    operands: list[Tree] = [CONTEXT, _dimensions(function, grid)]
    if signature.workgroup_size is None:
        operands.append(_dimensions(function, block))
    else:
        _check_block(function, signature, block)
    if signature.dynamic_shared_memory:
        operands += function.parts(*shared_bytes) or [0]
    bindings = _bind(function, kernel, signature, arguments)
    for position, argument in enumerate(signature.arguments):
        operands += _pass(function, argument, arguments[position], bindings.get(position))
    function.emit("try", ["call", ["kernel", *kernel], listed(operands)])


def _dimensions(function: Function, values: Sequence[SSAValue]) -> Tree:
    return ["dim3", listed(function.parts(*values))]


def _check_block(function: Function, signature: Signature, block: Sequence[SSAValue]) -> None:
    """Constant sizes have been checked already."""
    fixed = signature.workgroup_size or ()
    for axis, size, value in zip("xyz", fixed, block, strict=True):
        if constant_value(value) is None:
            message = f"kernel '{signature.name}' needs a block of {size} threads in {axis}"
            function.require(["equal", function[value], size], message, "argument_error")


def _bind(
    function: Function, kernel: list[Tree], signature: Signature, arguments: Sequence[SSAValue]
) -> dict[int, Tree]:
    """Put the buffers on the device, and return the binding of each by its position."""
    entries: dict[int, Tree] = {}
    for position, argument in enumerate(signature.arguments):
        layout = argument.memref
        if layout is not None and layout.space != "workgroup":
            takes_offset = ["true" if layout.offset is None else "false"]
            writes = ["writes", *kernel, position]
            entries[position] = ["binding", function[arguments[position]], writes, takes_offset]
    if not entries:
        function.check("bind", 0, ["null"])
        return {}
    bindings = function.let_array(["binding_type"], list(entries.values()), "buffers")
    function.check("bind", len(entries), bindings)
    return {position: ["item", bindings, slot] for slot, position in enumerate(entries)}


def _pass(
    function: Function, argument: Argument, value: SSAValue, binding: Tree | None
) -> Iterator[Tree]:
    layout = argument.memref
    if layout is None:
        lanes = function.parts(value)
        yield array(scalars.value_type(argument.scalar), lanes) if argument.vector else lanes[0]
        return
    if binding is not None:
        yield ["buffer", binding]
    stated = [*layout.sizes, *(layout.strides or ())]
    actual = [*layouts.sizes(function, value), *layouts.strides(function, value)]
    yield from (extent for static, extent in zip(stated, actual, strict=False) if static is None)
    if layout.offset is None:
        yield ["offset", binding or function[value]]
