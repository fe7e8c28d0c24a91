"""From a binary to its artefact and its interface. The code itself is left as it is."""

from __future__ import annotations

from array import array
from hashlib import sha256
from pathlib import PurePath
from typing import NamedTuple

from gpuspv.abi.interface import Interface
from gpuspv.abi.manifest import Artefact, ArtefactRecord, artefact_file, module_key
from gpuspv.diagnostics import CompileError, Diagnostic
from gpuspv.foreign.kernel import ForeignKernel
from gpuspv.foreign.opencl import add_opencl_parameters
from gpuspv.foreign.vulkan import add_vulkan_parameters
from gpuspv.options import Options
from gpuspv.spirv.grammar import MAGIC
from gpuspv.spirv.pointer_uses import possibly_written
from gpuspv.spirv.reflection import Reflection
from gpuspv.targets import PRESETS, Target, TargetEnv, lowest_preset

_COMPUTE_MODELS = {"vulkan": "GLCompute", "opencl": "Kernel"}


class ForeignModule(NamedTuple):
    stem: str
    target: Target
    artefact: Artefact
    interface: Interface

    @property
    def digest(self) -> str:
        return sha256(self.artefact.binary).hexdigest()


def read_module(name: str, data: bytes, options: Options) -> ForeignModule:
    reflected = Reflection(data, name)
    kernels = _kernels(reflected)
    path, target = PurePath(name), _target(reflected)
    stem, key = path.stem, module_key(path.stem)
    binary = _little_endian(data)
    if options.optimize or options.validate:
        binary = _run_tools(name, binary, target, options)
    record: ArtefactRecord = {
        "module": stem,
        "module_key": key,
        "target": target.name,
        "variant": target.variant,
        "api": reflected.api,
        "file": artefact_file(stem, key, target.variant),
        "spirv_version": "{}.{}".format(*reflected.module.binary.version),
        "capabilities": reflected.capabilities,
        "extensions": reflected.extensions,
        "kernels": [kernel.record for kernel in kernels],
    }
    interface: Interface = {
        "source": path.name,
        "modules": [{"name": stem, "key": key, "kernels": [k.interface(stem) for k in kernels]}],
        "functions": [],
    }
    return ForeignModule(stem, target, Artefact(record, binary), interface)


def _kernels(reflected: Reflection) -> list[ForeignKernel]:
    module = reflected.module
    entries = [e for e in reflected.entry_points if e.model == _COMPUTE_MODELS[reflected.api]]
    if not entries:
        others = ", ".join(dict.fromkeys(entry.model for entry in reflected.entry_points))
        note = f"it has only entry points for {others}" if others else "it has no entry point"
        raise CompileError(Diagnostic(f"{module.binary.name} has no compute kernel", notes=(note,)))
    if len({entry.name for entry in entries}) < len(entries):
        raise module.corrupt("two kernels have one name")
    written = possibly_written(module)
    kernels = [ForeignKernel(reflected, entry, written) for entry in entries]
    for kernel in kernels:
        (add_vulkan_parameters if reflected.api == "vulkan" else add_opencl_parameters)(kernel)
    return kernels


def _target(reflected: Reflection) -> Target:
    """It is named for the first preset that has the binary's version, whatever else that needs."""
    api, version = reflected.api, reflected.module.binary.version
    name = lowest_preset(api, version) or [each for each in PRESETS if each.startswith(api)][-1]
    return Target(
        name, TargetEnv.create(api, version, reflected.capabilities, reflected.extensions)
    )


def _little_endian(data: bytes) -> bytes:
    words = array("I", data)
    if data[:4] != MAGIC.to_bytes(4, "little"):
        words.byteswap()
    return words.tobytes()


def _run_tools(name: str, binary: bytes, target: Target, options: Options) -> bytes:
    from gpuspv.spirv import tools

    try:
        if options.optimize:
            binary = tools.optimize(binary, target.env.api)
        if options.validate:
            tools.validate(binary, target.env.api)
    except CompileError as error:
        raise error.with_note(f"while building {name}") from None
    return binary
