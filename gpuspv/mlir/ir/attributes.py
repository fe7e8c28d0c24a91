"""The attributes and types that xDSL's builtin dialect lacks. `str` gives their MLIR text."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, TypeVar

from xdsl.ir import Attribute, Data, TypeAttribute

from gpuspv.targets import TargetEnv

if TYPE_CHECKING:
    from xdsl.parser import AttrParser
    from xdsl.printer import Printer


T = TypeVar("T")


class Spelt(Data[T]):
    """An attribute that gpuspv's reader makes and that spells itself."""

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> T:
        parser.raise_error(f"read {cls.name} with gpuspv.mlir.reader")

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self}>")

    def __str__(self) -> str:
        return str(self.data)


class Choice(NamedTuple):
    kind: str
    """The dialect and mnemonic: `gpu.dim`, `arith.fastmath`, `spirv.storage_class`."""
    words: tuple[str, ...]
    """One case, or the flags that are set. `fast` is spelt out, and `none` is empty."""


class Keywords(Spelt[Choice]):
    """A case of a dialect's enum, or a set of its flags."""

    name = "gpuspv.keywords"

    @property
    def kind(self) -> str:
        return self.data.kind

    @property
    def words(self) -> tuple[str, ...]:
        return self.data.words

    def __str__(self) -> str:
        dialect, mnemonic = self.kind.split(".")
        words = ",".join(self.words) or "none"
        if dialect in ("gpu", "index") and mnemonic != "address_space":
            return f"#{dialect}<{mnemonic} {words}>"
        return f"#{self.kind}<{words}>"


class TargetEnvAttr(Spelt[TargetEnv]):
    """`#spirv.target_env`."""

    name = "gpuspv.target_env"


class EntryPoint(NamedTuple):
    """The fields as written: their values are not range-checked."""

    workgroup_size: tuple[int, ...] | None = None
    subgroup_size: int | None = None
    target_width: int | None = None


class EntryPointAbi(Spelt[EntryPoint]):
    """`#spirv.entry_point_abi`."""

    name = "gpuspv.entry_point_abi"

    def __str__(self) -> str:
        fields = [
            f"{key} = {list(value) if isinstance(value, tuple) else value}"
            for key, value in self.data._asdict().items()
            if value is not None
        ]
        return f"#spirv.entry_point_abi<{', '.join(fields)}>"


class InterfaceVariable(NamedTuple):
    set: int
    binding: int
    storage_class: str | None = None


class InterfaceVarAbi(Spelt[InterfaceVariable]):
    """`#spirv.interface_var_abi`."""

    name = "gpuspv.interface_var_abi"

    def __str__(self) -> str:
        storage = f", {self.data.storage_class}" if self.data.storage_class else ""
        return f"#spirv.interface_var_abi<({self.data.set}, {self.data.binding}){storage}>"


class Opaque(Spelt[str]):
    """An attribute that means nothing to gpuspv, kept as its MLIR text."""

    name = "gpuspv.opaque"


class Refusal(NamedTuple):
    text: str
    advice: tuple[str, ...]


class ForeignType(Spelt[Refusal], TypeAttribute):
    """A type that gpuspv cannot compile, such as a tuple, kept as its MLIR text.

    Only the signatures of host functions and the results of an `UnknownOp` hold one.
    """

    name = "gpuspv.foreign"

    def __str__(self) -> str:
        return self.data.text


class HandleType(Spelt[str], TypeAttribute):
    """A type with no parameters: `TOKEN`, `ASYNC_TOKEN` or `CONTEXT` in `types`."""

    name = "gpuspv.handle"


class AsyncValueType(Spelt[Attribute], TypeAttribute):
    """`!async.value`. Its data is the type of the value."""

    name = "gpuspv.async_value"


class Matrix(NamedTuple):
    shape: tuple[int, ...]
    element: Attribute
    operand: str
    """`AOp`, `BOp` or `COp`."""


class MmaMatrixType(Spelt[Matrix], TypeAttribute):
    """`!gpu.mma_matrix`."""

    name = "gpuspv.mma_matrix"

    @property
    def shape(self) -> tuple[int, ...]:
        return self.data.shape

    @property
    def element(self) -> Attribute:
        return self.data.element

    @property
    def operand(self) -> str:
        return self.data.operand

    def __str__(self) -> str:
        rows, columns = self.shape
        return f'!gpu.mma_matrix<{rows}x{columns}x{self.element}, "{self.operand}">'
