"""What the templates are given. docs/templates.md describes each field."""

from __future__ import annotations

import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import prod
from os.path import splitext
from typing import Any, NamedTuple

from gpuspv.abi import tables
from gpuspv.abi.cnames import Scope, c_name_part, identifier
from gpuspv.abi.interface import (
    Interface,
    KernelInterface,
    ModuleInterface,
    public_functions,
    signature_of,
    type_text,
)
from gpuspv.abi.manifest import Artefact, ArtefactRecord
from gpuspv.abi.signature import Argument, Signature

_RESERVED_PREFIXES = ("gpuspv_", "GPUSPV_", "host_")


class Extent(NamedTuple):
    """A memref's offset, or one of its sizes or strides."""

    name: str
    value: int | None  # None for a `?`, which the caller passes


class Parameter(NamedTuple):
    """A kernel's argument, as its dispatch function takes it."""

    name: str
    type: str
    argument: Argument
    kind: str
    lanes: int
    offset: Extent | None = None
    sizes: tuple[Extent, ...] = ()
    strides: tuple[Extent, ...] = ()  # empty if they follow from the sizes


class Kernel(NamedTuple):
    name: str
    c_name: str
    signature: Signature
    parameters: list[Parameter]
    argument_names: Sequence[str]
    name_global: str = ""
    writes: frozenset[int] = frozenset()


class Variant(NamedTuple):
    record: ArtefactRecord
    binary: bytes
    words: str
    defines_words: bool  # False if an earlier variant has the same binary


class Table(NamedTuple):
    data: bytes
    words: str
    defines_words: bool  # False if an earlier module has the same data


class Module(NamedTuple):
    name: str
    key: str
    kernels: dict[str, Kernel]
    blob: str = ""
    variants: Sequence[Variant] = ()
    table: tables.ModuleTable | None = None
    constant_tables: Mapping[bytes, Table] = {}


class Declared(NamedTuple):
    """What the header declares for one source."""

    name: str
    modules: dict[str, Module]
    functions: list[dict[str, Any]]
    lister: str | None
    """The function that tells the runtime of the source's modules."""


class Names:
    """The file-scope names of one C file. The same parts always give the same name."""

    def __init__(self, prefix: str, interface: Interface) -> None:
        self._scope = Scope(prefix + function.c_name for function in public_functions(interface))
        self._given: dict[tuple[object, ...], str] = {}

    def __call__(self, *parts: object) -> str:
        if parts not in self._given:
            self._given[parts] = self.fresh(*parts)
        return self._given[parts]

    def fresh(self, *parts: object) -> str:
        wanted = identifier("_".join(map(str, parts)))
        return self._scope.claim(f"m_{wanted}" if wanted.startswith(_RESERVED_PREFIXES) else wanted)


def declared(prefix: str, interface: Interface) -> Declared:
    modules = {module["key"]: _module(prefix, module) for module in interface["modules"]}
    functions = [
        {**function, "c_name": prefix + c_name_part(function["name"])}
        for function in interface["functions"]
    ]
    lister = f"gpuspv_modules_of_{_source_name(prefix, interface)}" if modules else None
    return Declared(interface["source"], modules, functions, lister)


def weights_name(prefix: str, interface: Interface, host_program: Mapping[str, Any]) -> str | None:
    if weights := host_program.get("weights"):
        return f"gpuspv_weights_of_{_source_name(prefix, interface)}_{weights['digest']}"
    return None


def _source_name(prefix: str, interface: Interface) -> str:
    """Programs link to this name, so nothing in the source changes it."""
    path = interface.get("path") or splitext(interface["source"])[0]
    checksum = zlib.crc32(f"{prefix}/{path}".encode(errors="surrogateescape"))
    return f"{prefix}{c_name_part(path)}_{checksum:08x}"


def defined(
    modules: Mapping[str, Module], artefacts: Sequence[Artefact], names: Names
) -> Iterator[Module]:
    """Add the artefacts, and the names of the internal globals, to declared modules."""
    by_module = defaultdict(list)
    for record, binary in artefacts:
        # No template sees how a target was spelt, so a new spelling leaves the glue current.
        respelt = Artefact(record | {"target": record["variant"]}, binary)
        by_module[record["module_key"]].append(respelt)
    arrays: dict[bytes, str] = {}
    for key, module in modules.items():
        blob = names.fresh(module.name, "blob")
        variants = []
        for record, binary in by_module[key]:
            is_new = binary not in arrays
            if is_new:
                arrays[binary] = names.fresh(module.name, record["target"], "words")
            variants.append(Variant(record, binary, arrays[binary], is_new))
        writes = _written_arguments(by_module[key])
        kernels = {
            name: kernel._replace(
                name_global=names.fresh(module.name, name, "kernel_name"),
                writes=frozenset(writes[name]),
            )
            for name, kernel in module.kernels.items()
        }
        signatures = [kernel.signature for kernel in kernels.values()]
        table = tables.module_table(module.name, signatures, by_module[key])
        constant_tables = {}
        for data in dict.fromkeys(data for variant in table.variants for data in variant.tables):
            is_new = data not in arrays
            if is_new:
                arrays[data] = names.fresh(module.name, "table")
            constant_tables[data] = Table(data, arrays[data], is_new)
        yield module._replace(
            kernels=kernels,
            blob=blob,
            variants=variants,
            table=table,
            constant_tables=constant_tables,
        )


def _module(prefix: str, module: ModuleInterface) -> Module:
    kernels = [_kernel(prefix, kernel) for kernel in module["kernels"]]
    return Module(module["name"], module["key"], {kernel.name: kernel for kernel in kernels})


def _kernel(prefix: str, kernel: KernelInterface) -> Kernel:
    signature = signature_of(kernel)
    parameters = [
        _parameter(f"arg{position}", argument, table.kind.name)
        for position, (argument, table) in enumerate(
            zip(signature.arguments, tables.argument_tables(signature), strict=True)
        )
    ]
    return Kernel(
        signature.name, prefix + kernel["c_name"], signature, parameters, kernel["argument_names"]
    )


def _parameter(name: str, argument: Argument, kind: str) -> Parameter:
    lanes = prod(argument.vector) if argument.vector else 0
    parameter = Parameter(name, type_text(argument), argument, kind, lanes)
    layout = argument.memref
    if layout is None:
        return parameter
    return parameter._replace(
        offset=Extent(f"{name}_offset", layout.offset),
        sizes=_extents(f"{name}_size", layout.sizes),
        strides=_extents(f"{name}_stride", layout.strides or ()),
    )


def _extents(prefix: str, values: Sequence[int | None]) -> tuple[Extent, ...]:
    return tuple(Extent(f"{prefix}{dim}", value) for dim, value in enumerate(values))


def _written_arguments(artefacts: Sequence[Artefact]) -> Mapping[str, set[int]]:
    """Return, by kernel, the buffer arguments that any variant may write."""
    written: defaultdict[str, set[int]] = defaultdict(set)
    for artefact in artefacts:
        for kernel in artefact.record["kernels"]:
            for param in kernel["params"]:
                if param["role"] == "buffer" and param.get("writes", True):
                    written[kernel["name"]].add(param["arg"] or 0)
    return written
