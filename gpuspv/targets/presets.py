"""What every conformant device of an API version has, as far as it bears on compute kernels."""

from functools import cache

from gpuspv.targets.capabilities import CANONICAL, Api, Version, extensions_for, known_extensions
from gpuspv.targets.env import TargetEnv

_VULKAN_1_1 = ("GroupNonUniform",)
# DotProductInput4x8Bit waits for 1.4: it implies Int8, which is optional before.
_VULKAN_1_3 = (
    *_VULKAN_1_1,
    "DotProduct",
    "DotProductInput4x8BitPacked",
    "DotProductInputAll",
    "PhysicalStorageBufferAddresses",
    "VulkanMemoryModel",
    "VulkanMemoryModelDeviceScope",
)
_VULKAN_1_4 = (
    *_VULKAN_1_3,
    "DotProductInput4x8Bit",
    "ExpectAssumeKHR",
    "GroupNonUniformRotateKHR",
    "Int16",
    "Int8",
    "SignedZeroInfNanPreserve",
    "StorageBuffer16BitAccess",
    "StorageBuffer8BitAccess",
    "VariablePointers",
)
_OPENCL_2_0 = ("DeviceEnqueue", "GenericPointer", "Groups", "Pipes")
_OPENCL_2_2 = (*_OPENCL_2_0, "PipeStorage", "SubgroupDispatch")


def _preset(api: Api, version: Version, capabilities: tuple[str, ...] = ()) -> TargetEnv:
    extensions = [name for each in capabilities for name in extensions_for(each, version)]
    return TargetEnv.create(api, version, capabilities, extensions)


PRESETS = {
    "vulkan1.0": _preset("vulkan", (1, 0)),
    "vulkan1.1": _preset("vulkan", (1, 3), _VULKAN_1_1),
    "vulkan1.2": _preset("vulkan", (1, 5), _VULKAN_1_1),
    "vulkan1.3": _preset("vulkan", (1, 6), _VULKAN_1_3),
    "vulkan1.4": _preset("vulkan", (1, 6), _VULKAN_1_4),
    "opencl1.2": _preset("opencl", (1, 0)),
    "opencl2.0": _preset("opencl", (1, 0), _OPENCL_2_0),
    "opencl2.1": _preset("opencl", (1, 0), _OPENCL_2_0),
    "opencl2.2": _preset("opencl", (1, 2), _OPENCL_2_2),
    "opencl3.0": _preset("opencl", (1, 4)),  # all that 2.x added is optional again
}


@cache
def richest_env(api: Api) -> TargetEnv:
    """Return an env that allows all that an API can have."""
    return TargetEnv.create(api, (1, 6), CANONICAL.values(), known_extensions())


def lowest_preset(api: Api, version: Version) -> str | None:
    """Return the name of an API's first preset that allows this SPIR-V version."""
    fitting = (name for name, env in PRESETS.items() if env.api == api and env.version >= version)
    return next(fitting, None)
