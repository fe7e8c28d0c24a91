"""The IR as passes see it: the verifier, the builder, and xDSL's own tools."""

import pytest
from xdsl.context import Context
from xdsl.transforms.canonicalize import CanonicalizePass
from xdsl.transforms.common_subexpression_elimination import CommonSubexpressionElimination
from xdsl.transforms.dead_code_elimination import DeadCodeElimination
from xdsl.transforms.loop_invariant_code_motion import move_loop_invariant_code

from gpuspv.diagnostics import CompileError
from gpuspv.mlir import dialects
from gpuspv.mlir.builder import Builder
from gpuspv.mlir.ir import types
from gpuspv.mlir.syntax.printer import print_parts
from gpuspv.mlir.verifier import verify
from tests.mlir.reading import SAMPLES, generic, kernel, read


def opened(body):
    """Return a module, its kernel's arguments by their names in the text, and the first op."""
    [root] = read(kernel(body))
    block = next(op for op in root.nested() if op.name == "gpu.func").body.block
    return root, dict(zip("ifncvtkad", block.args, strict=True)), block.first_op


@pytest.mark.parametrize("name", SAMPLES)
def test_all_that_is_read_verifies(name):
    [root] = read(SAMPLES[name].read_text())
    verify(root)
    root.verify()


@pytest.mark.parametrize(
    ("name", "operands", "results", "message"),
    [
        ("arith.muli", "f", [types.I1], "cannot have 1 operands and 1 results"),
        ("arith.muli", "ff", [types.FLOATS["f32"]], "needs a signless integer"),
        ("arith.muli", "ii", [types.I1], "but needs \\(i32, i32\\) -> \\(i32\\)"),
        ("arith.cmpi", "ii", [types.I1], "needs 'predicate'"),
        ("arith.extsi", "i", [types.I8], "the result must be wider"),
        ("scf.if", "c", [], "takes 2 regions"),
        ("gpu.return", "", [], "must be the last op"),
    ],
)
def test_a_wrong_op_is_refused_at_the_place_it_stands_for(name, operands, results, message):
    root, arguments, first = opened("gpu.barrier")
    Builder.before(first).insert(dialects.create(name, [arguments[n] for n in operands], results))
    with pytest.raises(CompileError, match=f"test.mlir:2:1: .*{message}"):
        verify(root)


def test_a_value_must_be_defined_before_its_use():
    root, _, first = opened("%x = arith.addi %i, %i : i32\n%y = arith.muli %x, %i : i32")
    first.next_op.move_before(first)
    with pytest.raises(CompileError, match=r"operand 0 of 'arith\.muli' is not defined here"):
        verify(root)


def test_the_builder_makes_what_the_reader_would():
    root, arguments, barrier = opened("gpu.barrier")
    b = Builder.before(barrier)
    n, matrix, f = b.values(arguments[name] for name in "naf")

    def step(row, total):
        return [total + b.value("memref.load", matrix, [row * 1, n])]

    [total] = b.loop(n, n, n, step, f)
    b.if_else(total.lt(f), lambda: b.op("memref.store", total, matrix, [n, n]).results)
    b.replace(barrier)
    verify(root)
    constants = [op for op in root.nested() if op.name == "arith.constant"]
    for op in constants:
        op.replace_by(())
    assert [print_parts([root])] == generic(
        kernel("""
        %total = scf.for %row = %n to %n step %n iter_args(%sum = %f) -> f32 {
          %x = memref.load %a[%row, %n] : memref<8x8xf32>
          %next = arith.addf %sum, %x : f32
          scf.yield %next : f32
        }
        %less = arith.cmpf olt, %total, %f : f32
        scf.if %less { memref.store %total, %a[%n, %n] : memref<8x8xf32> }""")
    )


def test_a_clone_uses_its_own_values_even_above_their_definitions():
    text = kernel("""
        cf.br ^defines
        ^uses:
        memref.store %twice, %a[%n, %n] : memref<8x8xf32>
        cf.br ^end
        ^defines:
        %twice = arith.addf %f, %f : f32
        cf.br ^uses
        ^end:""")
    [root] = read(text)
    clone = root.clone()
    clone.verify()
    assert print_parts([clone]) == print_parts([root])
    assert all(clone.is_ancestor(value.owner) for op in clone.nested() for value in op.inputs)


@pytest.mark.parametrize("last", [DeadCodeElimination, CanonicalizePass])
def test_xdsls_own_passes_work(last):
    root, _, loop = opened("""
        scf.for %j = %n to %n step %n {
          %x = arith.mulf %f, %f : f32
          %y = arith.mulf %f, %f : f32
          %dead = memref.load %a[%j, %j] : memref<8x8xf32>
          %z = arith.addf %x, %y : f32
          memref.store %z, %a[%j, %j] : memref<8x8xf32>
        }""")
    move_loop_invariant_code(loop)
    for each in (CommonSubexpressionElimination, last):
        each().apply(Context(), root)
    verify(root)
    assert [print_parts([root])] == generic(
        kernel("""
        %x = arith.mulf %f, %f : f32
        %z = arith.addf %x, %x : f32
        scf.for %j = %n to %n step %n { memref.store %z, %a[%j, %j] : memref<8x8xf32> }""")
    )
