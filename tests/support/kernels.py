"""Compile a kernel, validate it and run it on a real driver."""

from functools import cache, wraps

import pytest

from gpuspv import compiler
from gpuspv.diagnostics import CompileError
from gpuspv.options import Options
from gpuspv.targets import parse_target
from tests.support import drivers
from tests.support.spirv import validate
from tests.support.tools import DRIVERS, driver_for

_LAVAPIPE_FEATURES = """
    Int8 Int16 Int64 Float16 Float64 StorageBuffer8BitAccess StorageBuffer16BitAccess
    Int64Atomics AtomicFloat32AddEXT AtomicFloat32MinMaxEXT SignedZeroInfNanPreserve
    GroupNonUniformArithmetic GroupNonUniformBallot GroupNonUniformClustered GroupNonUniformVote
    GroupNonUniformShuffle GroupNonUniformShuffleRelative
"""
_SWIFTSHADER_FEATURES = """
    SignedZeroInfNanPreserve GroupNonUniformArithmetic GroupNonUniformBallot GroupNonUniformVote
    GroupNonUniformShuffle GroupNonUniformShuffleRelative
"""
_POCL_FEATURES = """
    Float64 Int64Atomics AtomicFloat32AddEXT AtomicFloat64AddEXT
    Groups GroupNonUniformShuffle GroupNonUniformBallot
"""

BARE_VULKAN = "bare=vulkan1.0"
"""No optional feature, so every narrow type and float atomic is emulated."""

RICH_VULKAN = "+".join(["rich=vulkan1.3", *_LAVAPIPE_FEATURES.split()])
"""The optional features that lavapipe has."""

SUBGROUP_VULKAN = "+".join(["subgroups=vulkan1.3", *_SWIFTSHADER_FEATURES.split()])
"""The optional features that SwiftShader has: subgroup ops, but only 32-bit types."""

OPENCL = "+".join(["opencl=opencl3.0", *_POCL_FEATURES.split()])
"""The optional features that PoCL has."""

TARGETS = (BARE_VULKAN, RICH_VULKAN, OPENCL)

MISSING_CAPABILITIES = {
    "swiftshader": frozenset(
        """
        Int8 Int16 Int64 Float16 Float64 StorageBuffer8BitAccess StorageBuffer16BitAccess
        Int64Atomics AtomicFloat32AddEXT AtomicFloat32MinMaxEXT CooperativeMatrixKHR
        GroupNonUniformClustered GroupNonUniformRotateKHR
        """.split()  # noqa: SIM905
    ),
}
"""What the tests' targets ask for and a driver does not have."""


def target_id(target):
    """Return the short name of a target, for test ids."""
    return target.partition("=")[0]


on_every_target = pytest.mark.parametrize("target", TARGETS, ids=target_id)
on_both_apis = pytest.mark.parametrize("target", [BARE_VULKAN, OPENCL], ids=target_id)


def is_vulkan(target):
    return parse_target(target).env.api == "vulkan"


def can_run(driver, target):
    """Whether a driver has the target's API and all of its capabilities."""
    env = parse_target(target).env
    missing = MISSING_CAPABILITIES.get(driver, ())
    return env.api == DRIVERS[driver] and env.capabilities.isdisjoint(missing)


def cache_per_driver(function):
    """Like `functools.cache`, for a function whose result comes from running a kernel."""
    cached = cache(lambda _drivers, *args: function(*args))
    return wraps(function)(lambda *args: cached(tuple(map(driver_for, DRIVERS.values())), *args))


class Program:
    """The only `gpu.module` of a source (text or a path), built and validated for one target."""

    def __init__(self, source, target, **options):
        unit = compiler.read(source)
        [module] = unit.modules
        [artefact] = compiler.build(unit, module, [parse_target(target)], Options(**options))
        if isinstance(artefact, CompileError):
            raise artefact
        validate(artefact)
        self.artefact = artefact
        self.signatures = {kernel.signature.name: kernel.signature for kernel in module.kernels}

    def run(self, args, grid=(1, 1, 1), block=None, kernel=None, shared_bytes=0):
        """Launch a kernel, by default the only one, and return its arguments afterwards."""
        [name] = [kernel] if kernel else self.signatures
        signature = self.signatures[name]
        return drivers.run(self.artefact, name, signature, args, grid, block, shared_bytes)


program = cache(Program)
"""Builds each source and target once, for tests that share a module."""


def run_kernel(
    source, target, args, grid=(1, 1, 1), block=None, kernel=None, shared_bytes=0, **options
):
    """Compile, validate and launch a kernel. Return its arguments as they are afterwards."""
    return Program(source, target, **options).run(args, grid, block, kernel, shared_bytes)
