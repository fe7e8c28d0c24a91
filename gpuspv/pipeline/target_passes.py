"""Runs the per-target passes, once for all the targets that they treat alike, and lowers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from gpuspv import lowering
from gpuspv.diagnostics import CompileError
from gpuspv.mlir.analysis.device import DeviceModule
from gpuspv.options import Options
from gpuspv.passes import manager
from gpuspv.passes.copies import standalone_copy
from gpuspv.targets import TargetEnv

Outcome = lowering.Lowered | CompileError


class Chosen(NamedTuple):
    """What came of a module for one target."""

    outcome: Outcome
    bodies: Mapping[str, str] = {}
    """The body that each function with variants got."""


class TargetPasses(NamedTuple):
    passes: Sequence[manager.Pass]
    options: Options

    def run(self, module: DeviceModule, env: TargetEnv) -> DeviceModule:
        """Return a copy of the module, as the passes leave it for one target."""
        op = standalone_copy(module)
        manager.run(self.passes, op, self._choices(module, env))
        return module.rewritten(op)

    def lower(self, module: DeviceModule, envs: Sequence[TargetEnv]) -> list[Outcome]:
        groups: defaultdict[tuple[Hashable, ...], list[TargetEnv]] = defaultdict(list)
        for env in dict.fromkeys(envs):
            groups[self._choices(module, env)].append(env)
        outcomes: dict[TargetEnv, Outcome] = {}
        for choices, alike in groups.items():
            try:
                chosen = self.run(module, alike[0]) if any(choices) else module
                lowered = lowering.lower(chosen, alike, self.options)
                outcomes.update(zip(alike, lowered, strict=True))
            except CompileError as error:
                outcomes.update(dict.fromkeys(alike, error))
        return [outcomes[env] for env in envs]

    def _choices(self, module: DeviceModule, env: TargetEnv) -> tuple[Hashable, ...]:
        """Until one pass has run, those with nothing to do choose nothing."""
        choices: list[Hashable] = []
        for each in self.passes:
            may_run = any(choices) or each.has_work_in(module.op)
            choices.append(may_run and (each.choice is None or each.choice(env, self.options)))
        return tuple(choices)
