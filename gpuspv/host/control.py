"""Structured control flow and branches between blocks."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from xdsl.ir import Block, Region, SSAValue

from gpuspv.host import scalars
from gpuspv.host.code import CALL, CONTEXT, INT64, Tree, number
from gpuspv.host.function import Function, rule
from gpuspv.mlir.analysis.lookup import constant_value
from gpuspv.mlir.dialects.cf import successor_arguments
from gpuspv.mlir.ir.constants import element_bits
from gpuspv.mlir.ir.op import Op, ops_of

Jump = Callable[[Block, Sequence[SSAValue]], None]


def run_region(function: Function, region: Region, leave: Callable[[Op], None]) -> None:
    """Translate blocks that branch to each other. `leave` takes the terminators that do not."""
    blocks = _reachable(region)
    labels = {block: function.name("block") for block in blocks[1:]}
    for block in labels:
        function.reserve(block.args)

    def jump(target: Block, arguments: Sequence[SSAValue]) -> None:
        function.move(target.args, arguments)
        function.emit("goto", labels[target])

    for block in blocks:
        if block in labels:
            function.emit("label", labels[block])
        terminator = function.run(block)
        if terminator.successors:
            _jump(function, terminator, jump)
        elif terminator.name == "ub.unreachable":
            function.emit("fail", CONTEXT, {"text": "ub.unreachable was reached"})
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


def _jump(function: Function, op: Op, jump: Jump) -> None:
    targets = list(zip(op.successors, successor_arguments(op), strict=True))
    if op.name == "cf.cond_br":
        with function.block("if", function[op.inputs[0]]):
            jump(*targets.pop(0))
    default, *cases = targets
    values = element_bits(op.properties["case_values"]) if cases else ()
    for position, case in enumerate(cases):
        flag = op.inputs[0]
        value = scalars.literal(values[position % len(values)], function.shape(flag).scalar)
        with function.block("if_equal", function[flag], value):
            jump(*case)
    jump(*default)


@rule("cf.assert")
def _assert(function: Function, op: Op) -> None:
    function.require(function[op.inputs[0]], f"assertion failed: {op.string('msg')}")


def stack_top(function: Function) -> str:
    return function.declare("let_stack_top", CALL, hint="top")


@contextmanager
def allocation_scope(function: Function, block: Block) -> Iterator[None]:
    """Free the block's allocas when it ends, unless it may pass one on."""
    *ops, terminator = ops_of(block)
    allocates = any(
        op.name == "memref.alloca" or (op.regions and _allocates_in_branches(op)) for op in ops
    )
    escapes = allocates and any(function.shape(value).is_memref for value in terminator.inputs)
    top = stack_top(function) if allocates and not escapes else None
    yield
    if top:
        function.emit("do", ["unwind", CALL, top])


def _allocates_in_branches(op: Op) -> bool:
    is_branch = op.name in ("scf.if", "affine.if", "scf.index_switch", "scf.execute_region")
    return is_branch and any(inner.name == "memref.alloca" for inner in op.nested())


def run_yielding(function: Function, block: Block, targets: Sequence[SSAValue]) -> None:
    function.move(targets, function.run(block).inputs)


def branch(function: Function, op: Op, condition: Tree) -> None:
    """Translate an op with a `then` region and an optional `else` region."""
    then, otherwise = op.regions
    function.reserve(op.results)
    with function.block("if", condition):
        run_yielding(function, then.block, op.results)
        if otherwise.blocks:
            function.otherwise()
            run_yielding(function, otherwise.block, op.results)


@rule("scf.if")
def _if(function: Function, op: Op) -> None:
    branch(function, op, function[op.inputs[0]])


@rule("scf.index_switch")
def _index_switch(function: Function, op: Op) -> None:
    default, *regions = op.regions
    function.reserve(op.results)
    labels: list[tuple[str, *tuple[Tree, ...]]]
    labels = [*(("case", number(case)) for case in op.integers("cases")), ("default",)]
    with function.block("switch", function[op.inputs[0]]):
        for label, region in zip(labels, [*regions, default], strict=True):
            with function.block(*label):
                run_yielding(function, region.block, op.results)
                function.emit("break")


@rule("scf.execute_region")
def _execute_region(function: Function, op: Op) -> None:
    function.reserve(op.results)
    end = function.name("end")
    exits = []

    def leave(terminator: Op) -> None:
        function.move(op.results, terminator.inputs)
        if len(op.regions[0].blocks) > 1:
            function.emit("goto", end)
            exits.append(terminator)

    with function.block("begin"):
        run_region(function, op.regions[0], leave)
    if exits:
        function.emit("label", end)


@rule("memref.alloca_scope")
def _alloca_scope(function: Function, op: Op) -> None:
    function.reserve(op.results)
    with function.block("begin"), allocation_scope(function, op.regions[0].block):
        run_yielding(function, op.regions[0].block, op.results)


