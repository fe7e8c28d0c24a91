"""What a file's host functions share: each other, globals, externals, RAL keys and kernels."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr

from gpuspv.abi.cnames import Scope, c_name_part
from gpuspv.abi.signature import Signature
from gpuspv.host import externals
from gpuspv.host.data import External, Global
from gpuspv.host.host_types import UntranslatableError, host_type
from gpuspv.mlir.analysis.device import DeviceModule
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.symbols import Symbols

_LARGEST_SPELT_SPLAT = 1024  # bytes
_LEAST_ALIGNMENT = 8


class Definitions:
    """Collects what is used, so that the C defines nothing else."""

    def __init__(self, modules: Sequence[DeviceModule]) -> None:
        self.functions: dict[Op, str] = {}
        self.waiting: list[Op] = []
        """The functions that have a name and no translation yet."""
        self.called: dict[str, None] = {}
        self.globals: dict[Op, Global] = {}
        self.filled: list[tuple[Global, bytes]] = []
        """The globals that start with a value for each element, and those values."""
        self.externals: dict[str, tuple[Op, External]] = {}
        self.keys: dict[str, str] = {}
        self.launches = False
        self.names = Scope()
        self.symbols = Symbols()
        self._reinterprets: dict[str, bool] = {}
        self._kernels = {
            launch: (module, kernel.signature)
            for module in modules
            for kernel in module.kernels
            for launch in kernel.launches
        }

    def name(self, role: str, op: Op) -> str:
        return self.names.claim(f"host_{role}_{c_name_part(op.string('sym_name') or '')}")

    def function(self, op: Op) -> str:
        if op not in self.functions:
            self.functions[op] = self.name("body", op)
            self.waiting.append(op)
        return self.functions[op]

    def external(self, op: Op) -> External:
        external = externals.describe(op)
        first, known = self.externals.setdefault(external["c_name"], (op, external))
        names = first.string("sym_name"), op.string("sym_name")
        if known != external or names[0] != names[1]:
            raise op.error(
                f"'{names[0]}' and '{names[1]}' are different declarations of the C function "
                f"{external['c_name']}",
                "rename one of them",
            )
        return known

    def key(self, key: str, target: str) -> str:
        if "\0" in key:
            raise UntranslatableError("a RAL key cannot hold a NUL byte")
        if key not in self.keys:
            self.keys[key] = self.names.claim(f"host_key_{c_name_part(target)}")
        return self.keys[key]

    def kernel_launched_by(self, op: Op) -> tuple[DeviceModule, Signature]:
        """Return the kernel's module, and its signature."""
        if op not in self._kernels:
            raise UntranslatableError(
                "this launch names no gpu.func of this file",
                "gpuspv compiles kernels itself, and cannot launch from a gpu.binary",
            )
        self.launches = True
        return self._kernels[op]

    def reinterprets(self, module: DeviceModule) -> bool:
        """Tell whether a module's kernels may touch memory that their memrefs do not cover."""
        if module.key not in self._reinterprets:
            names = (op.written_name for op in module.op.nested())
            self._reinterprets[module.key] = "memref.reinterpret_cast" in names
        return self._reinterprets[module.key]

    def global_named_by(self, user: Op) -> str:
        op = self.symbols.resolve(user, user.string("name") or "", "memref.global")
        if op not in self.globals:
            self.globals[op] = self._describe_global(op)
        return self.globals[op]["c_name"]

    def _describe_global(self, op: Op) -> Global:
        type_, value = host_type(op.properties["type"]), op.get("initial_value")
        if value is None:
            raise op.error("this global is only declared", "give it a value, or `= uninitialized`")
        if type_.layout.strides is not None:
            raise op.error("a global in host code cannot have a layout")
        element_bytes = type_.argument.element_bytes
        total = prod(size or 0 for size in type_.layout.sizes) * element_bytes
        data = value.data.data if isinstance(value, DenseIntOrFPElementsAttr) else b""
        is_large_splat = len(data) < total and total > _LARGEST_SPELT_SPLAT
        if not any(data):
            data = b""
        elif not is_large_splat:
            data *= total // len(data)
        described: Global = {
            "name": op.string("sym_name") or "",
            "c_name": self.name("global", op),
            "data_name": self.name("data", op),
            "splat_name": self.name("splat", op),
            "bytes": total,
            "alignment": max(op.integer("alignment") or 0, _LEAST_ALIGNMENT),
            "constant": op.get("constant") is not None,
            "data": "",
            "splat": data.hex() if is_large_splat else "",
            "is_static": not is_large_splat or op.get("constant") is None,
        }
        if data and not is_large_splat:
            self.filled.append((described, data))
        return described
