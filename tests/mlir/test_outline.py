import numpy as np
import pytest
from xdsl.context import Context
from xdsl.dialects import arith, builtin, func, gpu, memref
from xdsl.ir import Block, Region

import gpuspv
from gpuspv import compiler
from gpuspv.abi.interface import type_text
from gpuspv.diagnostics import CompileError, Source
from gpuspv.mlir import reader
from gpuspv.mlir.ir.symbols import symbol_table
from gpuspv.mlir.passes import OutlineKernels
from gpuspv.mlir.syntax.printer import print_op
from tests.support.commands import run
from tests.support.kernels import run_kernel
from tests.support.tools import mlir_tool

ENV = "#spirv.target_env<#spirv.vce<v1.4, [Shader], []>, #spirv.resource_limits<>>"


def launch(body="", block="%c4", extra=""):
    return f"""gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
                 threads(%tx, %ty, %tz) in (%sx = {block}, %sy = %c1, %sz = %c1) {extra} {{
      {body}
      gpu.terminator
    }}"""


def function(body, arguments="", attributes="", name="f"):
    return f"""func.func @{name}({arguments}) attributes {{{attributes}}} {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c4 = arith.constant 4 : index
      {body}
      return
    }}
    """


def read(text):
    return compiler.read(Source("test.mlir", text))


def names(text):
    return [(m.name, [k.signature.name for k in m.kernels]) for m in read(text).modules]


def signature(text):
    return read(text).modules[0].kernels[0].signature


def argument_types(text):
    return [type_text(argument) for argument in signature(text).arguments]


EVERYTHING = """
memref.global "private" constant @weights : memref<4xi32> = dense<[10, 20, 30, 40]>
memref.global "private" @bias : memref<i32> = dense<0>
func.func private @weight(%i: index) -> i32 {
  %table = memref.get_global @weights : memref<4xi32>
  %w = memref.load %table[%i] : memref<4xi32>
  return %w : i32
}
func.func private @scaled(%i: index, %x: i32) -> i32 {
  %w = func.call @weight(%i) : (index) -> i32
  %r = arith.muli %w, %x : i32
  return %r : i32
}
""" + function(
    "%n = memref.dim %data, %c0 : memref<?xi32>\n%last = arith.subi %n, %c1 : index\n"
    + launch(
        """%x = memref.load %data[%tx] : memref<?xi32>
        %y = func.call @scaled(%tx, %x) : (index, i32) -> i32
        memref.store %y, %shared[%tx] : memref<4xi32, 3>
        gpu.barrier
        %mirror = arith.subi %last, %tx : index
        %z = memref.load %shared[%mirror] : memref<4xi32, 3>
        memref.store %z, %own[%c0] : memref<1xi32, 5>
        cf.br ^finish
      ^finish:
        %kept = memref.load %own[%c0] : memref<1xi32, 5>
        %global = memref.get_global @bias : memref<i32>
        %bias = memref.load %global[] : memref<i32>
        %sum = arith.addi %kept, %bias : i32
        memref.store %sum, %data[%tx] : memref<?xi32>""",
        extra="workgroup(%shared: memref<4xi32, 3>) private(%own: memref<1xi32, 5>)",
    ),
    "%data: memref<?xi32>",
)


def test_names_get_a_suffix_for_further_launches():
    text = function(launch() * 3) + function(launch(), name="f_1")
    assert names(text) == [
        ("f_gpumodule", ["f"]),
        ("f_gpumodule_1", ["f_1"]),
        ("f_gpumodule_2", ["f_2"]),
        ("f_1_gpumodule", ["f_1"]),
    ]


def test_a_launch_can_name_its_module_and_kernel():
    chosen = ["module(@a) function(@b)", "module(@a) function(@c)", "module(@a) function(@c)"]
    text = function("".join(launch(extra=each) for each in chosen))
    assert names(text) == [("a", ["b", "c", "c_1"])]


def test_a_taken_module_name_is_not_reused():
    text = "func.func private @f_gpumodule()\n" + function(launch())
    assert names(text) == [("f_gpumodule_1", ["f"])]


def test_function_arguments_come_first_and_in_order():
    body = "%local = memref.alloc() : memref<2xi16>\n" + launch("""
      memref.store %s, %local[%c0] : memref<2xi16>
      memref.store %x, %out[%c1] : memref<8xf32>""")
    text = function(body, "%out: memref<8xf32>, %unused: i64, %x: f32, %s: i16")
    assert argument_types(text) == ["memref<8xf32>", "f32", "i16", "memref<2xi16>"]


@pytest.mark.parametrize(
    ("computed", "expected"),
    [
        ("arith.muli %c4, %c4 : index", []),
        ("memref.dim %out, %c0 : memref<?xindex>", []),
        ("affine.apply affine_map<(d0) -> (d0 * 2 + 1)>(%c4)", []),
        ("arith.addi %n, %m : index", ["index"]),
        ("memref.load %out[%c0] : memref<?xindex>", ["index"]),
    ],
)
def test_cheap_values_sink_unless_that_adds_arguments(computed, expected):
    body = f"%v = {computed}\n" + launch("memref.store %v, %out[%tx] : memref<?xindex>")
    text = function(body, "%out: memref<?xindex>, %n: index, %m: index")
    assert argument_types(text) == ["memref<?xindex>", *expected]


