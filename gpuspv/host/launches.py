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
from gpuspv.mlir.ir import Op
from gpuspv.mlir.lookup import constant_value


def _without_tokens(f: Function, op: Op) -> list[SSAValue]:
    """Give the op's token its empty value, and return the operands that are not tokens."""
    f.bind_all([result for result in op.results if f.shape(result).kind == "token"], [])
    return [operand for operand in op.inputs if f.shape(operand).kind != "token"]


@rule("gpu.wait")
def _wait(f: Function, op: Op) -> None:
    _without_tokens(f, op)
    if not op.results:
        f.check("synchronize")


@rule("gpu.host_register", "gpu.host_unregister", "gpu.set_default_device")
def _no_effect(f: Function, op: Op) -> None:
    """Kernels can use any memory, and the context chooses the device."""


@rule("gpu.alloc")
def _alloc(f: Function, op: Op) -> None:
    memory.allocate(f, op, _without_tokens(f, op))


@rule("gpu.dealloc")
def _dealloc(f: Function, op: Op) -> None:
    (memref,) = _without_tokens(f, op)
    f.check("deallocate", address(f[memref]))


@rule("gpu.memcpy")
def _memcpy(f: Function, op: Op) -> None:
    target, source = _without_tokens(f, op)
    f.check("copy_memref", address(f[target]), address(f[source]))


@rule("gpu.memset")
def _memset(f: Function, op: Op) -> None:
    memory.fill(f, *_without_tokens(f, op))


@rule("gpu.launch_func")
def _launch(f: Function, op: Op) -> None:
    _without_tokens(f, op)
    groups = op.segments()
    grid, block = ([value for (value,) in groups[first : first + 3]] for first in (1, 4))
    *cluster, shared_bytes, arguments = groups[7:12]
    if any(cluster):
        raise UnsupportedError("Vulkan and OpenCL have no clusters", "remove `clusters in (...)`")
    module, signature = f.program.kernel_launched_by(op)
    kernel: list[Tree] = [{"text": module}, {"text": signature.name}]
    operands: list[Tree] = [CONTEXT, _dimensions(f, grid)]
    if signature.workgroup_size is None:
        operands.append(_dimensions(f, block))
    else:
        _check_block(f, signature, block)
    if signature.dynamic_shared_memory:
        operands += f.parts(*shared_bytes) or [0]
    bindings = _bind(f, kernel, signature, arguments)
    for position, argument in enumerate(signature.arguments):
        operands += _pass(f, argument, arguments[position], bindings.get(position))
    f.emit("try", ["call", ["kernel", *kernel], listed(operands)])


def _dimensions(f: Function, values: Sequence[SSAValue]) -> Tree:
    return ["dim3", listed(f.parts(*values))]


def _check_block(f: Function, signature: Signature, block: Sequence[SSAValue]) -> None:
    """Constant sizes have been checked already."""
    fixed = signature.workgroup_size or ()
    for axis, size, value in zip("xyz", fixed, block, strict=True):
        if constant_value(value) is None:
            message = f"kernel '{signature.name}' needs a block of {size} threads in {axis}"
            f.require(["equal", f[value], size], message, "argument_error")


def _bind(
    f: Function, kernel: list[Tree], signature: Signature, arguments: Sequence[SSAValue]
) -> dict[int, Tree]:
    """Put the buffers on the device, and return the binding of each by its position."""
    entries: dict[int, Tree] = {}
    for position, argument in enumerate(signature.arguments):
        layout = argument.memref
        if layout is not None and layout.space != "workgroup":
            takes_offset = ["true" if layout.offset is None else "false"]
            writes = ["writes", *kernel, position]
            entries[position] = ["binding", f[arguments[position]], writes, takes_offset]
    if not entries:
        f.check("bind", 0, ["null"])
        return {}
    bindings = f.let_array(["binding_type"], list(entries.values()), "buffers")
    f.check("bind", len(entries), bindings)
    return {position: ["item", bindings, slot] for slot, position in enumerate(entries)}


def _pass(f: Function, argument: Argument, value: SSAValue, binding: Tree | None) -> Iterator[Tree]:
    layout = argument.memref
    if layout is None:
        lanes = f.parts(value)
        yield array(scalars.value_type(argument.scalar), lanes) if argument.vector else lanes[0]
        return
    if binding is not None:
        yield ["buffer", binding]
    stated = [*layout.sizes, *(layout.strides or ())]
    actual = [*layouts.sizes(f, value), *layouts.strides(f, value)]
    yield from (extent for static, extent in zip(stated, actual, strict=False) if static is None)
    if layout.offset is None:
        yield ["offset", binding or f[value]]
