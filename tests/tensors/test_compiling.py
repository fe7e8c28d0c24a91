"""What the tensor pass makes, seen without a device: its errors, its memory and its artefacts."""

import sys
from itertools import pairwise
from pathlib import Path

import pytest

import gpuspv
from gpuspv import compiler
from gpuspv.diagnostics import CompileError, Source
from gpuspv.mlir.ir.types import shape_of
from tests.support.commands import run
from tests.support.tools import CACHE
from tests.tensors.harness import launches_in

FUSION = Path(__file__).with_name("programs").joinpath("fusion.mlir").read_text()
T = "tensor<64x64xf32>"


def function(body):
    return f"func.func @f(%x: {T}) -> {T} {{\n{body}\nreturn %y : {T}\n}}\n"


def chain(step, length):
    """Return a function that applies `step`, an op of `%in`, again and again."""
    names = ["%x", *(f"%t{n}" for n in range(length - 1)), "%y"]
    lines = (f"{new} = {step.replace('%in', old)}" for old, new in pairwise(names))
    return function("\n".join(lines))


def ops_named(text, name):
    return [
        op
        for root in compiler.read(text, glue=True).roots
        for op in root.nested()
        if op.name == name
    ]


PRODUCT = f"linalg.matmul ins(%in, %x : {T}, {T}) outs(%x : {T}) -> {T}"

