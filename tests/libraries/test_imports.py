"""Declarations that take their definitions from the top level of a file."""

import pytest

from gpuspv import compiler
from gpuspv.options import Options
from tests.libraries.sources import (
    build,
    declared,
    function,
    in_place,
    kernel,
    launching,
    module,
    place,
    read,
    refusal,
    results,
)

BOTH = ("vulkan1.0", "opencl1.2")
CALLS_F = module(declared("f"), kernel(calls=["f"]))
TABLE = 'memref.global "private" constant @t : memref<2xi32>'
LOOK_UP = """%t = memref.get_global @t : memref<2xi32>
%i = arith.index_cast %x : i32 to index
%y = memref.load %t[%i] : memref<2xi32>"""


def test_a_function_and_a_table_come_from_an_import():
    text = module(TABLE, "\n", declared("f"), kernel(calls=["f"], needs=LOOK_UP))
    unit = read(text, tables=f"{TABLE} = dense<[1, 20]>", f=function("f", 300))
    assert results(unit, *BOTH) == [301, 301]


def test_the_files_own_definition_comes_before_the_imports():
    own = function("f", 1, visibility="private")
    unit = read(own + CALLS_F, a=function("f", 20), b=function("f", 300))
    assert results(unit, "vulkan1.0") == [1]


def test_each_file_keeps_its_own_helper_of_one_name():
    def library(name, adds):
        return function(name, calls=["helper"]) + function("helper", adds, visibility="private")

    text = module(declared("f", "g"), function("helper", 1), kernel(calls=["f", "helper", "g"]))
    assert results(read(text, a=library("f", 20), b=library("g", 300)), *BOTH) == [321, 321]


def test_an_import_takes_what_it_declares_from_the_others():
    text = module(declared("f", "g"), kernel(calls=["f", "g"]))
    unit = read(text, a=declared("g") + function("f", 1, ["g"]), b=function("g", 20))
    assert results(unit, "vulkan1.0") == [41]
    assert sorted(unit.modules[0].symbols) == ["f", "g", "k"]


def test_a_private_definition_yields_to_a_public_one():
    unit = read(CALLS_F, a=function("f", 1, visibility="private"), b=function("f", 20))
    assert results(unit, "vulkan1.0") == [20]


def test_a_launch_reaches_imports_and_they_get_no_c_function():
    text = declared("f") + launching(in_place(calls=["f"]))
    unit = read(text, a=function("f", 1, ["g"]) + function("g", 20))
    assert results(unit, *BOTH) == [21, 21]
    assert [each["name"] for each in compiler.interface(unit)["functions"]] == ["k"]


def test_host_code_takes_what_an_import_defines_and_leaves_the_rest_to_c():
    text = declared("f", "g", "external") + function("main", calls=["f", "g", "external"])
    a, b = (declared("other") + function(name, calls=["other"]) for name in "fg")
    [root] = read(text, a=a, b=b).roots
    bodies = {op.string("sym_name"): bool(op.body.blocks) for op in root.body.ops}
    assert bodies == {"f": True, "g": True, "main": True, "external": False, "other": False}


def test_an_unreached_declaration_is_harmless():
    unreached = declared("missing", "twice") + "func.func private @f(f64)\n"
    text = module(unreached, function("uncalled", calls=["missing"]), kernel(adds=1))
    unit = read(text, a=function("twice") + function("f"), b=function("twice"))
    assert results(unit, "vulkan1.0") == [1]


@pytest.mark.parametrize("text", [CALLS_F, declared("f") + launching(in_place(calls=["f"]))])
def test_a_missing_definition_shows_the_call_and_the_declaration(text):
    error = refusal(text, a=function("ff"))
    assert error.startswith(place(text, "func.call"))
    assert f"declared at {place(text, 'func.func private')}" in error
    assert "did you mean '@ff'?" in error


def test_a_doubled_definition_shows_both():
    error = refusal(CALLS_F, a=function("f"), b="\n" + function("f"))
    assert error.startswith("b.mlir:2:1: error: @f is defined twice")
    assert "a.mlir:1:1" in error
    assert place(CALLS_F, "func.func private") in error


@pytest.mark.parametrize(
    ("text", "definition", "found"),
    [
        (CALLS_F, function("f").replace("i32", "i64"), "a function (i64) -> (i64)"),
        (CALLS_F, f"{TABLE.replace('@t', '@f')} = dense<0>", "a constant memref<2xi32>"),
        *(
            (module(TABLE, "\n", kernel(needs=LOOK_UP)), f"{table} = dense<0>", found)
            for table, found in [
                (TABLE.replace("2x", "3x"), "a constant memref<3xi32>"),
                (TABLE.replace("constant", ""), "a mutable memref<2xi32>"),
            ]
        ),
    ],
)
def test_a_mistyped_definition_shows_both(text, definition, found):
    error = refusal(text, a=f"\n\n{definition}")
    assert error.startswith("main.mlir:2:1: error: ")
    assert f"but defined as {found}" in error
    assert "a.mlir:3:1" in error


