"""The manifest: enough to dispatch an artefact with no gpuspv code."""

from __future__ import annotations

import json
import re
import zlib
from collections.abc import Iterable
from typing import Literal, NamedTuple, NotRequired, TypedDict

FORMATS = (1, 2)
"""A manifest has format 2 only if a reader of format 1 would dispatch it wrongly."""

WEIGHTS_SUFFIX = ".weights"

_UNSAFE_IN_KEY = re.compile(r"[^A-Za-z0-9_-]")
_UNSAFE_IN_FILE_NAME = re.compile(r"[^A-Za-z0-9_.+-]")
_LONGEST_PART = 80
_KEYS_OF_FORMAT_2 = frozenset(["grid_scale", "workgroup_axes", "uniform_buffers", "aggregates"])

Role = Literal[
    "buffer", "value", "size", "stride", "offset", "workgroup", "table", "faults", "capacity"
]

OWN_BUFFERS = ("table", "faults")
"""The roles of buffers that are not arguments, and that only format 2 has."""


class Param(TypedDict):
    """One thing that a dispatch passes to a kernel."""

    arg: int | None  # None for the dynamic shared memory, a table and the fault record
    role: Role
    type: str
    dim: NotRequired[int]
    lane: NotRequired[int]  # of a vector passed by value
    element_bytes: NotRequired[int]
    writes: NotRequired[bool]
    alignment: NotRequired[int]  # of the buffer's start, where its scalars' size is not enough
    table: NotRequired[int]  # a position in the artefact's `tables`
    push_offset: NotRequired[int]
    set: NotRequired[int]
    binding: NotRequired[int]
    byte_offset: NotRequired[int]
    spec_id: NotRequired[int]  # takes a value, or the size of workgroup memory in 32-bit words
    start_spec_id: NotRequired[int]  # takes the byte of a word at which the buffer starts
    # Only kernels from `.spv` sources have the rest.
    name: NotRequired[str]
    default_bits: NotRequired[int]  # of a specialization constant
    kernel_arg: NotRequired[int]  # its position for clSetKernelArg, which several may share


class Constant(TypedDict):
    arg: int
    bits: int  # of the value, as the dispatch function takes it


class WorkgroupAxis(TypedDict, total=False):
    """Has one of its keys."""

    size: int
    spec_id: int


class UniformBuffer(TypedDict):
    set: int
    binding: int
    bytes: int


class Aggregate(TypedDict):
    """An OpenCL argument that is a struct or a vector."""

    kernel_arg: int
    bytes: int


class KernelRecord(TypedDict):
    name: str
    workgroup_size: list[int] | None
    params: list[Param]
    arguments: NotRequired[list[str]]  # their types, spelt as in MLIR
    workgroup_memory: int  # bytes, without what the launch sizes
    # A fixed size that Vulkan must still be given through specialization constants.
    required_workgroup_size: NotRequired[list[int]]
    grid_scale: NotRequired[list[int]]  # a fraction by which to multiply the grid's x
    private_memory: NotRequired[int]  # bytes for each thread
    subgroup_size: NotRequired[int]
    min_subgroup_size: NotRequired[int]
    float_widths: NotRequired[list[int]]  # those that should get the device's float modes
    preserved_float_widths: NotRequired[list[int]]  # those with SignedZeroInfNanPreserve
    features: NotRequired[list[str]]  # what a device must have that no capability implies
    faults: NotRequired[list[str]]  # the messages of its checks
    specialized: NotRequired[KernelRecord]  # a copy, for launches that pass its `constants`
    constants: NotRequired[list[Constant]]
    foreign: NotRequired[bool]  # It comes from a `.spv` source. Only such kernels have the rest.
    workgroup_axes: NotRequired[list[WorkgroupAxis]]  # on Vulkan, if the launch chooses any
    workgroup_variables: NotRequired[list[int]]  # ids, if specialization constants size any
    push_constant_bytes: NotRequired[int]
    uniform_buffers: NotRequired[list[UniformBuffer]]
    aggregates: NotRequired[list[Aggregate]]


class TableRecord(TypedDict):
    name: str
    data: str  # in base64, padded to whole 32-bit words


class ArtefactRecord(TypedDict):
    module: str
    module_key: str  # unique in the source, where modules may share a name
    target: str
    variant: str  # the target's name in `file` and in C
    api: Literal["vulkan", "opencl"]
    file: str
    spirv_version: str
    capabilities: list[str]
    extensions: list[str]
    kernels: list[KernelRecord]
    tables: NotRequired[list[TableRecord]]
    bodies: NotRequired[dict[str, str]]  # of each function with variants: a variant, or itself


class Manifest(TypedDict):
    format: int
    source: str
    artefacts: list[ArtefactRecord]


class Artefact(NamedTuple):
    """One `gpu.module`, built for one target."""

    record: ArtefactRecord
    binary: bytes


def entry_points(kernel: KernelRecord) -> tuple[KernelRecord, ...]:
    """Return a kernel, and its specialized copy if it has one."""
    return (kernel, kernel["specialized"]) if "specialized" in kernel else (kernel,)


def is_specialized(param: Param) -> bool:
    """Tell whether a param is a value that travels as a specialization constant."""
    return param["role"] == "value" and "spec_id" in param


def _needs_format_2(kernel: KernelRecord) -> bool:
    return not _KEYS_OF_FORMAT_2.isdisjoint(kernel) or any(
        param["role"] in OWN_BUFFERS
        or is_specialized(param)
        or (param["role"], param["type"]) == ("value", "f16")
        for param in kernel["params"]
    )


def dumps(source_name: str, records: Iterable[ArtefactRecord]) -> str:
    """Return a manifest with an artefact on each line; `json` indents only in slow Python."""
    records = list(records)
    number = 1 + any(_needs_format_2(kernel) for each in records for kernel in each["kernels"])
    artefacts = ",\n  ".join(map(json.dumps, records))
    source = json.dumps(source_name)
    return f'{{"format": {number}, "source": {source}, "artefacts": [\n  {artefacts}\n]}}\n'


def loads(text: str | bytes) -> Manifest:
    """Parse a manifest, or raise `ValueError` if the text is something else."""
    match json.loads(text):
        case {"format": int(found), "source": str(source), "artefacts": list(artefacts)}:
            if found not in FORMATS:
                raise ValueError(f"it has format {found}, and this gpuspv reads formats 1 and 2")
            return {"format": found, "source": source, "artefacts": artefacts}
    raise ValueError("it lacks one of the keys 'format', 'source' and 'artefacts'")


def manifest_file(stem: str) -> str:
    return f"{stem}.manifest.json"


def artefact_file(stem: str, key: str, variant: str) -> str:
    return f"{stem}.{key}.{file_name_part(variant)}.spv"


def glue_file(library: str, stem: str) -> str:
    return f"{library}.{stem}.c"


def weights_file(glue_file: str) -> str:
    return glue_file + WEIGHTS_SUFFIX


def host_module_file(stem: str) -> str:
    return f"{stem}.host.mlir"


def module_key(name: str) -> str:
    """A key has no dot, so that `a` with `b.c` and `a.b` with `c` give different files."""
    return file_name_part(name, _UNSAFE_IN_KEY)


def file_name_part(text: str, unsafe: re.Pattern[str] = _UNSAFE_IN_FILE_NAME) -> str:
    """Return text that any file system takes, with a checksum if it had to change."""
    safe = unsafe.sub("_", text)[:_LONGEST_PART]
    if safe == text:
        return safe
    return f"{safe}-{zlib.crc32(text.encode(errors='surrogateescape')):08x}"
