"""The state of one function's translation, and the table of rules that it runs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from xdsl.ir import Block, SSAValue

from gpuspv.diagnostics import CompileError
from gpuspv.host.definitions import Definitions
from gpuspv.host.expressions import MEMREF, ZEROS, number
from gpuspv.host.host_types import HostType, UntranslatableError, host_type
from gpuspv.host.statements import StatementList
from gpuspv.host.tree import Expression
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.op import Op, UnknownOp, ops_of

Rule = Callable[["HostFunction", Op], None]

RULES: dict[str, Rule] = {}

MAX_DEPTH = 120
"""C compilers must take 127 levels of blocks."""


def rule(*names: str) -> Callable[[Rule], Rule]:
    def register(translate: Rule) -> Rule:
        RULES.update(dict.fromkeys(names, translate))
        return translate

    return register


def hint_for(value: SSAValue) -> str:
    """Name a variable after the op that makes it, so that renaming in the source changes no C."""
    op = value.owner
    return op.name.rpartition(".")[2] if isinstance(op, Op) else "arg"


class HostFunction(StatementList):
    """Maps each SSA value to the C variables that hold it: one for each lane of a vector."""

    def __init__(self, definitions: Definitions) -> None:
        super().__init__()
        self.definitions = definitions
        self._parts: dict[SSAValue, Sequence[Expression]] = {}
        self._types: dict[int, HostType] = {}

    def type_of(self, value: SSAValue) -> HostType:
        key = id(value.type)  # Types are interned, and slow to hash.
        if key not in self._types:
            self._types[key] = host_type(value.type)
        return self._types[key]

    def parts(self, *values: SSAValue) -> list[Expression]:
        return [part for value in values for part in self._parts[value]]

    def __getitem__(self, value: SSAValue) -> Expression:
        """Return the one variable of a scalar or a memref."""
        return self._parts[value][0]

    def mixed(self, op: Op, name: str, dynamic: Iterable[SSAValue]) -> list[Expression]:
        """Merge a property such as `static_sizes` with the operands that fill its gaps."""
        operands = iter(dynamic)
        return [
            self[next(operands)] if entry == types.DYNAMIC else number(entry)
            for entry in op.integers(name)
        ]

    def bind(self, value: SSAValue, parts: Sequence[Expression]) -> None:
        """Let a value share variables that exist."""
        self._parts[value] = parts

    def bind_all(self, values: Iterable[SSAValue], parts: Iterable[Expression]) -> None:
        rest = iter(parts)
        for value in values:
            self.bind(value, [next(rest) for _ in self.type_of(value).parts])

    def define(self, value: SSAValue, *parts: Expression, optional: bool = False) -> None:
        """Give a value new variables, with these contents."""
        typed = zip(self.type_of(value).parts, parts, strict=True)
        self.bind(value, [self.let(type, part, hint_for(value), optional) for type, part in typed])

    def define_all(self, values: Iterable[SSAValue], sources: Iterable[SSAValue]) -> None:
        for value, source in zip(values, sources, strict=True):
            self.define(value, *self.parts(source))

    def reserve(self, values: Iterable[SSAValue]) -> None:
        """Give values variables that are assigned later."""
        for value in values:
            kinds = self.type_of(value).parts
            self.define(value, *[ZEROS if kind == MEMREF else 0 for kind in kinds])

    def move(self, targets: Sequence[SSAValue], sources: Sequence[SSAValue]) -> None:
        """Assign all at once: a source may be a target too, as when a loop swaps two buffers."""
        kinds = [kind for target in targets for kind in self.type_of(target).parts]
        moves = [
            (kind, target, source)
            for kind, target, source in zip(
                kinds, self.parts(*targets), self.parts(*sources), strict=True
            )
            if target != source
        ]
        changed = {str(target) for _, target, _ in moves}
        saved = [
            (target, self.let(kind, source, "old") if str(source) in changed else source)
            for kind, target, source in moves
        ]
        for target, source in saved:
            self.assign(target, source)

    def run(self, block: Block) -> Op:
        """Translate a block's ops, and return the terminator for the caller to deal with."""
        *ops, terminator = ops_of(block)
        for op in ops:
            try:
                if op.name not in RULES:
                    raise _refusal(op)
                if op.regions and self.depth >= MAX_DEPTH:
                    raise UntranslatableError(f"host code can nest at most {MAX_DEPTH} levels deep")
                RULES[op.name](self, op)
            except UntranslatableError as error:
                raise op.error(*error.args) from None
        if isinstance(terminator, UnknownOp):
            raise terminator.problem
        return terminator


def _refusal(op: Op) -> CompileError:
    if isinstance(op, UnknownOp):
        return op.problem
    return op.error(
        f"'{op.written_name}' is not supported in host code",
        "move it into a kernel, or declare a function without a body and write that in C",
    )