@pytest.mark.parametrize(
    "line", ["%y = arith.addi %x : i32", "%y = foreign.op %x : i32", "%y = arith.nope %x : i32"]
)
def test_an_error_in_an_import_points_into_it(line):
    assert refusal(CALLS_F, a=function("f", needs=line)).startswith("a.mlir:2:")


def test_a_lacking_capability_points_into_the_import():
    error = refusal(CALLS_F, "vulkan1.0", a=function("f", needs="f64"))
    assert error.startswith("a.mlir:2:")
    assert "Float64" in error


def test_a_function_that_launches_its_own_files_kernel_is_refused():
    library = "module attributes {gpu.container_module} {\n" + module(kernel())
    library += """func.func @f(%m: memref<i32>) {
    %c1 = arith.constant 1 : index
    gpu.launch_func @m::@k blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
        args(%m : memref<i32>)
    return
    }}"""
    text = """func.func private @f(memref<i32>)
    func.func @main(%m: memref<i32>) { func.call @f(%m) : (memref<i32>) -> () return }"""
    assert refusal(text, a=library).startswith(place(library, "gpu.launch_func", "a.mlir"))


def digests(options=None, **imports):
    text = CALLS_F + module(declared("g"), kernel(calls=["g"]), name="other")
    return [each.digest(options or Options()) for each in read(text, **imports).modules]


def test_an_edit_changes_only_the_modules_that_reach_it():
    def library(inner=1, g=1, unused=1):
        helpers = function("unused", unused) + function("inner", inner)
        return helpers + function("f", calls=["inner"]) + function("g", g)

    def changed(text):
        return [old != new for old, new in zip(digests(a=library()), digests(a=text), strict=True)]

    assert changed(library(inner=2)) == [True, False]
    assert changed(library(g=2)) == [False, True]
    assert changed("// A comment.\n" + library(unused=2)) == [False, False]


def test_lines_in_an_import_count_where_they_are_recorded():
    options, f, g = Options(source_lines=True), function("f"), function("g")
    first, other = digests(options, a=f, b=g)
    assert digests(options, a=f"\n{f}", b=g)[0] != first
    assert digests(options, a=f"\n{f}", b=g)[1] == other
    assert digests(options, renamed=f, b=g)[0] != first
    [artefact] = build(read(CALLS_F, helpers=f), "vulkan1.0", source_lines=True)
    assert b"helpers.mlir" in artefact.binary


def test_linking_leaves_the_import_as_it_was():
    library = function("f", 1, ["helper"]) + function("helper", 20)
    clashing = module(declared("f"), function("helper", 300), kernel(calls=["f", "helper"]))
    assert results(read(clashing, a=library), "vulkan1.0") == [321]
    assert results(read(CALLS_F, a=library), "vulkan1.0") == [21]


def test_the_passes_see_the_kinds_of_op_that_only_an_import_has():
    needs_passes = """%i = arith.index_cast %x : i32 to index
    %next = affine.apply affine_map<(i) -> (i + 20)>(%i)
    %n32 = arith.index_cast %next : index to i32
    %lanes = vector.broadcast %n32 : i32 to vector<3xi32>
    %y = vector.reduction <add>, %lanes : vector<3xi32> into i32
    %holds = arith.cmpi ugt, %y, %x : i32
    cf.assert %holds, "no"
    """
    library = function("f") + function("v", 1, needs=needs_passes, of="f")
    for text in (CALLS_F, declared("f") + launching(in_place(calls=["f"]))):
        assert results(read(text, a=library), *BOTH) == [61, 61]
    assert results(read(library + CALLS_F), *BOTH) == [61, 61]


VARIABLE = """memref.global "private" @g : memref<i32> = dense<5>
func.func @f(%x: i32) -> i32 {
  %g = memref.get_global @g : memref<i32>
  %y = memref.load %g[] : memref<i32>
  return %y : i32
}
"""
SETTER = """func.func @set(%x: i32) {
  %g = memref.get_global @g : memref<i32>
  memref.store %x, %g[] : memref<i32>
  return
}
"""


def test_a_module_may_read_a_mutable_global_that_the_host_never_writes():
    assert results(read(VARIABLE + CALLS_F), "vulkan1.0") == [5]


def test_the_host_may_not_write_a_global_of_which_a_module_has_a_copy():
    caller = """func.func private @set(i32)
        func.func @main(%x: i32) { func.call @set(%x) : (i32) -> () return }\n"""
    for message in (
        refusal(VARIABLE + SETTER + CALLS_F),
        refusal(caller + CALLS_F, library=VARIABLE + SETTER),
    ):
        assert ":9:3: error: this may change @g, but the kernels of @" in message
