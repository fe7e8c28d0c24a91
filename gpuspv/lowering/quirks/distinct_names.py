"""Numbers the debug names of functions, and starts no debug name with `llvm.`."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from gpuspv.lowering.quirks import Quirk
from gpuspv.spirv.builder import Builder, Function
from gpuspv.spirv.values import Type, Value

QUIRK = Quirk(
    "opencl",
    "PoCL 7.1",
    "Links by debug name: merges functions that share one, and takes some for intrinsics",
)


class DistinctNames(Builder):
    def define(
        self,
        name: str,
        types: Sequence[Type],
        body: Callable[[list[Value]], Sequence[Value]],
        is_kernel: bool = False,
    ) -> Function:
        return super().define(name if is_kernel else f"{name}.{self.bound}", types, body, is_kernel)

    def name(self, target: int, text: str) -> None:
        super().name(target, f"_{text}" if text.startswith("llvm.") else text)
