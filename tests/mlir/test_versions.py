"""The generic form holds an atomic's kind as a number, and MLIR 22 renumbered the kinds."""

import pytest

import gpuspv
from tests.mlir.reading import generic, kernel, ops_named, refusal


def atomic(number, name="r"):
    operands = "(%i, %d, %n)"
    types = "(i32, memref<?xi32>, index) -> i32"
    return f'%{name} = "memref.atomic_rmw"{operands} <{{kind = {number} : i64}}> : {types}\n'


def kinds(text):
    return [op.words("kind")[0] for op in ops_named(text, "memref.atomic_rmw")]


def test_an_ambiguous_number_is_refused_with_both_meanings():
    diagnostic = refusal(kernel(atomic(11)))
    assert diagnostic.place.line == 2
    assert "ori up to MLIR 21 and minu from MLIR 22" in diagnostic.message
    assert "// mlir-version: 22" in diagnostic.notes[0]


@pytest.mark.parametrize(("version", "kind"), [(19, "ori"), (21, "ori"), (22, "minu")])
def test_the_file_or_the_user_can_name_the_version(version, kind):
    assert kinds(f"// mlir-version: {version}\n{kernel(atomic(11))}") == [kind]
    custom = kernel(f"%r = memref.atomic_rmw {kind} %i, %d[%n] : (i32, memref<?xi32>) -> i32")
    assert gpuspv.compile(kernel(atomic(11)), mlir_version=version) == gpuspv.compile(custom)


@pytest.mark.parametrize(
    ("numbers", "expected"),
    [([1], ["addi"]), ([11, 12], ["ori", "andi"]), ([11, 14], ["minu", "ori"])],
)
def test_a_number_that_suits_its_type_in_only_one_version_settles_the_file(numbers, expected):
    assert kinds(kernel("".join(atomic(n, f"r{n}") for n in numbers))) == expected


def test_the_reductions_of_a_parallel_loop_have_the_same_numbers():
    loop = 'affine.parallel (%j) = (0) to (4) reduce ("minu") -> i32 { affine.yield %i : i32 }'
    [printed] = generic(kernel(f"%r = {loop}"))
    [old] = ops_named(printed.replace("version: 22", "version: 21"), "affine.parallel")
    [ori] = ops_named(kernel(f"%r = {loop}".replace("minu", "ori")), "affine.parallel")
    assert old.get("reductions") == ori.get("reductions")
    assert "does not say which version" in refusal(printed.partition("\n")[2]).message
