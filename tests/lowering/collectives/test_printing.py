"""`gpu.printf` and `vector.print` on the drivers."""

import numpy as np
import pytest

from tests.lowering.sources import BODY_LINE, built, kernel, refusal
from tests.support.kernels import OPENCL, RICH_VULKAN, run_kernel, target_id
from tests.targets.envs import env

PLAIN_VULKAN = "plain=vulkan1.0+SPV_KHR_non_semantic_info"

# A format, its arguments, and what C prints.
NARROW = [
    ("plain, 100%% \\C3\\A9", "", "plain, 100% é"),
    ("%d %i %u %x %X %o", "-2 : i32", "-2 -2 4294967294 fffffffe FFFFFFFE 37777777776"),
    ("%d %u %x", "-2 : i8", "-2 254 fe"),
    ("%d %u %lld", "-2 : i16", "-2 65534 -2"),
    ("%d %u", "-3 : i5", "-3 29"),
    ("%d", "true", "1"),
    ("%hhd %hhu %hd %hx", "98815 : i32", "-1 255 -32257 81ff"),
    ("%d %ld %lld %zu", "12 : index", "12 12 12 12"),
    ("[%5d] [%05d] [%.3d]", "42 : i32", "[   42] [00042] [042]"),
    ("%d%% %d%d%% %d%%%d", "7 : i32", "7% 77% 7%7"),
    ("%dl %ulanes", "7 : i32", "7l 7lanes"),
    ("%f %lf %e %g %8.2f %a", "1.5 : f32", "1.500000 1.500000 1.500000e+00 1.5     1.50 0x1.8p+0"),
    ("%.10f", "0.1 : f16", "0.0999755859"),
    ("%.10f", "0.1 : bf16", "0.1000976562"),
    ("%f %G", "0xFF800000 : f32", "-inf -INF"),
]
WIDE = [
    (
        "%d %lld %x %u",
        "-4294967298 : i64",
        "-4294967298 -4294967298 fffffffefffffffe 18446744069414584318",
    ),
    ("%hhd %20ld", "4294967298 : i64", "2           4294967298"),
    ("%.15f %lg", "0.1 : f64", "0.100000000000000 0.1"),
]
FLAGS = [("[%-4d] [%+d] [% d] [%#x] [%c]", "65 : i32", "[65  ] [+65] [ 65] [0x41] [A]")]


def printf(text, constant):
    count = text.replace("%%", "").count("%")
    if not count:
        return f'gpu.printf "{text}\\n"'
    type_ = constant.partition(" : ")[2] or "i1"
    return f"""scf.execute_region {{
      %v = arith.constant {constant}
      gpu.printf "{text}\\n", {", ".join(["%v"] * count)} : {", ".join([type_] * count)}
      scf.yield
    }}"""


@pytest.mark.parametrize(
    ("target", "cases"),
    [(PLAIN_VULKAN, NARROW), (RICH_VULKAN, NARROW + WIDE), (OPENCL, NARROW + WIDE + FLAGS)],
    ids=["plain", "rich", "opencl"],
)
def test_formats_print_as_in_c(target, cases):
    source = kernel("", "\n".join(printf(text, constant) for text, constant, _ in cases))
    assert run_kernel(source, target, []).output.splitlines() == [line for *_, line in cases]


@pytest.mark.parametrize("target", [PLAIN_VULKAN, RICH_VULKAN, OPENCL], ids=target_id)
def test_each_thread_prints_its_own_whole_line(target):
    report = """func.func @report(%t: index, %small: i8, %half: f16) {
      gpu.printf "%d: %d%% of %g\\n", %t, %small, %half : index, i8, f16
      return
    }"""
    body = """%t = gpu.global_id x
    %small = memref.load %bytes[%t] : memref<8xi8>
    %half = memref.load %halves[%t] : memref<8xf16>
    func.call @report(%t, %small, %half) : (index, i8, f16) -> ()"""
    arguments = "%bytes: memref<8xi8>, %halves: memref<8xf16>"
    source = kernel(arguments, body, "workgroup_size = [4, 1, 1]", report)
    args = [-np.arange(8, dtype=np.int8), np.arange(8, dtype=np.float16) / 4]
    lines = run_kernel(source, target, args, (2, 1, 1)).output.splitlines()
    assert sorted(lines) == [f"{t}: {-t}% of {t / 4:g}" for t in range(8)]


