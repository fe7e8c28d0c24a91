"""Names that stand for several targets. docs/targets.md says where the features come from."""

_SUBGROUPS = tuple(
    f"GroupNonUniform{n}" for n in ("Arithmetic", "Ballot", "Shuffle", "ShuffleRelative", "Vote")
)
_VULKAN = (
    "vulkan1.1",
    *("Float16", "Int16", "Int8", "StorageBuffer16BitAccess", "StorageBuffer8BitAccess"),
    *("DotProduct", "DotProductInput4x8Bit", "DotProductInput4x8BitPacked"),
    *_SUBGROUPS,
    "Float64",  # Many GPUs lack it, but only a kernel that has f64 uses it.
)
_OPENCL = (
    "opencl3.0",
    *("Float64", "Int64Atomics", "Groups", "GroupNonUniformBallot", "GroupNonUniformShuffle"),
)

GROUPS = {
    "portable": (
        f"portable-vulkan={'+'.join(_VULKAN)}",
        "vulkan1.0",
        f"portable-subgroups=vulkan1.1+{'+'.join(_SUBGROUPS)}",
        f"portable-opencl={'+'.join(_OPENCL)}",
    )
}
"""Each group's targets, the preferred one first."""

TRIED_FIRST = {"portable-opencl": "opencl1.2"}
"""A member that has no fallback after it keeps within this preset, if the module can."""

STAND_INS = {"portable-subgroups": ("portable-vulkan", "vulkan1.0")}
"""A member that is built only if the first of these needs more than it has and the second fails."""
