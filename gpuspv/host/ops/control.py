"""Structured control flow and branches between blocks."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from xdsl.ir import Block, Region, SSAValue

from gpuspv.host import scalars
from gpuspv.host.expressions import CONTEXT, INT64, number, runtime
from gpuspv.host.function import HostFunction, rule
from gpuspv.host.tree import (
    Binary,
    Branch,
    Cast,
    Expression,
    Fail,
    For,
    IfEqual,
    Keyword,
    Named,
    Simple,
    Statement,
    Text,
    Unary,
)
from gpuspv.mlir.analysis.lookup import constant_value
from gpuspv.mlir.dialects.cf import successor_arguments
from gpuspv.mlir.ir.constants import element_bits
from gpuspv.mlir.ir.op import Op, ops_of

Jump = Callable[[Block, Sequence[SSAValue]], None]


def run_region(function: HostFunction, region: Region, leave: Callable[[Op], None]) -> None:
    """Translate blocks that branch to each other. `leave` takes the terminators that do not."""
    blocks = _reachable(region)
    labels = {block: function.name("block") for block in blocks[1:]}
    for block in labels:
        function.reserve(block.args)

    def jump(target: Block, arguments: Sequence[SSAValue]) -> None:
        function.move(target.args, arguments)
        function.emit(Simple(labels[target], "goto"))

    for block in blocks:
        if block in labels:
            function.emit(Simple(labels[block], "label"))
        terminator = function.run(block)
        if terminator.successors:
            _jump(function, terminator, jump)
        elif terminator.name == "ub.unreachable":
            function.emit(Fail(CONTEXT, Text("ub.unreachable was reached")))
        else:
            leave(terminator)


def _reachable(region: Region) -> list[Block]:
    """Breadth first, so that C declares each variable above the blocks that use it."""
    blocks = [region.blocks[0]]
    seen = set(blocks)
    for block in blocks:
        for successor in block.last_op.successors if block.last_op else ():
            if successor not in seen:
                seen.add(successor)
                blocks.append(successor)
    return blocks


def _jump(function: HostFunction, op: Op, jump: Jump) -> None:
    targets = list(zip(op.successors, successor_arguments(op), strict=True))
    if op.name == "cf.cond_br":
        with function.block(Branch(function[op.inputs[0]])):
            jump(*targets.pop(0))
    default, *cases = targets
    values = element_bits(op.properties["case_values"]) if cases else ()
    for position, case in enumerate(cases):
        flag = op.inputs[0]
        value = scalars.literal(values[position % len(values)], function.type_of(flag).scalar)
        with function.block(IfEqual(function[flag], value)):
            jump(*case)
    jump(*default)


@rule("cf.assert")
def _assert(function: HostFunction, op: Op) -> None:
    function.require(function[op.inputs[0]], f"assertion failed: {op.string('msg')}")


@contextmanager
def allocation_scope(function: HostFunction, block: Block) -> Iterator[None]:
    """Free the block's allocas when it ends, unless it may pass one on."""
    *ops, terminator = ops_of(block)
    allocates = any(
        op.name == "memref.alloca" or (op.regions and _allocates_in_branches(op)) for op in ops
    )
    escapes = allocates and any(function.type_of(value).is_memref for value in terminator.inputs)
    top = function.mark_stack() if allocates and not escapes else None
    yield
    if top:
        function.unwind(top)


def _allocates_in_branches(op: Op) -> bool:
    is_branch = op.name in ("scf.if", "scf.index_switch", "scf.execute_region")
    return is_branch and any(inner.name == "memref.alloca" for inner in op.nested())


def run_yielding(function: HostFunction, block: Block, targets: Sequence[SSAValue]) -> None:
    function.move(targets, function.run(block).inputs)


@rule("scf.if")
def _if(function: HostFunction, op: Op) -> None:
    then, otherwise = op.regions
    function.reserve(op.results)
    with function.block(Branch(function[op.inputs[0]])):
        run_yielding(function, then.block, op.results)
        if otherwise.blocks:
            function.otherwise()
            run_yielding(function, otherwise.block, op.results)