@pytest.mark.parametrize("target", [PLAIN_VULKAN, OPENCL], ids=target_id)
def test_vector_print(target):
    body = """%grid = arith.constant dense<[[1.5, 2.0, 3.0], [-4.0, 5.0, 1.0e10]]> : vector<2x3xf32>
    %bytes = arith.constant dense<[-1, 2]> : vector<2xi8>
    %true = arith.constant true
    vector.print %grid : vector<2x3xf32>
    vector.print %bytes : vector<2xi8>
    vector.print str "50%d\\n"
    vector.print punctuation <open>
    vector.print %true : i1 punctuation <comma>
    vector.print %n : index punctuation <no_punctuation>
    vector.print punctuation <close>
    vector.print"""
    assert run_kernel(kernel("%n: index", body), target, [7]).output == (
        "( ( 1.5, 2, 3 ), ( -4, 5, 1e+10 ) )\n( -1, 2 )\n50%d\n( 1, 7 )\n"
    )


@pytest.mark.parametrize("target", [RICH_VULKAN, OPENCL], ids=target_id)
def test_a_long_vector_of_doubles(target):
    numbers = [n + 0.5 for n in range(70)]
    body = f"""%v = arith.constant dense<{numbers}> : vector<70xf64>
    vector.print %v : vector<70xf64>"""
    printed = run_kernel(kernel("", body), target, []).output
    assert printed == f"( {', '.join(map(str, numbers))} )\n"


HELLO = kernel("", 'gpu.printf "hello\\n"')


@pytest.mark.parametrize("target", ["vulkan1.0", "vulkan1.2", env("1.4", "Shader")])
def test_older_vulkan_is_told_what_to_add(target):
    error = refusal(HELLO, target)
    assert error.message == "'gpu.printf' needs the extension SPV_KHR_non_semantic_info"
    assert "add +SPV_KHR_non_semantic_info" in error.notes[0]


@pytest.mark.parametrize("target", ["vulkan1.3", "opencl1.2", env("1.0", "Kernel")])
def test_other_targets_need_no_extension(target):
    assert built(HELLO, target)[0]["extensions"] == []


def test_an_empty_format_prints_nothing():
    assert "OpExtInst" not in built(kernel("", 'gpu.printf ""'), "vulkan1.0")[1]


@pytest.mark.parametrize(
    ("operands", "target", "message"),
    [
        ('"%d %d", %i : i32', OPENCL, "has a format for 2 values, but is given 1"),
        ('"%%", %i : i32', OPENCL, "has a format for 0 values, but is given 1"),
        ('"%d", %x : f32', OPENCL, "cannot print an f32 with '%d'"),
        ('"%f", %i : i32', OPENCL, "cannot print an i32 with '%f'"),
        ('"%s", %i : i32', OPENCL, "has '%s' in its format"),
        ('"%n", %i : i32', OPENCL, "has '%n' in its format"),
        ('"%v4f", %x : f32', OPENCL, "has '%v' in its format"),
        ('"100%"', OPENCL, "has '%' in its format"),
        ('"%*d", %i, %i : i32, i32', OPENCL, "has '%*d' in its format"),
        ('"%99999d", %i : i32', OPENCL, "has '%99999d' in its format"),
        ('"a\\00%d", %i : i32', OPENCL, "NUL"),
        ('"%c", %i : i32', RICH_VULKAN, "Vulkan's printf cannot print"),
        ('"%-3d", %i : i32', RICH_VULKAN, "Vulkan's printf cannot print"),
    ],
    ids=target_id,
)
def test_bad_formats_are_refused(operands, target, message):
    error = refusal(kernel("%i: i32, %x: f32", f"gpu.printf {operands}"), target)
    assert message in error.message
    assert error.place.line == BODY_LINE
