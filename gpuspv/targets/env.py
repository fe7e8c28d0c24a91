"""What a target allows, in a normal form: two spellings of one env are equal."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from gpuspv.targets import mlir_names
from gpuspv.targets.capabilities import (
    API_NAMES,
    GUARANTEED,
    MLIR_SPELLING,
    Api,
    Version,
    core_extensions,
    exists_in,
    implied,
)


class CooperativeMatrix(NamedTuple):
    """One shape of matrix multiplication that a device offers. Types are MLIR's names."""

    m_size: int
    n_size: int
    k_size: int
    a_type: str
    b_type: str
    c_type: str
    result_type: str
    acc_sat: bool | None  # None in the NV form, which does not have it
    scope: str

    def __str__(self) -> str:
        fields = self._asdict() | {
            "acc_sat": str(self.acc_sat).lower(),
            "scope": f"<{self.scope}>",
        }
        if self.acc_sat is None:
            del fields["acc_sat"]
        form = "nv" if self.acc_sat is None else "khr"
        body = ", ".join(f"{key} = {value}" for key, value in fields.items())
        return f"#spirv.coop_matrix_props_{form}<{body}>"


Limit = int | tuple[int, ...] | tuple[CooperativeMatrix, ...]

# MLIR's defaults, in the order in which it prints the limits.
DEFAULT_LIMITS: dict[str, Limit | None] = {
    "max_compute_shared_memory_size": 16384,
    "max_compute_workgroup_invocations": 128,
    "max_compute_workgroup_size": (128, 128, 64),
    "subgroup_size": 32,
    "min_subgroup_size": None,
    "max_subgroup_size": None,
    "cooperative_matrix_properties_khr": (),
    "cooperative_matrix_properties_nv": (),
}


class TargetEnv(NamedTuple):
    """An upper bound on what an artefact may use. `create` puts one into normal form."""

    api: Api
    version: Version  # of SPIR-V
    capabilities: frozenset[str]  # canonical, with all that they and the API imply
    extensions: frozenset[str]  # with those that the version has absorbed
    limits: tuple[tuple[str, Limit], ...]  # those that differ from the defaults
    device_type: str | None = None  # "CPU", "DiscreteGPU" or "IntegratedGPU"; it only tunes code

    @classmethod
    def create(
        cls,
        api: Api,
        version: Version,
        capabilities: Iterable[str] = (),
        extensions: Iterable[str] = (),
        limits: Mapping[str, Limit] | None = None,
        device_type: str | None = None,
    ) -> TargetEnv:
        """Capabilities that only the other API has are left out."""
        closure = implied([*capabilities, *GUARANTEED[api]])
        if api == "vulkan" and "CooperativeMatrixKHR" in closure:
            # Shaders can have these matrices only under the Vulkan memory model.
            closure |= {"VulkanMemoryModel"}
            extensions = [*extensions, "SPV_KHR_vulkan_memory_model"]
        stated = tuple(
            (key, limits[key])
            for key, default in DEFAULT_LIMITS.items()
            if limits and limits.get(key, default) != default
        )
        usable = frozenset(name for name in closure if exists_in(api, name))
        all_extensions = core_extensions(version).union(extensions)
        return cls(api, version, usable, all_extensions, stated, device_type)

    def limit(self, key: str) -> Any:
        """Return a resource limit, or None if it was left at its default."""
        if key not in DEFAULT_LIMITS:
            raise KeyError(key)
        return dict(self.limits).get(key)

    def for_mlir(self) -> TargetEnv:
        """Return this env without the capabilities and extensions that are newer than MLIR 22."""
        return self._replace(
            capabilities=self.capabilities.intersection(MLIR_SPELLING),
            extensions=self.extensions & mlir_names.EXTENSIONS,
        )

    def __str__(self) -> str:
        """Return the canonical text, which parses back to an equal env."""
        major, minor = self.version
        capabilities = ", ".join(sorted(MLIR_SPELLING.get(c, c) for c in self.capabilities))
        extensions = ", ".join(sorted(self.extensions - core_extensions(self.version)))
        limits = ", ".join(f"{key} = {_limit_text(value)}" for key, value in self.limits)
        device = f"Unknown:{self.device_type}, " if self.device_type else ""
        return (
            f"#spirv.target_env<#spirv.vce<v{major}.{minor}, [{capabilities}], [{extensions}]>, "
            f"api={API_NAMES[self.api]}, {device}#spirv.resource_limits<{limits}>>"
        )


def _limit_text(limit: Limit) -> str:
    if isinstance(limit, int):
        return str(limit)
    items = (f"{item} : i32" if isinstance(item, int) else str(item) for item in limit)
    return f"[{', '.join(items)}]"
