"""Finding things in the IR: host code, target envs, constants and lines."""

from __future__ import annotations

from collections.abc import Iterator
from os.path import basename

from xdsl.dialects.builtin import ArrayAttr
from xdsl.ir import SSAValue

from gpuspv.mlir.ir.attributes import TargetEnvAttr
from gpuspv.mlir.ir.op import Op, ops_of
from gpuspv.targets import PRESETS, Target, TargetEnv, name_envs

TARGET_ENV = "spirv.target_env"

_DEVICE_CODE = ("gpu.module", "gpu.launch")


def host_ops(parent: Op) -> Iterator[Op]:
    """Yield the ops inside `parent` in order, without entering device code."""
    for region in parent.regions:
        for block in region.blocks:
            for op in ops_of(block):
                yield op
                if op.regions and op.name not in _DEVICE_CODE:
                    yield from host_ops(op)


def ancestors(op: Op) -> Iterator[Op]:
    """Yield the op and those around it, innermost first."""
    current: Op | None = op
    while current is not None:
        yield current
        current = current.enclosing


def innermost(op: Op, name: str) -> Op | None:
    return next((each for each in ancestors(op) if each.name == name), None)


def inherited_env(op: Op) -> TargetEnvAttr | None:
    """Return the `spirv.target_env` attribute of the op, or of the nearest op around it."""
    found = (each.attributes.get(TARGET_ENV) for each in ancestors(op))
    return next((env for env in found if isinstance(env, TargetEnvAttr)), None)


def named_envs(module: Op) -> list[TargetEnv]:
    """Return the envs that the source gives a `gpu.module`, the preferred one first."""
    listed = module.get("targets")
    entries = listed.data if isinstance(listed, ArrayAttr) else ()
    envs = [entry.data for entry in entries if isinstance(entry, TargetEnvAttr)]
    inherited = inherited_env(module)
    return envs or ([] if inherited is None else [inherited.data])


def targets_of(module: Op) -> list[Target]:
    return name_envs(named_envs(module) or [PRESETS["vulkan1.0"]])


def constant_value(value: SSAValue) -> int | None:
    """Return the number that an integer value is written as, if it is a constant."""
    op = value.owner
    if isinstance(op, Op) and op.name in ("arith.constant", "index.constant"):
        return op.integer("value")
    return None


def launch_block(launch: Op) -> list[int | None]:
    """Return the block of a `gpu.launch` or `gpu.launch_func`; None where it is not constant."""
    block_x, block_y, block_z = launch.segments()[4:7]
    return [constant_value(size) for size in (*block_x, *block_y, *block_z)]


def written_at(op: Op) -> tuple[str, int, int]:
    """Return an op's file, line and column. It is quick enough to ask of every op.

    The file's folder is left out, so that an artefact is the same in every checkout.
    """
    if op.source is None:
        return "", 1, 1
    file, line = op.source.file_and_line(op.offset)
    start = op.source.text.rfind("\n", 0, op.offset) + 1
    return basename(file), line, op.source.written_length(start, op.offset) + 1


def place_of(op: Op) -> str:
    """Return `FILE:LINE:COL`, for a note on an error at another op."""
    place = op.error("").diagnostics[0].place
    return "an unknown place" if place is None else f"{place.file}:{place.line}:{place.column}"
