"""How a kernel's arguments travel on each API."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import count
from math import prod

from gpuspv.abi.manifest import OWN_BUFFERS, Param, Role
from gpuspv.abi.signature import Argument, Layout, Signature, bits_of, scalar_bytes

PUSH_CONSTANT_BYTES = 128
"""What every Vulkan device offers."""

FIRST_MEMORY_SPEC_ID = 3
"""Specialization constants 0, 1 and 2 are the workgroup size."""

IS_CPU_SPEC_ID = 1023
"""The runtime sets this constant to 1 on a CPU."""

FIRST_START_SPEC_ID = 1024
"""Plus an argument's position, it is that buffer's `start_spec_id`."""

DYNAMIC_SHARED_MEMORY = Argument("i8", memref=Layout((None,), space="workgroup"))


def parameters(signature: Signature, api: str, added: Sequence[Param] = ()) -> list[Param]:
    """Return what a dispatch passes, in `clSetKernelArg` order."""
    arguments: list[tuple[int | None, Argument]] = list(enumerate(signature.arguments))
    if signature.dynamic_shared_memory:
        arguments.append((None, DYNAMIC_SHARED_MEMORY))
    params = [param for entry in arguments for param in _flatten(*entry, api)]
    params += added
    if api == "vulkan":
        _place_for_vulkan(params, signature.arguments)
    return params


def travelling_type(scalar: str, api: str) -> str:
    """Return the type that carries a value, chosen to need no optional device feature."""
    if scalar == "index":
        return "i32" if api == "vulkan" else "i64"
    if bits_of(scalar)[0] != "i":
        return "f64" if scalar == "f64" else "f32"
    bits = 8 * scalar_bytes(scalar)
    return f"i{max(bits, 32) if api == 'vulkan' else bits}"


def _flatten(arg: int | None, argument: Argument, api: str) -> Iterator[Param]:
    layout = argument.memref
    if layout is None:
        value: Param = {"arg": arg, "role": "value", "type": travelling_type(argument.scalar, api)}
        if not argument.vector:
            yield value
            return
        for lane in range(prod(argument.vector)):
            yield {**value, "lane": lane}
        return
    shared = layout.space == "workgroup"
    if shared and not layout.dynamic_count:
        return  # The kernel declares this memory itself.
    yield {
        "arg": arg,
        "role": "workgroup" if shared else "buffer",
        "type": argument.scalar,
        "element_bytes": argument.element_bytes,
    }
    index = travelling_type("index", api)
    extents: dict[Role, tuple[int | None, ...]]
    extents = {"size": layout.sizes, "stride": layout.strides or ()}
    for role, entries in extents.items():
        for dim, entry in enumerate(entries):
            if entry is None:
                yield {"arg": arg, "role": role, "type": index, "dim": dim}
    if layout.offset is None:
        yield {"arg": arg, "role": "offset", "type": index}


def _place_for_vulkan(params: list[Param], arguments: tuple[Argument, ...]) -> None:
    taken = {argument.binding for argument in arguments}
    free = ((0, binding) for binding in count(len(arguments)) if (0, binding) not in taken)
    overflow = next(free)
    spec_ids = count(FIRST_MEMORY_SPEC_ID)
    ends: dict[tuple[int, int] | None, int] = {}  # by binding; None is the push constants
    for param in params:
        arg, role = param["arg"], param["role"]
        chosen = None if arg is None else arguments[arg].binding
        if role == "workgroup":
            param["spec_id"] = next(spec_ids)
        elif arg is not None and arguments[arg].is_specialized:
            param["spec_id"] = next(spec_ids)
            if scalar_bytes(param["type"]) == 8:  # Its high word takes the next.
                next(spec_ids)
        elif role == "buffer":
            param["set"], param["binding"] = chosen or (0, arg or 0)
        elif role in OWN_BUFFERS:
            param["set"], param["binding"] = next(free)
        else:
            size = scalar_bytes(param["type"])
            block = chosen if role == "value" else None
            if block is None and _aligned(ends.get(None, 0), size) + size > PUSH_CONSTANT_BYTES:
                block = overflow
            offset = _aligned(ends.get(block, 0), size)
            ends[block] = offset + size
            if block is None:
                param["push_offset"] = offset
            else:
                param["set"], param["binding"] = block
                param["byte_offset"] = offset


def _aligned(offset: int, size: int) -> int:
    return -(-offset // size) * size