@rule("scf.index_switch")
def _index_switch(function: HostFunction, op: Op) -> None:
    default, *regions = op.regions
    function.reserve(op.results)
    labels: list[Statement] = [Branch(number(case), "case") for case in op.integers("cases")]
    labels.append(Keyword("default"))
    with function.block(Branch(function[op.inputs[0]], "switch")):
        for label, region in zip(labels, [*regions, default], strict=True):
            with function.block(label):
                run_yielding(function, region.block, op.results)
                function.emit(Keyword("break"))


@rule("scf.execute_region")
def _execute_region(function: HostFunction, op: Op) -> None:
    function.reserve(op.results)
    end = function.name("end")
    exits = []

    def leave(terminator: Op) -> None:
        function.move(op.results, terminator.inputs)
        if len(op.regions[0].blocks) > 1:
            function.emit(Simple(end, "goto"))
            exits.append(terminator)

    with function.block(Keyword("begin")):
        run_region(function, op.regions[0], leave)
    if exits:
        function.emit(Simple(end, "label"))


@rule("memref.alloca_scope")
def _alloca_scope(function: HostFunction, op: Op) -> None:
    function.reserve(op.results)
    with function.block(Keyword("begin")), allocation_scope(function, op.regions[0].block):
        run_yielding(function, op.regions[0].block, op.results)


@rule("async.execute")
def _task(function: HostFunction, op: Op) -> None:
    """Running a task at once satisfies whatever waits for it."""
    body = op.regions[0].block
    function.bind_all(body.args, function.parts(*op.group("values")))
    function.bind_all(op.results, function.parts(*function.run(body).inputs))


@rule("async.await")
def _await(function: HostFunction, op: Op) -> None:
    function.bind_all(op.results, function.parts(*op.inputs))


def _step(
    function: HostFunction, value: SSAValue, reading: Callable[[Expression, str], Expression]
) -> Expression:
    """A step that is not positive would never end the loop."""
    constant = constant_value(value)
    if constant is not None and constant > 0 and function.type_of(value).scalar != "i1":
        return constant
    step = reading(function[value], function.type_of(value).scalar)
    function.require(Unary(step, "positive"), "the step of a loop is not positive")
    return step


@rule("scf.for")
def _for(function: HostFunction, op: Op) -> None:
    """It counts in 64 bits. Its results are the variables that it carries."""
    lower, upper, step, *initial = op.inputs
    body, scalar = op.body.block, function.type_of(lower).scalar
    is_signed = op.get("unsignedCmp") is None
    reading = scalars.signed if is_signed else scalars.unsigned
    function.define_all(op.results, initial)
    first, end = (reading(function[bound], scalar) for bound in (lower, upper))
    stride, counter = _step(function, step, reading), function.name("i")
    advance: Expression = Unary(counter, "increment")
    if stride != 1:
        advance = Binary(counter, runtime("next", counter, stride, end), "set")
    with function.block(For(INT64 if is_signed else Named("uint64"), counter, first, end, advance)):
        if is_signed and scalars.width(scalar) == 64:
            function.bind(body.args[0], [counter])
        else:
            function.define(body.args[0], scalars.wrapped(Cast(INT64, counter), scalar))
        function.bind_all(body.args[1:], function.parts(*op.results))
        with allocation_scope(function, body):
            run_yielding(function, body, op.results)


@rule("scf.while")
def _while(function: HostFunction, op: Op) -> None:
    before, after = (region.block for region in op.regions)
    function.define_all(before.args, op.inputs)
    function.reserve(op.results)
    with function.block(Keyword("forever")):
        condition, *forwarded = function.run(before).inputs
        function.move(op.results, forwarded)
        function.emit(Simple(function[condition], "break_unless"))
        function.bind_all(after.args, function.parts(*op.results))
        with allocation_scope(function, after):
            run_yielding(function, after, before.args)