REFUSALS = {
    "takes no tensors": f"%y = «ub.poison : {T}",
    "cannot stand in the body of 'tensor.generate'": (
        "%y = tensor.generate { ^bb0(%j: index, %k: index):\n"
        f"%z = «math.exp %x : {T}\n%e = tensor.extract %z[%j, %k] : {T}\n"
        f"tensor.yield %e : f32 }} : {T}"
    ),
    "has rank 2, not 1": (
        f"%u = tensor.cast %x : {T} to tensor<*xf32>\n"
        f"%v = «tensor.cast %u : tensor<*xf32> to tensor<?xf32>\n%y = arith.negf %x : {T}"
    ),
    "cannot be mapped to #gpu.thread<w>": (
        f"«scf.forall (%i) in (4) {{}} {{mapping = [#gpu.thread<w>]}}\n%y = arith.negf %x : {T}"
    ),
    "needs the capability Float64": (
        f"%w = «arith.extf %x : {T} to tensor<64x64xf64>\n%s = math.sqrt %w : tensor<64x64xf64>\n"
        f"%y = arith.truncf %s : tensor<64x64xf64> to {T}"
    ),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_an_error_points_at_the_op(message):
    text = function(REFUSALS[message])
    with pytest.raises(CompileError) as raised:
        gpuspv.compile(text.replace("«", ""))
    [diagnostic] = raised.value.diagnostics
    assert message in diagnostic.message
    assert diagnostic.place[1:3] == Source("", text).place(text.index("«"))[1:3]


def test_temporaries_take_turns_in_one_arena():
    allocations = ops_named(chain(PRODUCT, 10), "memref.alloc")
    sizes = sorted(shape_of(op.results[0].type) for op in allocations)
    assert sizes == [(64 * 64,), (2 * 64 * 64 * 4,)]


def test_equal_kernels_are_one():
    text = chain(PRODUCT, 10)
    assert launches_in(text)["f"] == 10
    assert len(ops_named(text, "gpu.func")) <= 3


def test_a_long_chain_is_cut_into_kernels_of_a_bounded_size():
    assert 5 < launches_in(chain(f"arith.addf %in, %in : {T}", 1000))["f"] < 15


def test_code_that_is_needed_inside_and_outside_a_pad_does_not_double_at_each_step():
    step = f"""
        %p$ = tensor.pad %in low[0, 0] high[0, 1] {{
        ^bb0(%i: index, %j: index):
          tensor.yield %zero : f32
        }} : {T} to tensor<64x65xf32>
        %s$ = tensor.extract_slice %p$[0, 1] [64, 64] [1, 1] : tensor<64x65xf32> to {T}
        %t$ = arith.addf %s$, %in : {T}"""
    steps = (
        step.replace("$", str(n)).replace("%in", f"%t{n - 1}" if n else "%x") for n in range(60)
    )
    text = function(f"%zero = arith.constant 0.0 : f32{''.join(steps)}\n%y = arith.negf %t59 : {T}")
    assert sum(len(each.binary) for each in gpuspv.compile(text)) < 100_000


def test_editing_a_function_changes_only_its_own_artefact():
    def artefacts(text):
        return {each.record["module"]: each.binary for each in gpuspv.compile(text)}

    before = artefacts(FUSION)
    after = artefacts(FUSION.replace("%squashed = math.tanh", "// Moved.\n%squashed = math.sin"))
    assert before.keys() == after.keys()
    changed = [name for name in before if before[name] != after[name]]
    assert changed == ["prologue_and_epilogue_kernels"]


def test_a_target_s_artefacts_do_not_depend_on_the_other_targets():
    alone = gpuspv.compile(FUSION, "opencl2.2")
    together = gpuspv.compile(FUSION, ["vulkan1.1", "opencl2.2"])
    assert [each.binary for each in alone] == [each.binary for each in together[1::2]]


def test_weights_are_no_part_of_a_kernel():
    def binary(first):
        data = first + "00" * (64 * 64 * 4 - 1)
        text = function(
            f'%w = arith.constant dense<"0x{data}"> : {T}\n%y = arith.addf %x, %w : {T}'
        )
        return [each.binary for each in gpuspv.compile(text)]

    assert binary("01") == binary("02")


def test_an_unknown_op_in_tensor_code_spares_the_file_s_other_kernels():
    text = function(f"%y = vendor.sort %x : {T}") + chain(PRODUCT, 1).replace("@f", "@g")
    assert [each.record["module"] for each in gpuspv.compile(text)] == ["g_kernels"]
    with pytest.raises(CompileError, match=r"2:6: error: unknown op 'vendor\.sort'"):
        compiler.host_program(compiler.read(text, glue=True))


LOOPS = {
    "scf": """
        %y = scf.for %i = %zero to %steps step %one iter_args(%t = %x) -> (!t) {
          %next = arith.addf %t, %x : !t
          scf.yield %next : !t
        }""",
    "cf": """
          cf.br ^head(%x, %zero : !t, index)
        ^head(%y: !t, %i: index):
          %next = arith.addf %y, %x : !t
          %more = arith.cmpi ult, %i, %steps : index
          cf.cond_br %more, ^step, ^done
        ^step:
          %j = arith.addi %i, %one : index
          cf.br ^head(%next, %j : !t, index)
        ^done:""",
}


@pytest.mark.system
@pytest.mark.parametrize("kind", LOOPS)
def test_a_loop_frees_what_each_step_leaves(kind, tmp_path):
    (tmp_path / "loop.mlir").write_text(f"""
        !t = tensor<1000000xf32>
        func.func @main() -> f32 {{
          %x = arith.constant dense<1.0> : !t
          %zero = arith.constant 0 : index
          %one = arith.constant 1 : index
          %steps = arith.constant 200 : index
          {LOOPS[kind]}
          %last = tensor.extract %y[%one] : !t
          return %last : f32
        }}""")
    script = (
        "import gpuspv, resource\n"
        "print(gpuspv.load('loop.mlir').main(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"
    )
    cache = {"GPUSPV_CACHE_DIR": str(CACHE / "runner")}
    last, kibibytes = run(
        sys.executable, "-c", script, cwd=tmp_path, api="vulkan", env=cache
    ).stdout.split()
    assert float(last) == 201
    assert int(kibibytes) < 600_000  # The steps' tensors together take 800 MB.


def test_a_chain_of_large_functions_that_are_called_once_is_inlined():
    def function(name, callee):
        steps = [f"%x{n + 1} = arith.negf %x{n} : tensor<8xf32>" for n in range(201)]
        call = f"func.call @{callee}(%x201) : (tensor<8xf32>) -> tensor<8xf32>"
        last = call if callee else "math.absf %x201 : tensor<8xf32>"
        body = "\n".join([*steps, f"%y = {last}", "return %y : tensor<8xf32>"])
        return f"func.func {name}(%x0: tensor<8xf32>) -> tensor<8xf32> {{\n{body}\n}}\n"

    text = function("private @b", "c") + function("@main", "b") + function("private @c", None)
    (root,) = compiler.read(text, glue=True).roots
    names = [op.name for op in root.nested()]
    assert (names.count("func.func"), names.count("func.call")) == (1, 0)
    assert "math.absf" in names
