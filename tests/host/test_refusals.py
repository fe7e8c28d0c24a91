"""Host code that has no C is a located error, and only when glue is asked for."""

import json

import pytest

import gpuspv
from gpuspv import compiler
from gpuspv.diagnostics import CompileError
from tests.host.test_programs import PROGRAMS

KERNEL = "gpu.module @m { gpu.func @k() kernel { gpu.return } }\n"
LAUNCH = "%n = arith.constant 1 : index\ngpu.launch_func @m::@k {} blocks in (%n, %n, %n) threads in (%n, %n, %n) // here"  # noqa: E501


def in_main(text):
    return f"func.func @main() {{\n{text}\nreturn\n}}"


REFUSALS = {
    "'gpu.thread_id' is not supported in host code": in_main("%t = gpu.thread_id x // here"),
    "tosa": in_main("%t = tensor.empty() : tensor<2xf32>\ntosa.abs %t // here"),
    "i128": "func.func @main(%t: i128) { return } // here",
    "at most 12 dimensions": in_main(f"%m = memref.alloc() : memref<{'1x' * 13}f32> // here"),
    "at most 1024 elements": "func.func @main(%v: vector<2000xi8>) { return } // here",
    "no clusters": in_main(LAUNCH.format("clusters in (%n, %n, %n)")),
    "only declared": "memref.global @g : memref<f32> // here\n"
    + in_main("%g = memref.get_global @g : memref<f32>"),
    "only scalars and memrefs": "func.func private @f() -> vector<2xf32>\n"
    + in_main("%v = call @f() : () -> vector<2xf32> // here"),
    "'a.b' and 'a_b'": "func.func private @a.b()\nfunc.func private @a_b() // here\n"
    + in_main("call @a.b() : () -> ()\ncall @a_b() : () -> ()"),
    "@a.b in <text> and @a_b": "func.func @a.b() { return }\nfunc.func @a_b() { return } // here",
    "RAL ABI carries only": "func.func @main(%c: !disc_ral.context, %m: memref<*xf32>) {\n"
    '"disc_ral.dispatch"(%c, %m) {call_target_name = "t"} // here\n'
    ": (!disc_ral.context, memref<*xf32>) -> ()\nreturn }",
    "nest at most": in_main(
        "%t = arith.constant true\n" + "scf.if %t {" * 120 + "\nscf.if %t {} // here\n" + "}" * 120
    ),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_the_error_has_the_ops_place_and_the_kernels_still_compile(message):
    text = f"module attributes {{gpu.container_module}} {{\n{KERNEL}{REFUSALS[message]}\n}}"
    with pytest.raises(CompileError) as raised:
        compiler.host_program(compiler.read(text, glue=True))
    (diagnostic,) = raised.value.diagnostics
    assert message in diagnostic.message
    assert diagnostic.place.text.endswith("// here")
    assert len(gpuspv.compile(text)) == 1


def test_each_function_reports_its_own_error():
    text = "\n".join(f"func.func @{name}() {{ %t = gpu.thread_id x\nreturn }}" for name in "ab")
    with pytest.raises(CompileError) as raised:
        compiler.host_program(compiler.read(text, glue=True))
    assert [diagnostic.place.line for diagnostic in raised.value.diagnostics] == [1, 3]


def test_a_file_without_host_functions_has_no_host_program():
    unit = compiler.read(KERNEL, glue=True)
    assert compiler.interface(unit)["functions"] == []
    assert compiler.host_program(unit) == {}


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_comments_and_value_names_change_nothing(path):
    text = path.read_text()
    edited = "// A new first line.\n" + text.replace("%c1", "%one_").replace("%i ", "%i  ")
    programs = [compiler.host_program(compiler.read(each, glue=True)) for each in (text, edited)]
    assert json.dumps(programs[0]) == json.dumps(programs[1])
