"""Structured control flow and branches between blocks."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from xdsl.ir import Block, Region, SSAValue

from gpuspv.host import scalars
from gpuspv.host.code import CALL, INT64, Tree, number
from gpuspv.host.function import Function, rule
from gpuspv.mlir.constants import element_bits
from gpuspv.mlir.dialects.cf import successor_arguments
from gpuspv.mlir.ir import Op, ops_of
from gpuspv.mlir.lookup import constant_value

Jump = Callable[[Block, Sequence[SSAValue]], None]


def run_region(f: Function, region: Region, leave: Callable[[Op], None]) -> None:
    """Translate blocks that branch to each other. `leave` takes the terminators that do not."""
    blocks = _reachable(region)
    labels = {block: f.name("block") for block in blocks[1:]}
    for block in labels:
        f.reserve(block.args)

    def jump(target: Block, arguments: Sequence[SSAValue]) -> None:
        f.move(target.args, arguments)
        f.emit("goto", labels[target])

    for block in blocks:
        if block in labels:
            f.emit("label", labels[block])
        terminator = f.run(block)
        if terminator.successors:
            _jump(f, terminator, jump)
        elif terminator.name == "ub.unreachable":
            f.emit("fail", ["context", CALL], {"text": "ub.unreachable was reached"})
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


def _jump(f: Function, op: Op, jump: Jump) -> None:
    targets = list(zip(op.successors, successor_arguments(op), strict=True))
    if op.name == "cf.cond_br":
        with f.block("if", f[op.inputs[0]]):
            jump(*targets.pop(0))
    default, *cases = targets
    values = element_bits(op.properties["case_values"]) if cases else ()
    for position, case in enumerate(cases):
        flag = op.inputs[0]
        value = scalars.literal(values[position % len(values)], f.shape(flag).scalar)
        with f.block("if_equal", f[flag], value):
            jump(*case)
    jump(*default)


@rule("cf.assert")
def _assert(f: Function, op: Op) -> None:
    f.require(f[op.inputs[0]], f"assertion failed: {op.string('msg')}")


def stack_top(f: Function) -> str:
    return f.declare("let_stack_top", CALL, hint="top")


@contextmanager
def allocation_scope(f: Function, block: Block) -> Iterator[None]:
    """Free the block's allocas when it ends, unless it may pass one on."""
    *ops, terminator = ops_of(block)
    allocates = any(
        op.name == "memref.alloca" or (op.regions and _allocates_in_branches(op)) for op in ops
    )
    escapes = allocates and any(f.shape(value).is_memref for value in terminator.inputs)
    top = stack_top(f) if allocates and not escapes else None
    yield
    if top:
        f.emit("do", ["unwind", CALL, top])


def _allocates_in_branches(op: Op) -> bool:
    is_branch = op.name in ("scf.if", "affine.if", "scf.index_switch", "scf.execute_region")
    return is_branch and any(inner.name == "memref.alloca" for inner in op.nested())


def run_yielding(f: Function, block: Block, targets: Sequence[SSAValue]) -> None:
    f.move(targets, f.run(block).inputs)


def branch(f: Function, op: Op, condition: Tree) -> None:
    """Translate an op with a `then` region and an optional `else` region."""
    then, otherwise = op.regions
    f.reserve(op.results)
    with f.block("if", condition):
        run_yielding(f, then.block, op.results)
        if otherwise.blocks:
            f.otherwise()
            run_yielding(f, otherwise.block, op.results)


@rule("scf.if")
def _if(f: Function, op: Op) -> None:
    branch(f, op, f[op.inputs[0]])


@rule("scf.index_switch")
def _index_switch(f: Function, op: Op) -> None:
    default, *regions = op.regions
    f.reserve(op.results)
    labels: list[tuple[str, *tuple[Tree, ...]]]
    labels = [*(("case", number(case)) for case in op.integers("cases")), ("default",)]
    with f.block("switch", f[op.inputs[0]]):
        for label, region in zip(labels, [*regions, default], strict=True):
            with f.block(*label):
                run_yielding(f, region.block, op.results)
                f.emit("break")


@rule("scf.execute_region")
def _execute_region(f: Function, op: Op) -> None:
    f.reserve(op.results)
    end = f.name("end")
    exits = []

    def leave(terminator: Op) -> None:
        f.move(op.results, terminator.inputs)
        if len(op.regions[0].blocks) > 1:
            f.emit("goto", end)
            exits.append(terminator)

    with f.block("begin"):
        run_region(f, op.regions[0], leave)
    if exits:
        f.emit("label", end)


@rule("memref.alloca_scope")
def _alloca_scope(f: Function, op: Op) -> None:
    f.reserve(op.results)
    with f.block("begin"), allocation_scope(f, op.regions[0].block):
        run_yielding(f, op.regions[0].block, op.results)


