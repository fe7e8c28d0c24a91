"""Names that stand for several targets. docs/targets.md says where the features come from."""

_VULKAN = (
    "vulkan1.1",
    *("Float16", "Int16", "Int8", "StorageBuffer16BitAccess", "StorageBuffer8BitAccess"),
    *("DotProduct", "DotProductInput4x8Bit", "DotProductInput4x8BitPacked"),
    *(
        f"GroupNonUniform{n}"
        for n in ("Arithmetic", "Ballot", "Shuffle", "ShuffleRelative", "Vote")
    ),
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
        f"portable-opencl={'+'.join(_OPENCL)}",
    )
}
"""Each group's targets, the preferred one first."""

TRIED_FIRST = {"portable-opencl": "opencl1.2"}
"""A member that has no fallback after it keeps within this preset, if the module can."""
