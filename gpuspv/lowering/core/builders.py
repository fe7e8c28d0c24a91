"""The SPIR-V builder for a target: a plain one, under the workarounds that reshape its code."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from types import ModuleType

from gpuspv.lowering.core.survey import Survey
from gpuspv.spirv.builder import Builder

# Files in quirks/ and their classes. Each class sees a call before those below it.
_LAYERS = {
    "vulkan": {"one_armed_branches": "OneArmedBranches", "flagged_exits": "FlaggedExits"},
    "opencl": {
        "opaque_switches": "OpaqueSwitches",
        "hidden_loops": "HiddenLoops",
        "fenced_loops": "FencedLoops",
        "unpeeled_loops": "UnpeeledLoops",
        "volatile_loads": "VolatileLoads",
        "zeroed_variables": "ZeroedVariables",
        "not_by_comparison": "NotByComparison",
        "distinct_names": "DistinctNames",
    },
}
_OPENCL_LAYERS_WITH_BARRIERS = _LAYERS["opencl"] | {
    "opaque_negation": "OpaqueNegation",
    "padding_barriers": "PaddingBarriers",
}
_OPENCL_LAYERS_WITH_SUBGROUPS = {"empty_loop_headers": "EmptyLoopHeaders"}
_CLASSES: dict[tuple[type[Builder], ...], type[Builder]] = {}


def with_workarounds(plain: type[Builder], api: str, survey: Survey) -> type[Builder]:
    has_barriers = api == "opencl" and survey.has_group_ops
    names = _OPENCL_LAYERS_WITH_BARRIERS if has_barriers else _LAYERS[api]
    if has_barriers and survey.has_subgroups:
        names = _OPENCL_LAYERS_WITH_SUBGROUPS | names
    files = {name: _file(file) for file, name in names.items()}
    bases = (*[getattr(file, name) for name, file in files.items() if file.QUIRK.is_on], plain)
    if bases not in _CLASSES:
        _CLASSES[bases] = type("Builder", bases, {})
    return _CLASSES[bases]


@cache
def _file(name: str) -> ModuleType:
    return import_module(f"gpuspv.lowering.quirks.{name}")
