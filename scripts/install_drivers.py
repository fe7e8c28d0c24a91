"""Install the tests' drivers and SPIRV-Tools from conda-forge into .cache, where missing."""

import asyncio
from pathlib import Path

import rattler

CACHE = Path(__file__).resolve().parents[1] / ".cache"

# The two sets need different LLVMs, so each has a prefix of its own.
PREFIXES = {
    "vulkan": [
        "mesa-lavapipe 26.2.*",
        "vulkan-validation-layers 1.4.341.*",
        "libvulkan-loader 1.4.341.*",
        "libvulkan-headers 1.4.341.*",
        "spirv-tools 2026.2.*",
        "spirv-headers 1.4.350.*",  # gpuspv/spirv/grammar.json is generated from this version
    ],
    "opencl": ["pocl-cpu 7.1.*", "ocl-icd", "opencl-headers"],
}


def is_complete(prefix: Path, specs: list[str]) -> bool:
    """Whether all that is wanted is there, with all that it depends on."""
    records = [rattler.PrefixRecord.from_path(path) for path in prefix.glob("conda-meta/*.json")]
    needed = {*specs, *(spec for record in records for spec in record.depends)}
    packages = (rattler.MatchSpec(spec) for spec in needed if not spec.startswith("__"))
    return all(any(package.matches(record) for record in records) for package in packages)


async def install(prefix: Path, specs: list[str]) -> None:
    downloads = CACHE / "downloads"
    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=False)


def main() -> None:
    for name, specs in PREFIXES.items():
        prefix = CACHE / name
        if not is_complete(prefix, specs):
            print(f"Installing {', '.join(specs)} into {prefix}", flush=True)
            asyncio.run(install(prefix, specs))


if __name__ == "__main__":
    main()
