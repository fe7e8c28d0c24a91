"""The SPIR-V builder for a target: a plain one, under the workarounds that reshape its code."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from types import ModuleType

from gpuspv.lowering.core.survey import Survey
from gpuspv.spirv.builder import Builder

# Files in quirks/ and their classes. Each class sees a call before those below it.
_LAYERS = {
    "vulkan": {"flagged_exits": "FlaggedExits"},
    "opencl": {
        "opaque_switches": "OpaqueSwitches",
        "hidden_loops": "HiddenLoops",
        "fenced_loops": "FencedLoops",
        "volatile_loads": "VolatileLoads",
        "distinct_names": "DistinctNames",
    },
}
_OPENCL_LAYERS_WITH_BARRIERS = _LAYERS["opencl"] | {"opaque_negation": "OpaqueNegation"}


def with_workarounds(plain: type[Builder], api: str, survey: Survey) -> type[Builder]:
    has_barriers = api == "opencl" and survey.has_group_ops
    names = _OPENCL_LAYERS_WITH_BARRIERS if has_barriers else _LAYERS[api]
    files = {name: _file(file) for file, name in names.items()}
    layers: list[type[Builder]] = [
        getattr(file, name) for name, file in files.items() if file.QUIRK.is_on
    ]
    layers.append(plain)
    return _derived(tuple(layers))


@cache
def _file(name: str) -> ModuleType:
    return import_module(f"gpuspv.lowering.quirks.{name}")


@cache
def _derived(bases: tuple[type[Builder], ...]) -> type[Builder]:
    return type("Builder", bases, {})
