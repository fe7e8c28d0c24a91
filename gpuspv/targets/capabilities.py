"""Capabilities and extensions: their names, what they imply, and which API has them."""

from collections.abc import Iterable
from functools import cache
from typing import Literal

from gpuspv.spirv.grammar import CAPABILITY_ALIASES, ENUMS, NEEDS, Needs
from gpuspv.targets import mlir_names

Api = Literal["vulkan", "opencl"]
Version = tuple[int, int]

API_NAMES: dict[Api, str] = {"vulkan": "Vulkan", "opencl": "OpenCL"}

# Every spelling of a capability, with its canonical name.
CANONICAL = (
    {name: name for name in ENUMS["Capability"]} | CAPABILITY_ALIASES | mlir_names.KHRONOS_NAMES
)
MLIR_SPELLING = {CANONICAL[name]: name for name in mlir_names.CAPABILITIES}

# What every device has. For OpenCL, that is every full-profile device.
GUARANTEED: dict[Api, tuple[str, ...]] = {
    "vulkan": ("Shader",),
    "opencl": (
        "Kernel",
        "Addresses",
        "Linkage",
        "Int8",
        "Int16",
        "Int64",
        "Vector16",
        "Float16Buffer",
    ),
}

# An API cannot have these, nor any capability that implies one of them.
_FOREIGN: dict[Api, frozenset[str]] = {
    "vulkan": frozenset({"Kernel", "Addresses", "Linkage", "Groups"}),
    "opencl": frozenset({"Shader", "Matrix"}),
}

_CORE_EXTENSIONS = {
    (1, 3): (
        "SPV_KHR_16bit_storage",
        "SPV_KHR_device_group",
        "SPV_KHR_multiview",
        "SPV_KHR_shader_draw_parameters",
        "SPV_KHR_storage_buffer_storage_class",
        "SPV_KHR_variable_pointers",
    ),
    (1, 4): (
        "SPV_GOOGLE_decorate_string",
        "SPV_GOOGLE_hlsl_functionality1",
        "SPV_KHR_float_controls",
        "SPV_KHR_no_integer_wrap_decoration",
    ),
    (1, 5): (
        "SPV_EXT_descriptor_indexing",
        "SPV_EXT_physical_storage_buffer",
        "SPV_EXT_shader_viewport_index_layer",
        "SPV_KHR_8bit_storage",
        "SPV_KHR_physical_storage_buffer",
        "SPV_KHR_vulkan_memory_model",
    ),
    (1, 6): (
        "SPV_EXT_demote_to_helper_invocation",
        "SPV_KHR_integer_dot_product",
        "SPV_KHR_non_semantic_info",
        "SPV_KHR_terminate_invocation",
    ),
}

# A device that has one of these extensions also has the one that it builds on.
_BUILDS_ON = {
    "SPV_EXT_shader_atomic_float16_add": "SPV_EXT_shader_atomic_float_add",
    "SPV_KHR_16bit_storage": "SPV_KHR_storage_buffer_storage_class",
    "SPV_KHR_8bit_storage": "SPV_KHR_storage_buffer_storage_class",
    "SPV_KHR_variable_pointers": "SPV_KHR_storage_buffer_storage_class",
}


def _needs(capability: str) -> Needs:
    return NEEDS["Capability"].get(capability, ((), (), (1, 0)))


@cache
def _implied_by(capability: str) -> frozenset[str]:
    return implied(_needs(capability)[0]) | {CANONICAL[capability]}


def implied(capabilities: Iterable[str]) -> frozenset[str]:
    """Return the capabilities and all that they imply, by their canonical names."""
    return frozenset().union(*(_implied_by(CANONICAL[name]) for name in capabilities))


def exists_in(api: Api, capability: str) -> bool:
    return _FOREIGN[api].isdisjoint(implied([capability]))


def lowest_version(capability: str) -> Version:
    """Return the first SPIR-V version that can have a capability, with extensions if need be."""
    needs = map(_needs, implied([capability]))
    return max(
        version if version and not extensions else (1, 0) for _, extensions, version in needs
    )


def extensions_for(capability: str, version: Version) -> set[str]:
    """Return the extensions that give a SPIR-V version this capability."""
    found = set()
    for _, alternatives, core_since in map(_needs, implied([capability])):
        if alternatives and (core_since is None or version < core_since):
            found.add(min(alternatives, key=_preference))
    return found | {_BUILDS_ON[name] for name in found if name in _BUILDS_ON}


def _preference(extension: str) -> tuple[bool, bool]:
    return not extension.startswith("SPV_KHR_"), extension not in mlir_names.EXTENSIONS


@cache
def core_extensions(version: Version) -> frozenset[str]:
    """Return the extensions that a SPIR-V version has absorbed."""
    absorbed = (names for since, names in _CORE_EXTENSIONS.items() if since <= version)
    return frozenset().union(*absorbed)


@cache
def known_extensions() -> frozenset[str]:
    in_grammar = (needs[1] for table in NEEDS.values() for needs in table.values())
    return mlir_names.EXTENSIONS.union(*in_grammar)
