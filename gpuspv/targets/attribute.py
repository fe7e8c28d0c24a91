"""Reads `#spirv.target_env<...>`."""

import re
from collections.abc import Callable, Collection, Mapping
from typing import Any

from gpuspv.diagnostics import Source
from gpuspv.targets.capabilities import CANONICAL, Api, implied, known_extensions
from gpuspv.targets.env import DEFAULT_LIMITS, CooperativeMatrix, Limit, TargetEnv
from gpuspv.targets.scanner import TargetScanner

_VERSIONS = {f"v1.{minor}": (1, minor) for minor in range(7)}
# Metal and WebGPU are reached by translating Vulkan's kind of SPIR-V.
_CLIENTS: dict[str, Api | None] = {
    "Metal": "vulkan",
    "OpenCL": "opencl",
    "Vulkan": "vulkan",
    "WebGPU": "vulkan",
    "Unknown": None,
}
_VENDORS = (
    "AMD",
    "Apple",
    "ARM",
    "Imagination",
    "Intel",
    "NVIDIA",
    "Qualcomm",
    "SwiftShader",
    "Unknown",
)
_DEVICE_TYPES = ("CPU", "DiscreteGPU", "IntegratedGPU", "Other", "Unknown")
_SCOPES = (
    "CrossDevice",
    "Device",
    "Workgroup",
    "Subgroup",
    "Invocation",
    "QueueFamily",
    "ShaderCallKHR",
)
_BASE_CAPABILITIES: dict[Api, str] = {"vulkan": "Shader", "opencl": "Kernel"}
_ELEMENT_TYPE = r"[su]?i[1-9][0-9]?|[bt]?f(16|32|64)|f[468]E[0-9]M[0-9][A-Z0-9]*"


def parse_env(
    source: Source, offset: int, aliases: Mapping[str, int] | None = None
) -> tuple[TargetEnv, int]:
    """Read the env at an offset, and return it with the offset of its end.

    `aliases` gives the offset of the value of each attribute alias, such as "#limits".
    """
    scanner = TargetScanner(source, offset, aliases or {})
    return read_env(scanner), scanner.end


def read_env(scanner: TargetScanner) -> TargetEnv:
    start = scanner.offset
    with scanner.attribute("target_env"):
        with scanner.attribute("vce"):
            version = _VERSIONS[scanner.choice("SPIR-V version", _VERSIONS)]
            scanner.expect(",")
            capabilities = scanner.list_of(lambda: scanner.choice("capability", CANONICAL))
            scanner.expect(",")
            extensions = scanner.list_of(lambda: scanner.choice("extension", known_extensions()))
            scanner.expect(">")
        _comma_before_limits(scanner)
        client = _client(scanner)
        device_type = _device_type(scanner)
        with scanner.attribute("resource_limits"):
            limits = _fields(scanner, "resource limit", DEFAULT_LIMITS, _limit)
        scanner.expect(">")
    api = _choose_api(scanner, start, client, capabilities)
    return TargetEnv.create(api, version, capabilities, extensions, limits, device_type)


def _comma_before_limits(scanner: TargetScanner) -> None:
    if not scanner.accept(","):
        note = "an env ends with its limits, even if empty: ', #spirv.resource_limits<>'"
        raise scanner.unexpected("','", note)


def _client(scanner: TargetScanner) -> str:
    if not scanner.accept("api"):
        return "Unknown"
    scanner.expect("=")
    client = scanner.choice("client API", _CLIENTS)
    _comma_before_limits(scanner)
    return client


def _device_type(scanner: TargetScanner) -> str | None:
    """Read `VENDOR:TYPE:ID`, of which only the type has a bearing on the code."""
    if not scanner.token[:1].isalpha():
        return None
    scanner.choice("vendor", _VENDORS)
    device_type = "Unknown"
    if scanner.accept(":"):
        device_type = scanner.choice("device type", _DEVICE_TYPES)
        if scanner.accept(":"):
            scanner.integer("the device ID", 0, 2**32 - 1)
    _comma_before_limits(scanner)
    return None if device_type in ("Other", "Unknown") else device_type


