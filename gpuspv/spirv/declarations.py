"""Types, constants and module-scope variables, each declared once."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, cast

from gpuspv.spirv.grammar import ENUMS, OPCODES
from gpuspv.spirv.requirements import Requirements
from gpuspv.spirv.split_integers import SplitType
from gpuspv.spirv.values import Family, Type, Value
from gpuspv.spirv.writer import Writer, instruction

if TYPE_CHECKING:
    from gpuspv.spirv.builder import Builder


class Declarations(Writer):
    """The part of `Builder` that fills the section of types, constants and variables."""

    def __init__(self, needs: Requirements, is_opencl: bool, keeps_names: bool) -> None:
        super().__init__(needs, is_opencl, keeps_names)
        self._types: dict[Hashable, Type] = {}
        self._constants: dict[tuple[int, ...], Value] = {}
        self._builtins: dict[str, Value] = {}
        self._specializations: dict[int, Value] = {}
        self.u32 = self.integer(32)

    def declare_type(
        self, name: str, *operands: int, family: Family = "other", bits: int = 0
    ) -> Type:
        """Return the one type that an `OpType...` instruction with these operands declares."""
        key = (name, *operands)
        type_ = self._types.get(key)
        if type_ is None:
            self.needs.opcode(name)
            type_ = self._types[key] = self._new_type(name, operands, family, bits)
        return type_

    def _new_type(
        self, name: str, operands: Sequence[int], family: Family = "other", bits: int = 0
    ) -> Type:
        type_ = Type(cast("Builder", self), self.new_id(), family, bits)
        self.declarations += instruction(name, type_.id, *operands)
        return type_

    def void(self) -> Type:
        return self.declare_type("TypeVoid")

    def boolean(self) -> Type:
        return self._types.get(("TypeBool",)) or self.declare_type(
            "TypeBool", family="bool", bits=1
        )

    def integer(self, bits: int, storage_only: bool = False) -> Type:
        """Return an integer type. With `storage_only`, the caller requires what declares it."""
        if bits == 64 and not self.is_opencl and not self.needs.allows("Int64"):
            return self._split_integer(1)
        if bits != 32 and not storage_only:
            self.needs.require(f"Int{bits}")
        return self.declare_type("TypeInt", bits, 0, family="int", bits=bits)

    def _split_integer(self, lanes: int) -> Type:
        key = (SplitType, lanes)
        if key not in self._types:
            if lanes == 1:
                type_ = SplitType(cast("Builder", self), self.vector(self.u32, 2).id, "int", 64)
            else:
                scalar = self._split_integer(1)
                type_ = SplitType(scalar.builder, self.new_id(), "int", 64)
                type_.element, type_.lanes = scalar, lanes
                length = self.u32.constant(lanes)
                self.declarations += instruction("TypeArray", type_.id, scalar.id, length.id)
            self._types[key] = type_
        return self._types[key]

    def floating(self, bits: int) -> Type:
        if bits != 32:
            self.needs.require(f"Float{bits}")
        return self.declare_type("TypeFloat", bits, family="float", bits=bits)

    def vector(self, scalar: Type, lanes: int) -> Type:
        if scalar.is_split:
            return self._split_integer(lanes)
        type_ = self.declare_type(
            "TypeVector", scalar.id, lanes, family=scalar.family, bits=scalar.bits
        )
        type_.element, type_.lanes = scalar, lanes
        return type_

    def pointer(self, storage: str, pointee: Type) -> Type:
        key = (storage, pointee)
        type_ = self._types.get(key)
        if type_ is None:
            number = self.needs.enum("StorageClass", storage)
            type_ = self._types[key] = self._new_type("TypePointer", (number, pointee.id))
            type_.element, type_.storage = pointee, storage
        return type_

    def array(self, element: Type, length: Value | int) -> Type:
        length = self.u32.coerce(length)
        key = ("TypeArray", element, length.id)
        type_ = self._types.get(key)
        if type_ is None:
            type_ = self._types[key] = self._new_type("TypeArray", (element.id, length.id))
            type_.element = element
        return type_

    def runtime_array(self, element: Type) -> Type:
        """Return an array of scalars or vectors as a buffer lays it out."""
        is_new = ("TypeRuntimeArray", element.id) not in self._types
        type_ = self.declare_type("TypeRuntimeArray", element.id)
        if is_new:
            self.decorate(type_.id, "ArrayStride", element.lanes * element.bits // 8)
        return type_

    def struct(self, members: Sequence[Type]) -> Type:
        return self.declare_type("TypeStruct", *[member.id for member in members])

    def block(self, decoration: str, members: Sequence[tuple[Type, int]]) -> Type:
        """Return a struct that the host lays out, with each member at its byte offset."""
        key = (decoration, *members)
        type_ = self._types.get(key)
        if type_ is None:
            ids = [member.id for member, _ in members]
            type_ = self._types[key] = self._new_type("TypeStruct", ids)
            self.decorate(type_.id, decoration)
            for position, (_, offset) in enumerate(members):
                self.decorate_member(type_.id, position, "Offset", offset)
        return type_

    def declare(self, name: str, type_: Type, *operands: int) -> Value:
        """Add a new module-scope instruction that has a result."""
        value = Value(self.new_id(), type_)
        self.declarations += instruction(name, type_.id, value.id, *operands)
        return value

    def declare_constant(self, type_: Type, pattern: int) -> Value:
        """Declare what `Type.from_bits` has not met before."""
        if type_.lanes > 1:
            return self.constant_composite(type_, [type_.element.from_bits(pattern)] * type_.lanes)
        if type_.is_split:
            words = [self.u32.constant(pattern), self.u32.constant(pattern >> 32)]
            pair = self.constant_composite(self.vector(self.u32, 2), words)
            return Value(pair.id, type_, pattern)
        result = self.new_id()
        if type_.family == "bool":
            name = "ConstantTrue" if pattern else "ConstantFalse"
            self.declarations += instruction(name, type_.id, result)
        elif type_.bits == 64:
            low, high = pattern & 0xFFFF_FFFF, pattern >> 32
            self.declarations += (5 << 16 | OPCODES["Constant"], type_.id, result, low, high)
        else:
            self.declarations += (4 << 16 | OPCODES["Constant"], type_.id, result, pattern)
        return Value(result, type_, pattern)

    def constant_composite(self, type_: Type, parts: Sequence[Value]) -> Value:
        key = (type_.id, *[part.id for part in parts])
        if key not in self._constants:
            declared = self.declare("ConstantComposite", type_, *key[1:])
            self._constants[key] = Value(declared.id, type_, parts=tuple(parts))
        return self._constants[key]

    def null(self, type_: Type) -> Value:
        """Return the zero of any type."""
        if type_.family != "other":
            return type_.from_bits(0)
        if (type_.id,) not in self._constants:
            self._constants[type_.id,] = self.declare("ConstantNull", type_)
        return self._constants[type_.id,]

    def constant_ids(self, type_: Type, patterns: Sequence[int]) -> list[int]:
        """Return the ids of many constants of at most 32 bits, without an object for each."""
        fresh = dict.fromkeys(patterns)
        ids = dict(zip(fresh, range(self.bound, self.bound + len(fresh)), strict=True))
        self.bound += len(fresh)
        words = [4 << 16 | OPCODES["Constant"], type_.id, 0, 0] * len(fresh)
        words[2::4], words[3::4] = ids.values(), ids.keys()
        self.declarations += words
        return list(map(ids.__getitem__, patterns))

    def specialization(self, spec_id: int, default: int) -> Value:
        if spec_id not in self._specializations:
            self._specializations[spec_id] = self.declare("SpecConstant", self.u32, default)
            self.decorate(self._specializations[spec_id].id, "SpecId", spec_id)
        return self._specializations[spec_id]

    def global_variable(
        self, storage: str, pointee: Type, name: str, initial: Value | None = None
    ) -> Value:
        initializer = () if initial is None else (initial.id,)
        pointer = self.pointer(storage, pointee)
        variable = self.declare("Variable", pointer, ENUMS["StorageClass"][storage], *initializer)
        self.name(variable.id, name)
        return variable

    def builtin(self, name: str, type_: Type) -> Value:
        if name not in self._builtins:
            variable = self._builtins[name] = self.global_variable("Input", type_, name)
            self.decorate(variable.id, "BuiltIn", self.needs.enum("BuiltIn", name))
        return self._builtins[name]
