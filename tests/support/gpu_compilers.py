"""AMD's and Intel's GPU compilers, which need no GPU. They are in the `system` group.

To see what they make of a file's kernels (Vulkan targets go to AMD's, OpenCL ones to Intel's):

python -m tests.support.gpu_compilers kernel.mlir vulkan1.1 opencl2.2 [--assembly]
"""

import json
import re
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

import click

import gpuspv
from tests.support.tools import CACHE, VULKAN, cached, environment

_LIBRARIES = "usr/lib/x86_64-linux-gnu"
_SECONDS_ALLOWED = 300


class CompilerError(Exception):
    """A GPU compiler refused a kernel, or crashed."""


class MachineCode(NamedTuple):
    instructions: int
    spills: int
    """Registers on AMD's GPU, and bytes on Intel's."""
    assembly: str


def machine_code(artefact, block=(64, 1, 1)):
    """Return the code of each kernel, from AMD's compiler for Vulkan and Intel's for OpenCL.

    `block` is for the kernels that leave their size to the launch.
    """
    if artefact.record["api"] == "opencl":
        # Of Intel's GPUs, the consumer ones have no f64.
        device = "pvc" if "Float64" in artefact.record["capabilities"] else "dg2"
        return compile_for_intel(artefact.binary, device=device)
    return {
        kernel["name"]: compile_for_amd(artefact.binary, kernel["name"], _constants(kernel, block))
        for kernel in artefact.record["kernels"]
    }


def _constants(kernel, block):
    sizes = kernel["workgroup_size"] or kernel.get("required_workgroup_size") or block
    return dict(enumerate(sizes))


def compile_for_amd(binary, entry="main", constants=None, family="navi21"):
    """Compile one kernel with RADV. `constants` maps specialization ids to values."""
    folder = Path(_radv_tools().name)
    variables = environment() | {
        "VK_DRIVER_FILES": str(folder / "radv.json"),
        "LD_LIBRARY_PATH": str(VULKAN / "lib"),
        "RADV_FORCE_FAMILY": family,
        "MESA_SHADER_CACHE_DISABLE": "true",
    }
    values = [f"{key}={value}" for key, value in (constants or {}).items()]
    report = _run([folder / "pipeline_statistics", entry, *values], folder, variables, binary)
    lines, assembly = report.split("\n\n", 1)
    statistics = {name: int(value) for name, value in re.findall(r"(.+)=(\d+)", lines)}
    spills = statistics["Spilled SGPRs"] + statistics["Spilled VGPRs"]
    return MachineCode(statistics["Instructions"], spills, assembly)


@cache
def _radv_tools():
    """Return a folder with the program that drives RADV, and a manifest that finds the driver."""
    scratch = tempfile.TemporaryDirectory()
    driver = cached(CACHE / "radv" / _LIBRARIES / "libvulkan_radeon.so")
    manifest = {"library_path": str(driver), "api_version": "1.3.0"}
    text = json.dumps({"file_format_version": "1.0.0", "ICD": manifest})
    Path(scratch.name, "radv.json").write_text(text)
    source = Path(__file__).with_name("pipeline_statistics.c")
    flags = [f"-idirafter{VULKAN}/include", VULKAN / "lib" / "libvulkan.so.1"]
    _run(["cc", source, *flags, "-o", source.stem], scratch.name, environment())
    return scratch


def compile_for_intel(code, options="", device="dg2", simd=16):
    """Compile the kernels of SPIR-V bytes or OpenCL C text with IGC, and return them by name.

    Counts compare only at one SIMD width, so IGC is not left to choose it.
    """
    root = cached(CACHE / "ocloc")
    is_spirv = isinstance(code, bytes)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "input").write_bytes(code if is_spirv else code.encode())
        variables = environment() | {
            "LD_LIBRARY_PATH": str(root / _LIBRARIES),
            "IGC_ForceOCLSIMDWidth": str(simd),
            "IGC_ShaderDumpEnable": "1",
            "IGC_DumpToCustomDir": folder,
        }
        command = [root / "usr/bin/ocloc", "compile", "-file", "input", "-device", device]
        command += ["-options", options, *(["-spirv_input"] if is_spirv else [])]
        log = _run(command, folder, variables)
        # A kernel that spills is compiled again, and the later dump is the one that counts.
        dumps = sorted(Path(folder).glob("*.asm"), key=lambda path: path.stat().st_mtime_ns)
        if not dumps:
            raise CompilerError(f"ocloc made no kernel\n{log}")
        return dict(_read_dump(path.read_text()) for path in dumps)


def _read_dump(assembly):
    header = dict(re.findall(r"^//\.(kernel|instCount|spill size) (\S+)", assembly, re.MULTILINE))
    code = MachineCode(int(header["instCount"]), int(header.get("spill size", 0)), assembly)
    return header["kernel"], code


def _run(command, folder, variables, data=b""):
    result = subprocess.run(
        command,
        cwd=folder,
        env=variables,
        input=data,
        capture_output=True,
        timeout=_SECONDS_ALLOWED,
    )
    output, errors = (text.decode(errors="replace") for text in (result.stdout, result.stderr))
    if result.returncode != 0 or "SPIR-V WARNING" in errors:
        name = Path(command[0]).name
        raise CompilerError(f"{name} ended with status {result.returncode}\n{output}{errors}")
    return output


@click.command(help=__doc__)
@click.argument("source", type=click.Path(exists=True, path_type=Path))
@click.argument("targets", nargs=-1, required=True)
@click.option("--assembly", is_flag=True, help="Print the code too.")
def main(source, targets, assembly):
    for artefact in gpuspv.compile(source, targets=list(targets)):
        for name, code in machine_code(artefact).items():
            target = artefact.record["variant"]
            click.echo(f"{target} {name}: {code.instructions} instructions, {code.spills} spilled")
            if assembly:
                click.echo(code.assembly)


if __name__ == "__main__":
    main()
