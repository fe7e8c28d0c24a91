"""The host side of the `gpu` dialect.

Everything runs in program order, which satisfies any dependency that a token can state.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from xdsl.ir import SSAValue

from gpuspv.abi.signature import Argument, Signature, bits_of
from gpuspv.host import scalars
from gpuspv.host.expressions import CONTEXT, NULL, address, array, boolean, listed
from gpuspv.host.function import HostFunction, rule
from gpuspv.host.host_types import UntranslatableError
from gpuspv.host.ops import layouts, memory
from gpuspv.host.tree import (
    Binary,
    Binding,
    Call,
    Dimensions,
    DispatchFunction,
    Element,
    Expression,
    Keyword,
    MayWrite,
    Member,
    Named,
    Text,
)
from gpuspv.mlir.analysis.lookup import constant_value
from gpuspv.mlir.ir.op import Op


def _without_tokens(function: HostFunction, op: Op) -> list[SSAValue]:
    """Give the op's token its empty value, and return the operands that are not tokens."""
    tokens = [result for result in op.results if function.type_of(result).kind == "token"]
    function.bind_all(tokens, [])
    return [operand for operand in op.inputs if function.type_of(operand).kind != "token"]


@rule("gpu.wait")
def _wait(function: HostFunction, op: Op) -> None:
    _without_tokens(function, op)
    if not op.results:
        function.check("synchronize")


@rule("gpu.host_register", "gpu.host_unregister", "gpu.set_default_device")
def _no_effect(function: HostFunction, op: Op) -> None:
    """Kernels can use any memory, and the context chooses the device."""


@rule("gpu.alloc")
def _alloc(function: HostFunction, op: Op) -> None:
    memory.allocate(function, op, _without_tokens(function, op))


@rule("gpu.dealloc")
def _dealloc(function: HostFunction, op: Op) -> None:
    (memref,) = _without_tokens(function, op)
    function.check("deallocate", address(function[memref]))


@rule("gpu.memcpy")
def _memcpy(function: HostFunction, op: Op) -> None:
    target, source = _without_tokens(function, op)
    function.check("copy_memref", address(function[target]), address(function[source]))


@rule("gpu.memset")
def _memset(function: HostFunction, op: Op) -> None:
    memory.fill(function, *_without_tokens(function, op))


@rule("gpu.launch_func")
def _launch(function: HostFunction, op: Op) -> None:
    _without_tokens(function, op)
    groups = op.segments()
    grid, block = ([value for (value,) in groups[first : first + 3]] for first in (1, 4))
    *cluster, shared_bytes, arguments = groups[7:12]
    if any(cluster):
        raise UntranslatableError(
            "Vulkan and OpenCL have no clusters", "remove `clusters in (...)`"
        )
    module, signature = function.definitions.kernel_launched_by(op)
    kernel = DispatchFunction(Text(module.key), Text(signature.name))
    operands: list[Expression] = [CONTEXT, _dimensions(function, grid)]
    if signature.workgroup_size is None:
        operands.append(_dimensions(function, block))
    else:
        _check_block(function, signature, block)
    if signature.dynamic_shared_memory:
        operands += function.parts(*shared_bytes) or [0]
    with function.block(Keyword("begin")):  # So launches share the stack of their bindings.
        bindings = _bind(
            function, kernel, signature, arguments, function.definitions.reinterprets(module)
        )
        for position, argument in enumerate(signature.arguments):
            operands += _pass(function, argument, arguments[position], bindings.get(position))
        function.attempt(Call(kernel, listed(operands)))


def _dimensions(function: HostFunction, values: Sequence[SSAValue]) -> Expression:
    return Dimensions(listed(function.parts(*values)))


def _check_block(function: HostFunction, signature: Signature, block: Sequence[SSAValue]) -> None:
    """Constant sizes have been checked already."""
    fixed = signature.workgroup_size or ()
    for axis, size, value in zip("xyz", fixed, block, strict=True):
        if constant_value(value) is None:
            message = f"kernel '{signature.name}' needs a block of {size} threads in {axis}"
            function.require(Binary(function[value], size, "equal"), message, "argument_error")


def _bind(
    function: HostFunction,
    kernel: DispatchFunction,
    signature: Signature,
    arguments: Sequence[SSAValue],
    reinterprets: bool,
) -> dict[int, Expression]:
    """Put the buffers on the device, and return the binding of each by its position."""
    entries: dict[int, Expression] = {}
    for position, argument in enumerate(signature.arguments):
        layout = argument.memref
        if layout is not None and layout.space != "workgroup":
            takes_offset = boolean(layout.offset is None)
            writes = MayWrite(kernel.module_key, kernel.kernel, position)
            entries[position] = Binding(
                function[arguments[position]], writes, takes_offset, boolean(reinterprets)
            )
    if not entries:
        function.check("bind", 0, NULL)
        return {}
    bindings = function.let_array(Named("binding_type"), list(entries.values()), "buffers")
    function.check("bind", len(entries), bindings)
    return {position: Element(bindings, slot) for slot, position in enumerate(entries)}


def _pass(
    function: HostFunction, argument: Argument, value: SSAValue, binding: Expression | None
) -> Iterator[Expression]:
    layout = argument.memref
    if layout is None:
        lanes = function.parts(value)
        yield (
            array(scalars.value_type(bits_of(argument.scalar)), lanes)
            if argument.vector
            else lanes[0]
        )
        return
    if binding is not None:
        yield Member(binding, "buffer")
    stated = [*layout.sizes, *(layout.strides or ())]
    actual = [*layouts.sizes(function, value), *layouts.strides(function, value)]
    yield from (extent for static, extent in zip(stated, actual, strict=False) if static is None)
    if layout.offset is None:
        yield Member(binding or function[value], "offset")
