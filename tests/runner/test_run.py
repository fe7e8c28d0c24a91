"""`gpuspv run`."""

import re
import sys

import pytest

import gpuspv
from gpuspv.runner import run
from tests.host.harness import without_addresses
from tests.host.test_programs import PROGRAMS, expected_lines, trimmed
from tests.support import commands
from tests.support.tools import environment

ASKING = """
func.func private @ask() -> i32
func.func @main() -> i32 {
  %answer = call @ask() : () -> i32
  return %answer : i32
}
"""


@pytest.fixture
def source(tmp_path):
    return tmp_path / "é $x #1.mlir"


def logged(path, *flags, api, env=None):
    """Run a program, and return its output and a log of its imports and the runtime's choices."""
    env = {"GPUSPV_VERBOSE": "1", **(env or {})}
    command = [sys.executable, "-X", "importtime", "-m", "gpuspv", "run", path, *flags]
    result = commands.run(*command, api=api, env=env)
    return result.stdout, result.stderr


def test_a_programs_own_target_is_used_if_a_device_has_it_and_otherwise_native(cache):
    (path,) = (path for path in PROGRAMS if path.stem == "shared_bf16")
    for is_cached in (False, True):
        before = set(cache.glob("*"))
        for api in ("opencl", "vulkan"):
            output, log = logged(path, api=api)
            assert trimmed(without_addresses(output).splitlines()) == expected_lines(path)
            assert bool(re.search(r"gpuspv: .* native", log)) == (api == "vulkan")
            assert any(name in log for name in ("xdsl", "jinja2", "numpy")) != is_cached
        assert (set(cache.glob("*")) == before) == is_cached


def counting(threads, type="i32", attributes=""):
    """A program that prints three times the number of threads in a block."""
    return f"""
        module attributes {{{attributes}}} {{ func.func @main() {{
          %c1 = arith.constant 1 : index
          %n = arith.constant {threads} : index
          %x = memref.alloc() : memref<{type}>
          gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
                     threads(%tx, %ty, %tz) in (%sx = %n, %sy = %c1, %sz = %c1) {{
            %three = arith.constant 3 : {type}
            %old = memref.atomic_rmw addi %three, %x[] : ({type}, memref<{type}>) -> {type}
            gpu.terminator
          }}
          %sum = memref.load %x[] : memref<{type}>
          vector.print %sum : {type}
          return
        }} }}
    """


def test_with_no_target_a_run_follows_the_device_that_is_there(source):
    source.write_text(counting(4, "i64"))
    for api in ("vulkan", "opencl", "vulkan"):
        assert commands.gpuspv("run", source, api=api).stdout == "12\n"
    assert "no usable device" in commands.gpuspv("run", source, status=1).stderr
    refused = commands.gpuspv(
        "run", source, "--target=vulkan1.2+Int64Atomics", api="opencl", status=1
    )
    assert "--target native" in refused.stderr
    assert commands.gpuspv("run", source, "--target=native", api="opencl").stdout == "12\n"


def test_a_named_target_that_no_device_fits_gives_way(source):
    limits = "max_compute_workgroup_invocations = 2048, max_compute_workgroup_size = [2048, 1, 1]"
    env = f"#spirv.target_env<#spirv.vce<v1.0, [Shader], []>, #spirv.resource_limits<{limits}>>"
    source.write_text(counting(2048, attributes=f"spirv.target_env = {env}"))
    both = {name: environment("opencl")[name] for name in ("OCL_ICD_VENDORS", "POCL_CACHE_DIR")}
    assert commands.gpuspv("run", source, api="vulkan", env=both).stdout == "6144\n"


def test_a_block_too_wide_for_the_best_device_runs_on_the_other_api(source, tmp_path):
    source.write_text(counting(2048))
    opencl = environment("opencl")["OCL_ICD_VENDORS"]
    both = {"OCL_ICD_VENDORS": opencl, "POCL_CACHE_DIR": str(tmp_path / "cold")}
    for is_cached in (False, True):
        output, log = logged(source, api="vulkan", env=both)
        assert (output, "xdsl" in log) == ("6144\n", not is_cached)
    for env in ({}, both | {"GPUSPV_API": "vulkan"}):
        assert "2048" in commands.gpuspv("run", source, api="vulkan", env=env, status=1).stderr


def test_linked_code_can_register_ral_functions(source):
    linked = source.with_name("setup.c")
    linked.write_text("""
        #include "gpuspv.h"
        static gpuspv_status half(gpuspv_context *ctx, void **args, void *user) {
            *(float *)args[1] = 0.5f;
            return GPUSPV_OK;
        }
        gpuspv_status gpuspv_setup(gpuspv_context *ctx) {
            return gpuspv_register(ctx, "half___cpu___pvoid___f32", half, NULL);
        }
    """)
    source.write_text("""
        func.func @start(%ctx: !disc_ral.context) -> f32 {
          %r = "disc_ral.dispatch"(%ctx) {backend_config = "cpu", call_target_name = "half"}
              : (!disc_ral.context) -> f32
          return %r : f32
        }
    """)
    result = commands.gpuspv("run", source, "--entry", "start", "--link", linked, api="vulkan")
    assert result.stdout == "0.5\n"


