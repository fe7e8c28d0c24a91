"""One entry point's arguments and params, as they are gathered for either API."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from gpuspv.abi.cnames import c_name_part
from gpuspv.abi.interface import KernelInterface, type_text
from gpuspv.abi.manifest import KernelRecord, Param
from gpuspv.abi.signature import Argument, Layout, Signature, scalar_bytes
from gpuspv.diagnostics import CompileError, Diagnostic
from gpuspv.spirv.data_types import DataType, fields
from gpuspv.spirv.reflection import EntryPoint, Reflection, SpecConstant, Variable

MOST_VALUE_BYTES = 1024
"""Of a uniform buffer or a struct whose members are passed by value."""

NUMBERS = frozenset(
    ["f16", "f32", "f64", *(f"{sign}i{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))]
)

_IMAGES = {"Image": "an image", "SampledImage": "an image", "Sampler": "a sampler"}
_LARGEST_AXIS = 65536


class ForeignKernel:
    def __init__(self, reflected: Reflection, entry: EntryPoint, written: set[int]) -> None:
        self.reflected, self.entry, self.written = reflected, entry, written
        self._shared = [each for each in entry.variables if each.storage_class == "Workgroup"]
        self._arguments: list[Argument] = []
        self._names: list[str] = []
        self._defaults: list[float] = []
        self._types: list[str] = []
        self.record: KernelRecord = {
            "name": entry.name,
            "foreign": True,
            "arguments": self._types,
            "workgroup_size": self._fixed_workgroup_size(),
            "workgroup_memory": self._workgroup_memory(),
            "params": [],
        }
        if private_memory := self._private_memory():
            self.record["private_memory"] = private_memory
        if not all(each.type.is_sized for each in self._shared):
            self.record["workgroup_variables"] = [each.id for each in self._shared]

    def interface(self, module: str) -> KernelInterface:
        name, size = self.entry.name, self.record["workgroup_size"]
        block = (size[0], size[1], size[2]) if size else None
        return {
            "c_name": c_name_part(module, name),
            "signature": Signature(name, tuple(self._arguments), block),
            "argument_names": self._names,
            "defaults": self._defaults,
        }

    def refusal(self, problem: str, *notes: str) -> CompileError:
        file = self.reflected.module.binary.name
        message = f"{file}: the kernel '{self.entry.name}' {problem}"
        return CompileError(Diagnostic(message, notes=notes))

    def refuse_images(self, variable: Variable, label: str) -> None:
        for kind in sorted(variable.type.leaves & _IMAGES.keys()):
            raise self.refusal(
                f"takes {_IMAGES[kind]}, {label}",
                "gpuspv has no images or samplers: pass the pixels in a buffer",
            )

    def add_buffer(self, name: str, types: Sequence[DataType], text: str, least: int) -> Param:
        """A buffer has no size among the parameters, but must have `least` bytes."""
        scalar = _common_scalar(types)
        layout = Layout((-(-least // scalar_bytes(scalar)),))
        param = self._add(name, Argument(scalar, memref=layout, spelling=text), text)
        return self._passed({**param, "role": "buffer", "element_bytes": scalar_bytes(scalar)})

    def add_workgroup_memory(self, name: str) -> Param:
        """It is counted in bytes, since LLVM only guesses what a pointer points at."""
        argument = Argument("i8", memref=Layout((None,), space="workgroup"))
        param = self._add(name and f"{name}_bytes", argument, type_text(argument))
        return self._passed({**param, "role": "workgroup", "element_bytes": 1})

    def add_values(self, whole: DataType, name: str, label: str) -> Iterator[tuple[Param, int]]:
        """Add an argument for each field. Yield the param and the offset of each of its numbers."""
        if others := whole.leaves - NUMBERS:
            kind = "a pointer" if "Pointer" in others else f"a value of type {min(others).lower()}"
            raise self.refusal(f"takes {kind} in {label}", "only numbers can be passed there")
        if not whole.is_sized or max(whole.size, whole.count) > MOST_VALUE_BYTES:
            raise self.refusal(
                f"takes {label}, whose size is not fixed or is over {MOST_VALUE_BYTES} bytes",
                "pass it in a buffer",
            )
        for field in fields(whole, name):
            lengths, element = field.type.without_arrays()
            shape = tuple(length or 0 for length in lengths)
            argument = _value(element.scalar, shape, field.type.text)
            param = self._add(field.name, argument, field.type.text)
            for lane, offset in enumerate(field.offsets()):
                if offset + element.size > whole.size:
                    raise self.reflected.module.corrupt(f"the layout of {label} overlaps itself")
                yield self._passed({**param, "lane": lane} if shape else param), offset

    def add_constant(self, constant: SpecConstant) -> None:
        scalar = constant.type.scalar
        argument = _value(scalar, (), f"{scalar}, {constant.default_text} in the shader")
        param = self._add(constant.name, argument._replace(is_specialized=True), scalar)
        if scalar == "i1":
            param["type"] = "i32"
        self._passed({**param, "spec_id": constant.spec_id, "default_bits": constant.bits})
        self._defaults.append(constant.default)

    def _add(self, name: str, argument: Argument, text: str) -> Param:
        param: Param = {"arg": len(self._arguments), "role": "value", "type": argument.scalar}
        if name:
            param["name"] = name
        self._arguments.append(argument)
        self._names.append(name)
        self._types.append(text)
        return param

    def _passed(self, param: Param) -> Param:
        self.record["params"].append(param)
        return param

    def _fixed_workgroup_size(self) -> list[int] | None:
        fixed = [axis for axis in self.entry.workgroup_size or () if isinstance(axis, int)]
        for size in fixed:
            if not 0 < size <= _LARGEST_AXIS:
                raise self.refusal(f"has a workgroup size of {size}")
        return fixed if len(fixed) == 3 else None

    def _workgroup_memory(self) -> int:
        """Blocks in workgroup memory all start at one address."""
        decorations, shared = self.reflected.module.decorations, self._shared
        blocks = [each.type.size for each in shared if "Block" in decorations[each.type_id]]
        return max(blocks) if blocks else sum(each.type.data_bytes for each in shared)

    def _private_memory(self) -> int:
        return sum(
            max(each.type.data_bytes, 4 * each.type.count)
            for each in self.entry.variables
            if each.storage_class in ("Function", "Private") and each.type.kind == "Array"
        )


def signless(scalar: str) -> str:
    return scalar.removeprefix("u")


def memref_text(contents: DataType, repeats: bool = False) -> str:
    """Return the memref that holds a value, or any number of them."""
    sizes = "?x" * repeats
    while contents.element and contents.kind.endswith("Array"):
        sizes += f"{contents.length or '?'}x"
        contents = contents.element
    return f"memref<{sizes}{contents.text}>"


def label_of(variable: Variable, place: str) -> str:
    return f"'{variable.name}' ({place})" if variable.name else place


def _value(scalar: str, shape: tuple[int, ...], text: str) -> Argument:
    return Argument(signless(scalar), shape, is_unsigned=scalar[0] == "u", spelling=text)


def _common_scalar(types: Sequence[DataType]) -> str:
    """A buffer that holds different scalars counts as bytes."""
    leaves = {signless(leaf) for each in types for leaf in each.leaves}
    return leaves.pop() if len(leaves) == 1 and leaves <= NUMBERS else "i8"
