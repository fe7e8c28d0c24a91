"""Runs spirv-val and spirv-opt from PATH, for the options that ask for them."""

import subprocess
from typing import Literal

from gpuspv.diagnostics import CompileError, Diagnostic
from gpuspv.spirv.binary import parse
from gpuspv.spirv.grammar import ENUMS, OPCODES

# The oldest client that takes each SPIR-V version.
_VULKAN_ENVIRONMENTS = {
    (1, 0): "vulkan1.0",
    (1, 1): "vulkan1.1",
    (1, 2): "vulkan1.1",
    (1, 3): "vulkan1.1",
    (1, 4): "vulkan1.1spv1.4",
    (1, 5): "vulkan1.2",
    (1, 6): "vulkan1.3",
}

# SPIRV-Tools knows OpenCL up to 2.2, and none of the extensions that add to these capabilities.
_OPENCL_2_2_CAPABILITIES = frozenset(
    ENUMS["Capability"][name]
    for name in (
        "Addresses",
        "DeviceEnqueue",
        "Float16",
        "Float16Buffer",
        "Float64",
        "GenericPointer",
        "Groups",
        "Int16",
        "Int64",
        "Int8",
        "Kernel",
        "Linkage",
        "PipeStorage",
        "Pipes",
        "SubgroupDispatch",
        "Vector16",
    )
)


def target_environment(binary: bytes, api: Literal["vulkan", "opencl"]) -> str:
    """Return the strictest `--target-env` of SPIRV-Tools that the binary belongs in."""
    module = parse(binary)
    if api == "vulkan":
        return _VULKAN_ENVIRONMENTS[module.version]
    declared = {i.operands[0] for i in module.instructions if i.opcode == OPCODES["Capability"]}
    if module.version <= (1, 2) and declared <= _OPENCL_2_2_CAPABILITIES:
        return "opencl2.2"
    return "spv{}.{}".format(*module.version)


def validate(binary: bytes, api: Literal["vulkan", "opencl"]) -> None:
    """Raise CompileError, with spirv-val's findings, unless the binary is valid."""
    _run(["spirv-val", "--target-env", target_environment(binary, api), "-"], binary, "validate")


def optimize(binary: bytes, api: Literal["vulkan", "opencl"]) -> bytes:
    """Return the binary after `spirv-opt -O`, with the interface that the manifest describes."""
    command = [
        "spirv-opt",
        f"--target-env={target_environment(binary, api)}",
        "--preserve-bindings",
        "--preserve-interface",
        "--preserve-spec-constants",
        "-O",
        "-",
        "-o",
        "-",
    ]
    return _run(command, binary, "optimize")


def _run(command: list[str], binary: bytes, option: str) -> bytes:
    try:
        result = subprocess.run(command, input=binary, capture_output=True)
    except OSError as error:
        note = f"install SPIRV-Tools and put it on PATH, or turn the '{option}' option off"
        message = f"cannot run {command[0]}: {error.strerror}"
        raise CompileError(Diagnostic(message, notes=(note,))) from error
    if result.returncode != 0:
        findings = result.stderr.decode(errors="replace").strip().splitlines()
        message = f"{command[0]} failed with status {result.returncode}"
        raise CompileError(Diagnostic(message, notes=tuple(findings)))
    return result.stdout
