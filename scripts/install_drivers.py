"""Install the tests' drivers and SPIRV-Tools into .cache, where missing.

    python scripts/install_drivers.py [--system]

--system adds the drivers, GPU compilers, front ends and Pythons of the system group.
Those need Debian on x86-64.
"""

import asyncio
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

import rattler

CACHE = Path(__file__).resolve().parents[1] / ".cache"

# From conda-forge. The sets need different LLVMs, so each has a prefix of its own.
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
# The two ends of the range in pyproject.toml's classifiers.
PYTHONS = {"oldest": "3.11", "newest": "3.15"}
SYSTEM_PREFIXES = {
    "intel": ["intel-opencl-rt 2026.2.*", "ocl-icd"],
    **{f"python-{version}": [f"python {version}.*"] for version in PYTHONS.values()},
}

# From Debian. Installed for the whole machine, these would offer their drivers and implicit layers
# to every program, so they are only unpacked. .ci/run installs the libraries that they link to.
DEBIAN_PACKAGES = {
    "swiftshader": "chromium-common",
    "radv": "mesa-vulkan-drivers",
    "ocloc": "intel-opencl-icd",
}

# From PyPI, into an environment of their own: what turns models into linalg.
FRONT_ENDS = ["onnx==1.24.*", "iree-base-compiler==3.14.*", "iree-base-runtime==3.14.*"]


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


def unpack(folder: Path, package: str) -> None:
    """Unpack a Debian package. The folder appears only when it is whole."""
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        subprocess.run(["apt-get", "download", "-qq", package], cwd=scratch, check=True)
        [archive] = Path(scratch).glob("*.deb")
        subprocess.run(["dpkg-deb", "--extract", archive, "root"], cwd=scratch, check=True)
        Path(scratch, "root").rename(folder)


def install_front_ends(prefix: Path) -> None:
    if not (prefix / "bin" / "pip").exists():
        print(f"Installing {', '.join(FRONT_ENDS)} into {prefix}", flush=True)
        venv.create(prefix, with_pip=True, symlinks=True)
    subprocess.run([prefix / "bin" / "pip", "install", "--quiet", *FRONT_ENDS], check=True)


def main(system: bool) -> None:
    for name, specs in (PREFIXES | SYSTEM_PREFIXES if system else PREFIXES).items():
        prefix = CACHE / name
        if not is_complete(prefix, specs):
            print(f"Installing {', '.join(specs)} into {prefix}", flush=True)
            asyncio.run(install(prefix, specs))
    for name, package in DEBIAN_PACKAGES.items() if system else ():
        folder = CACHE / name
        if not folder.exists():
            print(f"Unpacking {package} into {folder}", flush=True)
            unpack(folder, package)
    if system:
        install_front_ends(CACHE / "front-ends")


if __name__ == "__main__":
    main(system="--system" in sys.argv[1:])
