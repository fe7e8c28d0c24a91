"""The manifest: enough to dispatch an artefact with no gpuspv code."""

from __future__ import annotations

from typing import Literal, NamedTuple, NotRequired, TypedDict

FORMAT = 1

Role = Literal["buffer", "value", "size", "stride", "offset", "workgroup"]


class Param(TypedDict):
    """One thing that a dispatch passes to a kernel."""

    arg: int | None  # None: the dynamic shared memory, which is not an argument
    role: Role
    type: str
    dim: NotRequired[int]
    lane: NotRequired[int]  # of a vector passed by value
    element_bytes: NotRequired[int]
    writes: NotRequired[bool]
    push_offset: NotRequired[int]
    set: NotRequired[int]
    binding: NotRequired[int]
    byte_offset: NotRequired[int]
    spec_id: NotRequired[int]  # takes the size of workgroup memory, in 32-bit words


class KernelRecord(TypedDict):
    name: str
    workgroup_size: list[int] | None
    params: list[Param]
    workgroup_memory: int  # bytes, without what the launch sizes
    # A fixed size that Vulkan must still be given through specialization constants.
    required_workgroup_size: NotRequired[list[int]]
    subgroup_size: NotRequired[int]
    preserved_float_widths: NotRequired[list[int]]  # those with SignedZeroInfNanPreserve
    features: NotRequired[list[str]]  # Vulkan features that no capability implies


class ArtefactRecord(TypedDict):
    module: str
    target: str
    api: Literal["vulkan", "opencl"]
    file: str
    spirv_version: str
    capabilities: list[str]
    extensions: list[str]
    kernels: list[KernelRecord]


class Manifest(TypedDict):
    format: int
    source: str
    artefacts: list[ArtefactRecord]


class Artefact(NamedTuple):
    """One `gpu.module`, built for one target."""

    record: ArtefactRecord
    binary: bytes
