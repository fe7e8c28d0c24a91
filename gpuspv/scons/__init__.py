"""The SCons tool: `env.Spirv`, `env.SpirvLibrary` and `env.SpirvRuntime`."""

from typing import Any

from gpuspv.build.workers import collect_seldom


def generate(env: Any) -> None:
    collect_seldom()  # Nodes are as many, and live as long, as the objects of the IR.
    # Workers import this package too, and must not pay for SCons.
    from gpuspv.scons import builders, settings

    env.SetDefault(**settings.defaults())
    env.AddMethod(builders.spirv, "Spirv")
    env.AddMethod(builders.spirv_library, "SpirvLibrary")
    env.AddMethod(builders.spirv_runtime, "SpirvRuntime")


def exists(env: Any) -> bool:
    return True
