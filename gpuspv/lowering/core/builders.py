"""The SPIR-V builder for a target: a plain one, under the workarounds that reshape its code."""

from __future__ import annotations

from functools import cache

from gpuspv.lowering.core.survey import Survey
from gpuspv.lowering.quirks import (
    distinct_names,
    fenced_loops,
    flagged_exits,
    hidden_loops,
    opaque_negation,
    opaque_switches,
    volatile_loads,
)
from gpuspv.spirv.builder import Builder

# Each sees a call before those below it.
_LAYERS = {
    opaque_switches.QUIRK: opaque_switches.OpaqueSwitches,
    hidden_loops.QUIRK: hidden_loops.HiddenLoops,
    fenced_loops.QUIRK: fenced_loops.FencedLoops,
    flagged_exits.QUIRK: flagged_exits.FlaggedExits,
    volatile_loads.QUIRK: volatile_loads.VolatileLoads,
    distinct_names.QUIRK: distinct_names.DistinctNames,
}


def with_workarounds(plain: type[Builder], api: str, survey: Survey) -> type[Builder]:
    layers = [layer for quirk, layer in _LAYERS.items() if quirk.is_on and quirk.api == api]
    negation = opaque_negation.QUIRK
    if negation.is_on and negation.api == api and survey.has_group_ops:
        layers.append(opaque_negation.OpaqueNegation)
    return _derived((*layers, plain))


@cache
def _derived(bases: tuple[type[Builder], ...]) -> type[Builder]:
    return type("Builder", bases, {})
