"""The SCons tool: `env.Spirv`, `env.SpirvLibrary` and `env.SpirvRuntime`."""

from typing import Any


def generate(env: Any) -> None:
    # Workers import this package too, and must not pay for SCons.
    from gpuspv.scons import builders, settings

    env.SetDefault(**settings.defaults())
    env.AddMethod(builders.spirv, "Spirv")
    env.AddMethod(builders.spirv_library, "SpirvLibrary")
    env.AddMethod(builders.spirv_runtime, "SpirvRuntime")


def exists(env: Any) -> bool:
    return True
