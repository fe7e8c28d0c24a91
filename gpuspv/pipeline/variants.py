"""Gives each target the first body of each function that it has the capabilities for.

What a body needs is known only by lowering it. So the whole module is tried with the best bodies,
and only if that fails are its kernels tried one by one, which keeps a large family linear.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence, Set
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

from gpuspv.diagnostics import CompileError
from gpuspv.lowering import UnfitTargetError
from gpuspv.mlir.analysis.device import DeviceModule, Kernel
from gpuspv.mlir.analysis.kernels import SPECIALIZES
from gpuspv.pipeline.target_passes import Chosen, Outcome, TargetPasses
from gpuspv.targets import TargetEnv, richest_env

if TYPE_CHECKING:
    from gpuspv.passes.bodies import Bodies, BodySelection


class VariantChoice:
    def __init__(self, module: DeviceModule, passes: TargetPasses) -> None:
        self._module, self._passes = module, passes
        self._sound: set[str] = set()
        """The variants that are known to have no error of their own."""

    @cached_property
    def _bodies(self) -> Bodies:
        from gpuspv.passes.bodies import Bodies

        return Bodies(self._module)

    def lower(self, envs: Sequence[TargetEnv]) -> list[Chosen]:
        if not self._module.variants:
            return list(map(Chosen, self._passes.lower(self._module, envs)))
        chosen: dict[TargetEnv, Chosen] = {}
        waiting = {frozenset[str](): list(dict.fromkeys(envs))}
        while waiting:
            again = defaultdict(list)
            for passed_over, alike in waiting.items():
                selection = self._bodies.select(self._module.kernels, passed_over)
                for env, outcome in zip(alike, self._lower(selection, alike), strict=True):
                    chosen[env] = Chosen(outcome, selection.bodies)
                    if isinstance(outcome, UnfitTargetError):
                        unfit = self._unfit(env, {*passed_over, *self._blamed(outcome, selection)})
                        if unfit != passed_over:
                            again[unfit].append(env)
            waiting = again
        if error := self._error_in_unused_variants():
            return [Chosen(error)] * len(envs)
        return [chosen[env] for env in envs]

    def module_for(self, env: TargetEnv) -> DeviceModule:
        """Return the module with the bodies that one target gets."""
        if not self._module.variants:
            return self._module
        selection = self._bodies.select(self._module.kernels, self._unfit(env, set()))
        return self._bodies.copy(selection)

    def _lower(self, selection: BodySelection, envs: Sequence[TargetEnv]) -> list[Outcome]:
        outcomes = self._passes.lower(self._bodies.copy(selection), envs)
        if not all(isinstance(outcome, CompileError) for outcome in outcomes):
            self._sound.update(selection.variants)
        return outcomes

    def _unfit(self, env: TargetEnv, passed_over: set[str]) -> frozenset[str]:
        """Add the other variants that a target cannot have."""
        for kernel in self._module.kernels:
            while unfit := self._found_unfit(kernel, env, passed_over):
                passed_over.update(unfit)
        return frozenset(passed_over)

    def _found_unfit(self, kernel: Kernel, env: TargetEnv, passed_over: Set[str]) -> list[str]:
        selection = self._bodies.select([kernel], passed_over)
        if not selection.variants:
            return []
        [error] = self._lower(selection, [env])
        if not isinstance(error, UnfitTargetError):
            return []

        def is_the_cause(variant: str) -> bool:
            """A callee's atomics, say, decide how the kernel declares its buffers."""
            [without] = self._lower(self._bodies.select([kernel], {*passed_over, variant}), [env])
            return not isinstance(without, CompileError) or without.args != error.args

        causes = filter(is_the_cause, selection.variants[::-1])
        return self._blamed(error, selection) or list(islice(causes, 1))

    def _blamed(self, error: UnfitTargetError, selection: BodySelection) -> list[str]:
        """Return the innermost variant that was being lowered, then those of later calls."""
        if not error.functions:
            return []
        entry_point, *callees = error.functions
        written = self._module.symbols[entry_point]
        kernel = written.string(SPECIALIZES) or selection.bodies.get(entry_point, entry_point)
        variants = set(selection.variants)
        first = [name for name in (kernel, *callees) if name in variants][-1:]
        if not first:
            return []
        # What fails later may lie in a variant that has just failed, and then it is never called.
        blamed = dict.fromkeys(first)
        for calls in error.later_calls if first != [kernel] else ():
            inside = [name for name in calls if name in variants]
            if inside and blamed.keys().isdisjoint(inside):
                blamed[inside[-1]] = None
        return list(blamed)

    def _error_in_unused_variants(self) -> CompileError | None:
        """A mistake in a variant must not wait for the first build for a richer target."""
        for kernel in self._module.kernels:
            passed_over: set[str] = set()
            while (selection := self._bodies.select([kernel], passed_over)).variants:
                if not self._sound.issuperset(selection.variants) and (
                    error := self._error_on_every_target(selection)
                ):
                    return error
                passed_over.add(selection.variants[-1])
        return None

    def _error_on_every_target(self, selection: BodySelection) -> CompileError | None:
        errors = []
        for api in ("vulkan", "opencl"):
            [outcome] = self._lower(selection, [richest_env(api)])
            if not isinstance(outcome, CompileError):
                return None
            errors.append(outcome)
        return next((error for error in errors if not isinstance(error, UnfitTargetError)), None)
