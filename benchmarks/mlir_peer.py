"""The peer of the build benchmarks: `mlir-opt | mlir-translate` of MLIR 22."""

from collections.abc import Iterable
from pathlib import Path

from benchmarks.timing import CORES, Cost, run

TOOLS = Path("/usr/lib/llvm-22/bin")

# Each of our presets, as `spirv-attach-target` spells it.
TARGETS = {
    "vulkan1.1": "ver=v1.3 caps=Shader",
    "vulkan1.3": "ver=v1.6 caps=Shader",
    "opencl1.2": "ver=v1.0 caps=Kernel,Addresses,Int64",
    "opencl2.2": "ver=v1.2 caps=Kernel,Addresses,Int64",
}


def optimizer(target: str) -> list[str]:
    finish = "spirv.module(spirv-lower-abi-attrs,spirv-update-vce)"
    if target.startswith("opencl"):
        passes = f"convert-gpu-to-spirv{{use-64bit-index}},gpu.module({finish})"
    else:
        passes = f"convert-gpu-to-spirv,{finish}"
    pipeline = f"builtin.module(spirv-attach-target{{{TARGETS[target]}}},{passes})"
    return [str(TOOLS / "mlir-opt"), "--split-input-file", f"--pass-pipeline={pipeline}"]


def command(target: str, source: str, output: str) -> str:
    """Return the shell command. mlir-translate takes only a bare `spirv.module`, hence `sed`."""
    indent = r" \{4\}" if target.startswith("opencl") else r" \{2\}"
    program, split, pipeline = optimizer(target)
    return (
        f"{program} {split} '{pipeline}' {source}"
        f" | sed -n -e '/^{indent}spirv.module/,/^{indent}}}/p' -e '/^.. -----/p'"
        f" | {TOOLS / 'mlir-translate'} {split} --no-implicit-module --serialize-spirv -o {output}"
    )


def build_with_ninja(folder: Path, sources: Iterable[Path], targets: Iterable[str]) -> Cost:
    """Build each source for each target, from nothing."""
    lines = []
    outputs = []
    sources = list(sources)
    for target in targets:
        lines += [f"rule {target}", f"  command = {command(target, '$in', '$out')}"]
        for source in sources:
            outputs.append(folder / f"{source.stem}.{target}.spv")
            lines.append(f"build {outputs[-1].name}: {target} {source}")
    folder.mkdir(exist_ok=True)
    (folder / "build.ninja").write_text("\n".join(lines) + "\n")
    cost = run(["ninja", f"-j{CORES}"], folder)
    for output in outputs:  # A pipe hides the failure of its first command.
        if output.stat().st_size == 0:
            raise RuntimeError(f"the peer could not compile {output.name}")
        output.unlink()
    return cost