def test_a_kernel_prints_on_vulkan_or_the_run_says_why_not(source):
    source.write_text("""
        func.func @main() {
          %c1 = arith.constant 1 : index
          vector.print str "before\\n"
          gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
                     threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
            gpu.printf "thread %d\\n", %tx : index
            gpu.terminator
          }
          vector.print str "after\\n"
          return
        }
    """)

    def run_with(**variables):
        env = {"VK_INSTANCE_LAYERS": "", **variables}
        return commands.gpuspv("run", source, "--target=vulkan1.3", api="vulkan", env=env)

    printed = run_with()
    assert (printed.stdout, printed.stderr) == ("before\nthread 0\nafter\n", "")
    silent = run_with(VK_LAYER_PATH=str(source.parent))
    assert silent.stdout == "before\nafter\n"
    assert "install the layer VK_LAYER_KHRONOS_validation" in silent.stderr


EXTERNALS = """
func.func private @printI64(i64)
func.func private @printF32(f32)
func.func private @cbrtf(f32) -> f32
func.func private @double(memref<?x2xi32>, memref<*xi32>, i64) -> i64
func.func private @last(memref<?x2xi32>, memref<*xi32>, i64) -> i64
memref.global @numbers : memref<3x2xi32> = dense<[[1, 2], [3, 4], [5, 6]]>
func.func @main() {
  %eight = arith.constant 8.0 : f32
  %two = call @cbrtf(%eight) : (f32) -> f32
  call @printF32(%two) : (f32) -> ()
  %numbers = memref.get_global @numbers : memref<3x2xi32>
  %rows = memref.cast %numbers : memref<3x2xi32> to memref<?x2xi32>
  %any = memref.cast %numbers : memref<3x2xi32> to memref<*xi32>
  %n = arith.constant 50 : i64
  %twice = call @double(%rows, %any, %n) : (memref<?x2xi32>, memref<*xi32>, i64) -> i64
  %sum = call @last(%rows, %any, %twice) : (memref<?x2xi32>, memref<*xi32>, i64) -> i64
  call @printI64(%sum) : (i64) -> ()
  return
}
"""


def test_linked_code_may_replace_a_helper_or_use_mlirs_plain_convention(source):
    linked = source.with_name("mine.c")
    linked.write_text("""
        #include <stdio.h>
        typedef long long i64;
        void _mlir_ciface_printI64(i64 n) { printf(" and mine: %lld", n); }
        i64 _mlir_ciface_double(void *rows, void *any, i64 n) { return 2 * n; }
        i64 last(int *allocated, int *aligned, i64 offset, i64 rows, i64 columns, i64 row_stride,
                 i64 column_stride, i64 rank, void *descriptor, i64 n) {
            int value = aligned[offset + (rows - 1) * row_stride + (columns - 1) * column_stride];
            return n + 10 * rank + value;
        }
    """)
    source.write_text(EXTERNALS)
    assert commands.gpuspv("run", source, "--link", linked).stdout == "2 and mine: 126"


def test_an_undefined_external_function_is_located(source):
    source.write_text(ASKING + "func.func @takes(%n: i32) { return }")
    with pytest.raises(gpuspv.CompileError, match=r"#1.mlir:2:1: .* external function 'ask'"):
        run(source)
    with pytest.raises(gpuspv.CompileError, match="did you mean 'main'"):
        run(source, entry="mian")
    with pytest.raises(gpuspv.CompileError, match="takes arguments"):
        run(source, entry="takes")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("func.func @main() { %t = gpu.thread_id x\nreturn }", r"#1.mlir:1:\d+: .* host code"),
        ("gpu.module @m { gpu.func @k() kernel { gpu.return } }", "no public host function"),
        (
            "func.func @main() { return }\ngpu.module @m { gpu.func @k(%x: memref<f64>) kernel {\n"
            "%v = memref.load %x[] : memref<f64>\n%w = arith.addf %v, %v : f64\n"
            "memref.store %w, %x[] : memref<f64>\ngpu.return } }",
            r"(?s)#1.mlir:\d+:\d+: .*\+Float64",
        ),
    ],
)
def test_bad_input_is_reported_against_the_users_file(source, text, message):
    source.write_text(text)
    with pytest.raises(gpuspv.CompileError, match=message):
        run(source, "vulkan1.0")


def test_a_missing_file_and_bad_c_are_compile_errors(source):
    with pytest.raises(gpuspv.CompileError, match="cannot read"):
        gpuspv.load(source)
    source.write_text(ASKING)
    source.with_name("bad.c").write_text("#error not finished")
    with pytest.raises(gpuspv.CompileError, match="not finished"):
        gpuspv.load(source, link=source.with_name("bad.c"))
