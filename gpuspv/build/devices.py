"""This machine's devices, as the C runtime sees them, and the target `native`."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from typing import NamedTuple

from gpuspv.abi import tables
from gpuspv.build.drivers import NoDeviceError, api_number, starting_drivers
from gpuspv.build.runtime_library import load_runtime
from gpuspv.diagnostics import Diagnostic
from gpuspv.spirv.grammar import ENUMS
from gpuspv.targets import Api, CooperativeMatrix, TargetEnv
from gpuspv.targets.env import Limit

_KINDS = ("discrete GPU", "integrated GPU", "other", "CPU")
_DEVICE_TYPES = ("DiscreteGPU", "IntegratedGPU", None, "CPU")
_ANY_SUBGROUP_SIZE = 2**32 - 1
_LARGEST_LIMIT = 2**31 - 1  # MLIR's limits are i32.


class InstalledDevice(NamedTuple):
    api: Api
    number: int
    """Among the devices of its API, as GPUSPV_DEVICE counts them."""
    name: str
    kind: str
    env: TargetEnv | None
    """All that the device can run, or None if it takes no SPIR-V."""


class _DeviceInfo(ctypes.Structure):
    """gpuspv_device_info."""

    _fields_ = (
        ("api", ctypes.c_int),
        ("kind", ctypes.c_int),
        ("index", ctypes.c_uint32),
        ("name", ctypes.c_char * 256),
        ("spirv_version", ctypes.c_uint32),
        ("offers", ctypes.c_char * 8192),
        ("max_grid", ctypes.c_uint32 * 3),
        ("max_block", ctypes.c_uint32 * 3),
        ("max_threads", ctypes.c_uint32),
        ("max_workgroup_memory", ctypes.c_uint32),
        ("max_buffers", ctypes.c_uint32),
        ("max_sets", ctypes.c_uint32),
        ("subgroup_size", ctypes.c_uint32),
        ("subgroup_sizes", ctypes.c_uint32),
        ("max_allocation", ctypes.c_uint64),
        ("max_memref", ctypes.c_uint64),
        ("max_private_memory", ctypes.c_uint64),
    )


class _Options(ctypes.Structure):
    """gpuspv_options. Zeros leave a member to the environment, so only `api` is spelt out."""

    _fields_ = (("api", ctypes.c_int), ("rest", ctypes.c_void_p * 32))


_Visitor = ctypes.CFUNCTYPE(None, ctypes.POINTER(_DeviceInfo), ctypes.c_void_p)


def list_devices(api: Api | None = None) -> list[InstalledDevice]:
    """Return the devices of one API or both, of which there is at least one."""
    return _visited(
        lambda library, visit: library.gpuspv_list_devices(api_number(api), visit, None)
    )


def best_device(api: Api | None = None) -> InstalledDevice:
    """Return the device that `gpuspv_open` prefers, going by GPUSPV_API and GPUSPV_DEVICE too."""
    options = ctypes.byref(_Options(api_number(api)))
    return _visited(lambda library, visit: library.gpuspv_best_device(options, visit, None))[0]


def _visited(search: Callable[[ctypes.CDLL, object], int]) -> list[InstalledDevice]:
    found: list[_DeviceInfo] = []
    visit = _Visitor(lambda info, _: found.append(_DeviceInfo.from_buffer_copy(info.contents)))
    library = load_runtime()
    with starting_drivers():
        if search(library, visit) != 0:
            raise NoDeviceError(Diagnostic(library.gpuspv_error(None).decode(errors="replace")))
    return [_device(info) for info in found]


def _device(info: _DeviceInfo) -> InstalledDevice:
    api: Api = "vulkan" if info.api == tables.Api.VULKAN else "opencl"
    env = _env(api, info) if info.spirv_version else None
    return InstalledDevice(
        api, info.index, info.name.decode(errors="replace"), _KINDS[info.kind], env
    )


def _env(api: Api, info: _DeviceInfo) -> TargetEnv:
    offers = info.offers.decode().split()
    matrices = [offer for offer in offers if offer.startswith("cooperativeMatrix:")]
    limits: dict[str, Limit] = {
        "max_compute_shared_memory_size": min(info.max_workgroup_memory, _LARGEST_LIMIT),
        "max_compute_workgroup_invocations": min(info.max_threads, _LARGEST_LIMIT),
        "max_compute_workgroup_size": tuple(min(size, _LARGEST_LIMIT) for size in info.max_block),
        "cooperative_matrix_properties_khr": tuple(sorted(map(_matrix, matrices))),
    }
    if info.subgroup_size:
        limits["subgroup_size"] = info.subgroup_size
    if info.subgroup_sizes not in (0, _ANY_SUBGROUP_SIZE):
        limits["min_subgroup_size"] = info.subgroup_sizes & -info.subgroup_sizes
        limits["max_subgroup_size"] = 1 << info.subgroup_sizes.bit_length() - 1
    version = (info.spirv_version >> 16, info.spirv_version >> 8 & 0xFF)
    capabilities = [offer for offer in offers if offer in ENUMS["Capability"]]
    extensions = [offer for offer in offers if offer.startswith("SPV_")]
    return TargetEnv.create(
        api, version, capabilities, extensions, limits, _DEVICE_TYPES[info.kind]
    )


def _matrix(offer: str) -> CooperativeMatrix:
    """Read an offer such as `cooperativeMatrix:8x8x8:u8:u8:u32:u32`."""
    _, shape, *types = offer.split(":")
    m, n, k = map(int, shape.split("x"))
    a, b, c, result = (name.replace("u", "ui") for name in types)
    return CooperativeMatrix(m, n, k, a, b, c, result, acc_sat=False, scope="Subgroup")