def test_a_long_chain_of_index_ops_is_not_followed_for_ever():
    chain = "".join(f"%v{i + 1} = arith.addi %v{i}, %v{i} : index\n" for i in range(5000))
    body = f"%v0 = arith.constant 1 : index\n{chain}"
    text = function(body + launch("%r = arith.addi %v5000, %tx : index"))
    assert argument_types(text) == ["index"]


@pytest.mark.parametrize(
    ("block", "attributes", "expected"),
    [
        ("%c4", "", (4, 1, 1)),
        ("%n", "", None),
        (
            "%n",
            "spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [8, 1, 1]>",
            (8, 1, 1),
        ),
        ("%c4", "spirv.entry_point_abi = #spirv.entry_point_abi<>", (4, 1, 1)),
    ],
)
def test_workgroup_size(block, attributes, expected):
    text = function(launch(block=block), "%n: index", attributes)
    assert signature(text).workgroup_size == expected


def test_a_block_that_contradicts_the_function_is_refused():
    attributes = "spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [8, 1, 1]>"
    with pytest.raises(CompileError, match=r"(?s)contradicts.*gpu\.launch"):
        read(function(launch(), attributes=attributes))


def test_the_module_gets_the_env_that_the_function_sees():
    own = function(launch(), attributes=f"spirv.target_env = {ENV.replace('1.4', '1.5')}")
    text = (
        f"module attributes {{spirv.target_env = {ENV}}} {{ {own} {function(launch(), name='g')} }}"
    )
    assert [module.targets[0].env.version for module in read(text).modules] == [(1, 5), (1, 4)]


def test_callees_and_constants_come_along_and_mutable_globals_are_passed():
    unit = read(EVERYTHING)
    assert set(unit.modules[0].symbols) == {"f", "scaled", "weight", "weights"}
    assert set(symbol_table(unit.roots[0])) == {"f", "f_gpumodule", "bias"}
    assert argument_types(EVERYTHING) == ["memref<?xi32>", "memref<i32>"]


def test_what_host_code_also_uses_stays():
    caller = function("%w = func.call @weight(%c0) : (index) -> i32", name="host")
    assert {"weight", "weights"} < set(symbol_table(read(EVERYTHING + caller).roots[0]))


def test_a_callee_with_the_name_of_the_kernel_is_renamed():
    text = EVERYTHING.replace("workgroup(", "function(@scaled) workgroup(")
    assert set(read(text).modules[0].symbols) == {"scaled", "scaled_1", "weight", "weights"}


def test_an_unreadable_callee_is_reported():
    text = EVERYTHING.replace("return %w", '"my.op"() : () -> ()\n return %w')
    with pytest.raises(CompileError, match=r"my\.op"):
        read(text)


def test_clusters_are_refused():
    clusters = "gpu.launch clusters(%x, %y, %z) in (%a = %c1, %b = %c1, %c = %c1)"
    with pytest.raises(CompileError, match="cluster"):
        read(function(launch().replace("gpu.launch", clusters)))


@pytest.mark.parametrize("target", ["vulkan1.0", "opencl2.2"])
def test_an_outlined_kernel_computes_what_the_launch_did(target):
    arguments = [np.array([1, 2, 3, 4], np.int32), np.array(5, np.int32)]
    data, _ = run_kernel(EVERYTHING, target, arguments, (1, 1, 1))
    assert data.tolist() == [165, 95, 45, 15]


@pytest.mark.system
def test_the_pass_alone_gives_ir_that_mlir_accepts(tmp_path):
    tokens = "%t = gpu.wait async\n%done = " + launch().replace("launch", "launch async [%t]")
    text = EVERYTHING + function(f"{tokens}\ngpu.wait [%done]", name="later")
    (root,) = reader.read(Source("test.mlir", text))
    OutlineKernels().apply(Context(), root)
    (tmp_path / "outlined.mlir").write_text(print_op(root))
    verified = run(mlir_tool(), tmp_path / "outlined.mlir").stdout
    assert "gpu.launch_func  @f_gpumodule::@f" in verified
    assert "gpu.launch_func async [%0] @later_gpumodule::@later" in verified
    assert "gpu.launch " not in verified


def test_the_pass_takes_a_module_of_stock_dialects():
    data = builtin.MemRefType(builtin.IndexType(), [1])
    entry, body = Block(arg_types=[data]), Block(arg_types=[builtin.IndexType()] * 12)
    one = arith.ConstantOp.from_int_and_width(1, builtin.IndexType())
    body.add_ops([memref.StoreOp.get(one, entry.args[0], [body.args[3]]), gpu.TerminatorOp()])
    entry.add_ops([one, gpu.LaunchOp(Region(body), [one] * 3, [one] * 3), func.ReturnOp()])
    module = builtin.ModuleOp([func.FuncOp("fill", ([data], []), Region(entry))])
    before = gpuspv.compile(module)

    OutlineKernels().apply(Context(), module)

    module.verify()
    classes = {type(op) for op in module.walk()}
    assert gpu.LaunchOp not in classes
    assert {gpu.ModuleOp, gpu.FuncOp, gpu.LaunchFuncOp} < classes
    assert gpuspv.compile(module) == before