def _choose_api(scanner: TargetScanner, start: int, client: str, listed: list[str]) -> Api:
    def apis_of(names: Collection[str]) -> list[Api]:
        return [api for api, base in _BASE_CAPABILITIES.items() if base in names]

    closure = implied(listed)
    possible = apis_of(closure)
    if stated := _CLIENTS[client]:
        if possible and stated not in possible:
            wanted, found = _BASE_CAPABILITIES[stated], _BASE_CAPABILITIES[possible[0]]
            message = f"api={client} needs the {wanted} capability, but this env has {found}"
            raise scanner.error(message, f"list {wanted}, or change 'api='", offset=start)
        return stated
    candidates = apis_of(listed) or possible
    if len(candidates) > 1:
        message = "this env has both Shader and Kernel, so its API is unclear"
        note = "add 'api=Vulkan,' or 'api=OpenCL,' after '#spirv.vce<...>,'"
        raise scanner.error(message, note, offset=start)
    if candidates:
        return candidates[0]
    return "opencl" if "Addresses" in closure else "vulkan"


def _fields(
    scanner: TargetScanner,
    what: str,
    keys: Collection[str],
    value: Callable[[TargetScanner, str], Any],
) -> dict[str, Any]:
    """Read `key = value, ...>`."""
    fields = {}
    for _ in scanner.items(">"):
        if scanner.token in fields:
            raise scanner.error(f"'{scanner.token}' is given twice")
        key = scanner.choice(what, keys)
        scanner.expect("=")
        fields[key] = value(scanner, key)
    return fields


def _limit(scanner: TargetScanner, key: str) -> Limit:
    if key == "max_compute_workgroup_size":
        start = scanner.offset
        sizes = scanner.list_of(lambda: _typed_size(scanner, key))
        if len(sizes) != 3:
            raise scanner.error(f"{key} needs 3 sizes, but has {len(sizes)}", offset=start)
        return tuple(sizes)
    if key.startswith("cooperative_matrix"):
        form = key.rpartition("_")[2]
        return tuple(sorted(set(scanner.list_of(lambda: _matrix(scanner, form)))))
    return scanner.integer(key, least=0 if key == "max_compute_shared_memory_size" else 1)


def _typed_size(scanner: TargetScanner, key: str) -> int:
    size = scanner.integer(key, least=1)
    if scanner.accept(":"):
        scanner.choice("type of size", ("i32", "i64", "index"))
    return size


def _matrix(scanner: TargetScanner, form: str) -> CooperativeMatrix:
    start = scanner.offset
    keys = [key for key in CooperativeMatrix._fields if form == "khr" or key != "acc_sat"]
    with scanner.attribute(f"coop_matrix_props_{form}"):
        fields = _fields(scanner, "matrix property", keys, _matrix_property)
    if missing := [key for key in keys if key not in fields]:
        raise scanner.error(f"these matrix properties lack {', '.join(missing)}", offset=start)
    fields.setdefault("acc_sat", None)
    return CooperativeMatrix(**fields)


def _matrix_property(scanner: TargetScanner, key: str) -> int | bool | str:
    if key.endswith("_size"):
        return scanner.integer(key, least=1)
    if key == "acc_sat":
        return scanner.choice("value of acc_sat", ("true", "false")) == "true"
    if key == "scope":
        return _scope(scanner)
    if not re.fullmatch(_ELEMENT_TYPE, scanner.token):
        raise scanner.unexpected(f"an integer or float type for {key}")
    return scanner.take()


def _scope(scanner: TargetScanner) -> str:
    def rest() -> str:
        scope = scanner.choice("scope", _SCOPES)
        scanner.expect(">")
        return scope

    if scanner.accept("<"):
        return rest()
    with scanner.attribute("scope"):
        return rest()
