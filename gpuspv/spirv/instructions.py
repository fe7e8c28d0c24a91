"""Single instructions, which go at the end of the function being defined."""

from __future__ import annotations

from collections.abc import Sequence
from operator import attrgetter

from gpuspv.spirv.declarations import Declarations
from gpuspv.spirv.grammar import ENUMS, GLSL, OPCODES, OPENCL
from gpuspv.spirv.requirements import Requirements
from gpuspv.spirv.values import Type, Value
from gpuspv.spirv.writer import instruction

_id_of = attrgetter("id")
_new = object.__new__

_DECORATE = 3 << 16 | OPCODES["Decorate"]
_NO_CONTRACTION = ENUMS["Decoration"]["NoContraction"]


class Instructions(Declarations):
    """The part of `Builder` that writes straight-line code."""

    def __init__(self, needs: Requirements, is_opencl: bool, keeps_names: bool) -> None:
        super().__init__(needs, is_opencl, keeps_names)
        self.code: list[int] = []
        self._variables: list[int] = []
        self._opcodes: dict[str, int] = {}

    def emit(self, name: str, type_: Type, *operands: int) -> Value:
        """Emit an instruction that has a result. Its operands are ids and literal words."""
        try:
            opcode = self._opcodes[name]
        except KeyError:
            opcode = self._opcodes[name] = self.needs.opcode(name)
        result = self.bound
        self.bound = result + 1
        code = self.code
        code += ((len(operands) + 3) << 16 | opcode, type_.id, result)
        code += operands
        value = _new(Value)  # Calling the class takes three times as long.
        value.id, value.type, value.known, value.parts = result, type_, None, ()
        return value

    def emit_exact(self, name: str, left: Value, right: Value) -> Value:
        """Emit float arithmetic that the driver may neither fuse nor reassociate."""
        return self.exact(self.emit(name, left.type, left.id, right.id))

    def exact(self, result: Value) -> Value:
        """Keep the driver from merging a float instruction with its neighbours."""
        if not self.is_opencl:  # There, an execution mode says so for the whole kernel.
            self.annotations += (_DECORATE, result.id, _NO_CONTRACTION)
        return result

    def logical_not(self, condition: Value) -> Value:
        return condition.apply("LogicalNot")

    def statement(self, name: str, *operands: int) -> None:
        """Emit an instruction that has no result."""
        self.needs.opcode(name)
        self.code += instruction(name, *operands)

    def extended(self, glsl: str | None, opencl: str | None, type_: Type, *operands: int) -> Value:
        """Call a function of the API's extended instruction set, given its name in each."""
        name = opencl if self.is_opencl else glsl
        assert name is not None
        library, numbers = ("OpenCL.std", OPENCL) if self.is_opencl else ("GLSL.std.450", GLSL)
        return self.emit("ExtInst", type_, self.instruction_set(library), numbers[name], *operands)

    def scope(self, name: str) -> int:
        """Return the id of the constant that names an execution or memory scope."""
        return self.u32.from_bits(ENUMS["Scope"][name]).id

    def semantics(self, *names: str) -> int:
        """Return the id of the constant that holds these memory semantics."""
        return self.u32.from_bits(sum(ENUMS["MemorySemantics"][name] for name in names)).id

    @property
    def barrier_order(self) -> str:
        """The memory order of a barrier. OpenCL 1.2 takes no other, and Vulkan has no stronger."""
        return "SequentiallyConsistent" if self.is_opencl else "AcquireRelease"

    def barrier(self, semantics: int) -> None:
        workgroup = self.scope("Workgroup")
        self.statement("ControlBarrier", workgroup, workgroup, semantics)

    def join(self, lanes: Sequence[Value]) -> Value:
        """Make a vector of two to four scalars. One scalar stays a scalar."""
        if len(lanes) == 1:
            return lanes[0]
        type_ = self.vector(lanes[0].type, len(lanes))
        if all(lane.known is not None for lane in lanes):
            return self.constant_composite(type_, lanes)
        joined = self.emit("CompositeConstruct", type_, *[lane.id for lane in lanes])
        return Value(joined.id, type_, parts=tuple(lanes))

    def members(self, struct: Value, types: Sequence[Type]) -> list[Value]:
        return [self.emit("CompositeExtract", t, struct.id, i) for i, t in enumerate(types)]

    def variable(self, pointee: Type, initial: Value | None = None) -> Value:
        """Declare a variable of the function being defined."""
        variable = Value(self.new_id(), self.pointer("Function", pointee))
        storage = ENUMS["StorageClass"]["Function"]
        initializer = () if initial is None else (initial.id,)
        self._variables += instruction(
            "Variable", variable.type.id, variable.id, storage, *initializer
        )
        return variable

    def spill(self, value: Value) -> Value:
        """Store a value in a new variable, and return the variable."""
        variable = self.variable(value.type)
        self.store(variable, value)
        return variable

    def element_pointer(self, base: Value, element: Type, *indices: Value) -> Value:
        pointer = self.pointer(base.type.storage, element)
        return self.emit("AccessChain", pointer, base.id, *map(_id_of, indices))

    def load(self, pointer: Value) -> Value:
        return self.emit("Load", pointer.type.element, pointer.id)

    def store(self, pointer: Value, value: Value) -> None:
        self.code += (3 << 16 | OPCODES["Store"], pointer.id, value.id)

    def make_coherent(self, variable: Value) -> None:
        """Let barriers make writes to a buffer visible to other invocations."""
        self.decorate(variable.id, "Coherent")