@rule("async.execute")
def _task(function: Function, op: Op) -> None:
    """Running a task at once satisfies whatever waits for it."""
    body = op.regions[0].block
    function.bind_all(body.args, function.parts(*op.group("values")))
    function.bind_all(op.results, function.parts(*function.run(body).inputs))


@rule("async.await")
def _await(function: Function, op: Op) -> None:
    function.bind_all(op.results, function.parts(*op.inputs))


@contextmanager
def counting(
    function: Function, index: SSAValue, first: Tree, end: Tree, step: Tree
) -> Iterator[None]:
    """Open a loop over signed bounds, and give `index` its value."""
    counter = function.name("i")
    with function.block("for", INT64, counter, first, end, _advance(function, counter, step, end)):
        _bind_counter(function, index, counter)
        yield


def _advance(function: Function, counter: str, step: Tree, end: Tree) -> Tree:
    return ["increment", counter] if step == 1 else ["set", counter, ["next", counter, step, end]]


def _bind_counter(function: Function, index: SSAValue, counter: Tree) -> None:
    scalar = function.shape(index).scalar
    if scalars.width(scalar) == 64:
        function.bind(index, [counter])
    else:
        function.define(index, scalars.wrapped(counter, scalar))


def _step(function: Function, value: SSAValue, reading: Callable[[Tree, str], Tree]) -> Tree:
    """A step that is not positive would never end the loop."""
    constant = constant_value(value)
    if constant is not None and constant > 0 and function.shape(value).scalar != "i1":
        return constant
    step = reading(function[value], function.shape(value).scalar)
    _require_progress(function, step)
    return step


def _require_progress(function: Function, step: Tree) -> None:
    function.require(["positive", step], "the step of a loop is not positive")


def iterate(function: Function, op: Op) -> None:
    """Translate a loop's body. The op's results are the variables that it carries."""
    body = op.regions[0].block
    function.bind_all(body.args[1:], function.parts(*op.results))
    with allocation_scope(function, body):
        run_yielding(function, body, op.results)


@rule("scf.for")
def _for(function: Function, op: Op) -> None:
    lower, upper, step, *initial = op.inputs
    index, scalar = op.regions[0].block.args[0], function.shape(lower).scalar
    function.define_all(op.results, initial)
    if op.get("unsignedCmp") is None:
        first, end = (scalars.signed(function[bound], scalar) for bound in (lower, upper))
        with counting(function, index, first, end, _step(function, step, scalars.signed)):
            iterate(function, op)
        return
    first, end = (scalars.unsigned(function[bound], scalar) for bound in (lower, upper))
    counter = function.name("count")
    advance = _advance(function, counter, _step(function, step, scalars.unsigned), end)
    with function.block("for", ["uint64"], counter, first, end, advance):
        _bind_counter(function, index, ["cast", INT64, counter])
        iterate(function, op)


@rule("scf.while")
def _while(function: Function, op: Op) -> None:
    before, after = (region.block for region in op.regions)
    function.define_all(before.args, op.inputs)
    function.reserve(op.results)
    with function.block("forever"):
        condition, *forwarded = function.run(before).inputs
        function.move(op.results, forwarded)
        function.emit("break_unless", function[condition])
        function.bind_all(after.args, function.parts(*op.results))
        with allocation_scope(function, after):
            run_yielding(function, after, before.args)


@contextmanager
def loop_nest(
    function: Function, op: Op, firsts: Sequence[Tree], ends: Sequence[Tree], steps: Sequence[Tree]
) -> Iterator[Op]:
    """Run a parallel op's iterations one after another, and yield its body's terminator."""
    body = op.regions[0].block
    with ExitStack() as loops:
        for bounds in zip(body.args, firsts, ends, steps, strict=True):
            loops.enter_context(counting(function, *bounds))
        with allocation_scope(function, body):
            yield function.run(body)


@rule("scf.parallel")
def _parallel(function: Function, op: Op) -> None:
    lowers, uppers, steps, initial = op.segments()
    function.define_all(op.results, initial)
    strides = [_step(function, step, scalars.signed) for step in steps]
    firsts, ends = function.parts(*lowers), function.parts(*uppers)
    with loop_nest(function, op, firsts, ends, strides) as reduce:
        for total, value, region in zip(op.results, reduce.inputs, reduce.regions, strict=True):
            function.bind_all(region.block.args, function.parts(total, value))
            run_yielding(function, region.block, [total])


@rule("scf.forall")
def _forall(function: Function, op: Op) -> None:
    names = ("staticLowerBound", "staticUpperBound", "staticStep")
    firsts, ends, steps = map(function.mixed, [op] * 3, names, op.segments())
    for step in steps:
        if not isinstance(step, int) or step <= 0:
            _require_progress(function, step)
    with loop_nest(function, op, firsts, ends, steps):
        pass