@rule("async.execute")
def _task(f: Function, op: Op) -> None:
    """Running a task at once satisfies whatever waits for it."""
    body = op.regions[0].block
    f.bind_all(body.args, f.parts(*op.group("values")))
    f.bind_all(op.results, f.parts(*f.run(body).inputs))


@rule("async.await")
def _await(f: Function, op: Op) -> None:
    f.bind_all(op.results, f.parts(*op.inputs))


@contextmanager
def counting(f: Function, index: SSAValue, first: Tree, end: Tree, step: Tree) -> Iterator[None]:
    """Open a loop over signed bounds, and give `index` its value."""
    counter = f.name("i")
    with f.block("for", INT64, counter, first, end, _advance(f, counter, step, end)):
        _bind_counter(f, index, counter)
        yield


def _advance(f: Function, counter: str, step: Tree, end: Tree) -> Tree:
    return ["increment", counter] if step == 1 else ["set", counter, ["next", counter, step, end]]


def _bind_counter(f: Function, index: SSAValue, counter: Tree) -> None:
    scalar = f.shape(index).scalar
    if scalars.width(scalar) == 64:
        f.bind(index, [counter])
    else:
        f.define(index, scalars.wrapped(counter, scalar))


def _step(f: Function, value: SSAValue, reading: Callable[[Tree, str], Tree]) -> Tree:
    """A step that is not positive would never end the loop."""
    constant = constant_value(value)
    if constant is not None and constant > 0 and f.shape(value).scalar != "i1":
        return constant
    step = reading(f[value], f.shape(value).scalar)
    f.require(["positive", step], "the step of a loop is not positive")
    return step


def iterate(f: Function, op: Op) -> None:
    """Translate a loop's body. The op's results are the variables that it carries."""
    body = op.regions[0].block
    f.bind_all(body.args[1:], f.parts(*op.results))
    with allocation_scope(f, body):
        run_yielding(f, body, op.results)


@rule("scf.for")
def _for(f: Function, op: Op) -> None:
    lower, upper, step, *initial = op.inputs
    index, scalar = op.regions[0].block.args[0], f.shape(lower).scalar
    f.define_all(op.results, initial)
    if op.get("unsignedCmp") is None:
        first, end = (scalars.signed(f[bound], scalar) for bound in (lower, upper))
        with counting(f, index, first, end, _step(f, step, scalars.signed)):
            iterate(f, op)
        return
    first, end = (scalars.unsigned(f[bound], scalar) for bound in (lower, upper))
    counter = f.name("count")
    advance = _advance(f, counter, _step(f, step, scalars.unsigned), end)
    with f.block("for", ["uint64"], counter, first, end, advance):
        _bind_counter(f, index, ["cast", INT64, counter])
        iterate(f, op)


@rule("scf.while")
def _while(f: Function, op: Op) -> None:
    before, after = (region.block for region in op.regions)
    f.define_all(before.args, op.inputs)
    f.reserve(op.results)
    with f.block("forever"):
        condition, *forwarded = f.run(before).inputs
        f.move(op.results, forwarded)
        f.emit("break_unless", f[condition])
        f.bind_all(after.args, f.parts(*op.results))
        with allocation_scope(f, after):
            run_yielding(f, after, before.args)


@contextmanager
def loop_nest(
    f: Function, op: Op, firsts: Sequence[Tree], ends: Sequence[Tree], steps: Sequence[Tree]
) -> Iterator[Op]:
    """Run a parallel op's iterations one after another, and yield its body's terminator."""
    body = op.regions[0].block
    with ExitStack() as loops:
        for bounds in zip(body.args, firsts, ends, steps, strict=True):
            loops.enter_context(counting(f, *bounds))
        with allocation_scope(f, body):
            yield f.run(body)


@rule("scf.parallel")
def _parallel(f: Function, op: Op) -> None:
    lowers, uppers, steps, initial = op.segments()
    f.define_all(op.results, initial)
    strides = [_step(f, step, scalars.signed) for step in steps]
    with loop_nest(f, op, f.parts(*lowers), f.parts(*uppers), strides) as reduce:
        for total, value, region in zip(op.results, reduce.inputs, reduce.regions, strict=True):
            f.bind_all(region.block.args, f.parts(total, value))
            run_yielding(f, region.block, [total])


@rule("scf.forall")
def _forall(f: Function, op: Op) -> None:
    names = ("staticLowerBound", "staticUpperBound", "staticStep")
    firsts, ends, steps = map(f.mixed, [op] * 3, names, op.segments())
    for step in steps:
        if not isinstance(step, int) or step <= 0:
            f.require(["positive", step], "the step of a loop is not positive")
    with loop_nest(f, op, firsts, ends, steps):
        pass
