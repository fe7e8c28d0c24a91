"""The state of lowering one kernel for one target, and the walk over its ops."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast

from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from gpuspv.diagnostics import CompileError
from gpuspv.lowering.core.errors import placed
from gpuspv.lowering.core.kinds import Kind
from gpuspv.lowering.core.rules import RULES, Rule, find_rule
from gpuspv.lowering.core.state import HasStates
from gpuspv.mlir.analysis.device import Kernel
from gpuspv.mlir.analysis.lookup import written_at
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.types import INDEX, element_of, scalar_name
from gpuspv.spirv.requirements import UnsupportedError
from gpuspv.spirv.values import Value

if TYPE_CHECKING:
    from gpuspv.lowering.backends.backend import Backend
    from gpuspv.lowering.memory.descriptor import Memref


ALL_FAST_MATH = frozenset({"reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn"})
_NO_SPECIAL_VALUES = frozenset({"nnan", "ninf", "nsz"})
_BRANCHES = frozenset({"cf.br", "cf.cond_br", "cf.switch", "ub.unreachable"})


def located(error: UnsupportedError, op: Op) -> CompileError:
    return placed(error, op, f"'{op.written_name}'")


class Context(HasStates):
    """What rules work with. It also gathers what the kernel's entry point has to declare.

    A feature keeps what is its own in `state`, here for a kernel and on the backend for a module.
    """

    def __init__(self, backend: Backend, kernel: Kernel) -> None:
        super().__init__()
        self.backend = backend
        self.spirv = backend.spirv
        self.kernel = kernel
        self.index = backend.kind("index")

        self.rules: Mapping[int, Rule] = {}
        """The rules that take the place of some ops' own, by the id of the op."""

        self.op = kernel.op
        self.fast_math: frozenset[str] = frozenset()
        """The flags of the current op, once `read_fast_math` has been called for it."""
        self.values: dict[SSAValue, Any] = {}
        """Each value's lowered form."""
        self.call_stack: tuple[Op, ...] = ()
        self.dynamic_shared_memory: Memref | None = None
        self.predicate: Value | None = None
        """Which invocations the current op is meant for, when all of them are made to run it."""
        self.walk: Callable[[Context, Block], None] = walk_in_order
        """Lowers a block up to its terminator. A predicate comes with a walk of its own."""

        self.variables: dict[int, Value] = {}
        """The module-scope variables that the kernel uses, by id."""
        self.features: set[str] = set()
        self.workgroup_bytes = 0
        self.min_subgroup_size = 1
        self.has_barrier = False
        self.float_widths: set[int] = set()
        self._flags: dict[int, frozenset[str]] = {}
        self.kinds: dict[int, Kind] = {}
        """By the id of a type, since xDSL hashes types slowly."""

    def kind(self, type_: Attribute) -> Kind:
        """Return the kind of a scalar type, or of the scalars in a vector or memref type."""
        kind = self.kinds.get(id(type_))
        if kind is None:
            scalar = element_of(element_of(type_))
            # Only a scalar `index` may be narrower than it is in memory.
            name = "i64" if scalar is INDEX and type_ is not INDEX else scalar_name(scalar)
            kind = self.kinds[id(type_)] = self.backend.kind(name)
            if kind.is_float:
                self.float_widths |= {kind.type.bits, max(kind.type.bits, 32)}
        return kind

    def use(self, variable: Value) -> Value:
        """Note that the kernel refers to a module-scope variable."""
        self.variables[variable.id] = variable
        return variable

    def read_fast_math(self) -> frozenset[str]:
        """Return the liberties that the current op allows."""
        attribute = self.op.properties.get("fastmath")
        flags = self._flags.get(id(attribute))
        if flags is None:
            is_forced = self.backend.options.fast_math
            flags = ALL_FAST_MATH if is_forced else frozenset(self.op.words("fastmath"))
            self._flags[id(attribute)] = flags
        self.fast_math = flags
        return flags

    def allows_everywhere(self, liberties: frozenset[str] = _NO_SPECIAL_VALUES) -> bool:
        """Tell whether the kernel computes with floats, and every such op has these flags."""
        return bool(self._flags) and all(liberties <= flags for flags in self._flags.values())

    def narrowed(self, condition: Value) -> Value:
        """Return whether the current op is meant for this thread, and a condition holds too."""
        return condition if self.predicate is None else condition & self.predicate

    def lowered(self, values: Iterable[SSAValue]) -> list[Any]:
        return [self.values[value] for value in values]

    def lower_block(self, block: Block, arguments: Sequence[Any] = ()) -> list[Any]:
        """Lower a block up to its terminator, and return the terminator's lowered operands."""
        if arguments:
            self.values.update(zip(block.args, arguments, strict=True))
        self.walk(self, block)
        return self.lowered(cast("Op", block.last_op).inputs)

    def lower_ops(self, op: Op, stop: Operation | None) -> None:
        """Lower an op and those that follow it, up to `stop`."""
        values, rules, enclosing = self.values, self.rules, self.op
        find = values.__getitem__
        marks_lines = self.backend.options.source_lines
        try:
            while op is not stop:
                self.op = op
                if marks_lines:
                    self._mark_line(op)
                lower = (rules and rules.get(id(op))) or RULES.get(op.name) or find_rule(op.name)
                inputs = op.inputs
                if len(inputs) == 2:  # Most ops, and a call with `*` is slow.
                    lowered = lower(self, op, values[inputs[0]], values[inputs[1]])
                else:
                    lowered = lower(self, op, *map(find, inputs))
                if type(lowered) is list:
                    values.update(zip(op.results, lowered, strict=True))
                elif op.results:
                    (result,) = op.results
                    values[result] = lowered
                op = op.next_op
        except UnsupportedError as unsupported:
            raise located(unsupported, op) from None
        self.op = enclosing

    def _mark_line(self, op: Op) -> None:
        if op.source is not None:
            file, line, column = written_at(op)
            self.spirv.statement("Line", self.spirv.string(file), line, column)

    def lower_region(
        self, region: Region, arguments: Sequence[Any], results: Sequence[SSAValue]
    ) -> list[Any]:
        """Lower a region that may have several blocks, and return what it yields or returns."""
        entry = region.first_block
        assert entry is not None
        terminator = cast("Op", entry.last_op).name
        if terminator not in _BRANCHES:
            return self.lower_block(entry, arguments)
        # A branch's rule lowers the whole region.
        return cast("list[Any]", find_rule(terminator)(self, region, arguments, results))


def walk_in_order(context: Context, block: Block) -> None:
    context.lower_ops(cast("Op", block.first_op), block.last_op)
