"""Lowering of a whole module for each of its targets."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from gpuspv.abi.manifest import KernelRecord, TableRecord
from gpuspv.diagnostics import CompileError
from gpuspv.lowering.backends.backend import Backend
from gpuspv.lowering.backends.entry import lower_kernel
from gpuspv.lowering.core.errors import placed
from gpuspv.lowering.core.survey import Survey
from gpuspv.mlir.analysis.device import DeviceModule
from gpuspv.options import Options
from gpuspv.spirv.requirements import Answer, Requirements, UnsupportedError
from gpuspv.targets.env import TargetEnv


class _Walk(NamedTuple):
    """The module as lowered for one env, which may do for others."""

    backend: Backend
    kernels: list[KernelRecord]


class Lowered(NamedTuple):
    binary: bytes
    capabilities: list[str]
    extensions: list[str]
    kernels: list[KernelRecord]
    tables: list[TableRecord]


def lower(
    module: DeviceModule, envs: Sequence[TargetEnv], options: Options
) -> list[Lowered | CompileError]:
    """Return, for each env, the module's SPIR-V or the reason that it has none."""
    outcomes: list[Lowered | CompileError] = []
    survey = Survey(module.op)
    walks: list[_Walk] = []
    for env in envs:
        try:
            outcomes.append(_lower_for(module, survey, env, options, walks))
        except CompileError as error:
            outcomes.append(error)
        except UnsupportedError as error:
            outcomes.append(placed(error, module.op, "the module"))
    return outcomes


def _lower_for(
    module: DeviceModule, survey: Survey, env: TargetEnv, options: Options, walks: list[_Walk]
) -> Lowered:
    """Targets of one API mostly differ in what the kernels never ask about, and share a walk."""
    for backend, kernels in walks:
        is_alike = (backend.env.api, backend.env.limits) == (env.api, env.limits)
        if is_alike and (needs := _answering_alike(env, *backend.spirv.needs.answers.items())):
            return _finished(backend, kernels, needs)
    backend = _backend_class(env.api)(module, survey, env, options)
    kernels = [lower_kernel(backend, kernel) for kernel in module.kernels]
    walks.append(_Walk(backend, kernels))
    return _finished(backend, kernels, backend.spirv.needs)


@lru_cache(maxsize=256)  # A library's modules mostly ask the same questions.
def _answering_alike(env: TargetEnv, *answers: Answer) -> Requirements | None:
    needs = Requirements(env.version, env.capabilities, env.extensions)
    return needs if needs.adopt(answers) else None


def _backend_class(api: str) -> type[Backend]:
    """Import only the API that a build uses."""
    if api == "opencl":
        from gpuspv.lowering.backends.opencl import OpenCL

        return OpenCL
    from gpuspv.lowering.backends.vulkan import Vulkan

    return Vulkan


def _finished(backend: Backend, kernels: list[KernelRecord], needs: Requirements) -> Lowered:
    binary = backend.spirv.assemble(needs)
    tables = backend.large_tables.records
    return Lowered(binary, sorted(needs.capabilities), sorted(needs.extensions), kernels, tables)
