"""A kernel's signature: what callers see of it, on any target."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from math import prod
from typing import Literal, NamedTuple

Space = Literal["global", "constant", "workgroup", "private"]

_NAMED_SIZES = {"index": 8, "bf16": 2}


def bits_of(scalar: str) -> str:
    """Return `i8` for an 8-bit float, which is held and passed as its bits, or else the type."""
    return "i8" if scalar.startswith("f8") else scalar


@cache
def scalar_bytes(scalar: str) -> int:
    """Return the size in a buffer of an MLIR scalar type such as `i1`, `f16` or `index`."""
    return _NAMED_SIZES.get(scalar) or _power_of_two((int(bits_of(scalar)[1:]) + 7) // 8)


def padded_shape(vector: tuple[int, ...]) -> tuple[int, ...]:
    """Return a vector's shape in a buffer, where the last dimension is a power of two."""
    return (*vector[:-1], _power_of_two(vector[-1])) if vector else ()


def row_major_strides(sizes: Sequence[int], innermost: int = 1) -> list[int]:
    return [innermost * prod(sizes[dimension + 1 :]) for dimension in range(len(sizes))]


def _power_of_two(count: int) -> int:
    return 1 << (count - 1).bit_length()


class Layout(NamedTuple):
    """The shape of a memref. `None` stands for each `?` written in its type."""

    sizes: tuple[int | None, ...]
    strides: tuple[int | None, ...] | None = None
    """`None` for the row-major layout, whose strides follow from the sizes."""
    offset: int | None = 0
    space: Space = "global"

    @property
    def dynamic_count(self) -> int:
        """How many `?` its type has."""
        return (*self.sizes, *(self.strides or ()), self.offset).count(None)


class Argument(NamedTuple):
    """A scalar, a vector, or a memref of either."""

    scalar: str
    """`iN`, `index`, `f16`, `bf16`, `f32`, `f64` or an 8-bit float."""
    vector: tuple[int, ...] = ()
    memref: Layout | None = None
    binding: tuple[int, int] | None = None
    """The set and binding from `spirv.interface_var_abi`."""
    is_complex: bool = False
    """Whether the source has `complex<scalar>` where this has a vector of two."""
    is_specialized: bool = False
    """Whether it has `gpuspv.specialize`, and so is a specialization constant on Vulkan."""
    is_unsigned: bool = False
    spelling: str = ""
    """Its type as a `.spv` source has it. Such a source's memref gives only the least size."""

    @property
    def element_bytes(self) -> int:
        return scalar_bytes(self.scalar) * prod(padded_shape(self.vector))


class Signature(NamedTuple):
    name: str
    arguments: tuple[Argument, ...]
    workgroup_size: tuple[int, int, int] | None = None
    """`None` when the launch chooses it."""
    dynamic_shared_memory: bool = False
    """Whether the kernel, or a function it calls, uses `gpu.dynamic_shared_memory`."""
