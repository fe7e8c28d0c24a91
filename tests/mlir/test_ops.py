"""The op tables: both forms of every op, and the older spellings."""

import pytest

from gpuspv.mlir import dialects
from gpuspv.mlir.dialects.memref_views import kept_dimensions
from gpuspv.mlir.ir.constants import element_bits
from gpuspv.mlir.ir.op import UnknownOp
from gpuspv.mlir.ir.types import DYNAMIC, INDEX
from tests.mlir.reading import OP_FILES, generic, kernel, ops_named, read

ALL_FLAGS = ("reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn")


def test_the_op_files_hold_every_op():
    texts = [path.read_text() for path in OP_FILES.values()]
    used = {op.name for text in texts for module in read(text) for op in module.nested()}
    retired = {name for name in dialects.op_names() if dialects.row(name).replace}
    assert used == set(dialects.op_names()) - retired


@pytest.mark.parametrize("name", OP_FILES)
def test_the_printed_generic_form_reads_as_the_same_ir(name):
    printed = generic(OP_FILES[name].read_text())
    assert generic(printed[0]) == printed


@pytest.mark.parametrize("name", OP_FILES)
def test_the_ir_is_sound_by_xdsl_s_own_checks(name):
    [module] = read(OP_FILES[name].read_text())
    module.verify()
    for op in module.nested():
        assert op.inputs == tuple(op.operands)
        assert all(any(use.operation is op for use in value.uses) for value in op.inputs)
    assert list(module.nested()) == list(module.walk())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("vector.splat %f : vector<4xf32>", "vector.broadcast %f : f32 to vector<4xf32>"),
        (
            "vector.extractelement %v[%n : index] : vector<4xf32>",
            "vector.extract %v[%n] : f32 from vector<4xf32>",
        ),
        (
            "vector.insertelement %f, %v[%i : i32] : vector<4xf32>",
            "%p = arith.index_cast %i : i32 to index\n"
            "vector.insert %f, %v[%p] : f32 into vector<4xf32>",
        ),
        ('gpu.printf "%d" %i : i32', 'gpu.printf "%d", %i : i32'),
        (
            '"gpu.all_reduce"(%i) <{op = #gpu<all_reduce_op max>}> ({}) : (i32) -> i32',
            "gpu.all_reduce maxsi %i {} : (i32) -> i32",
        ),
        (
            '"memref.alloca"(%n) {operand_segment_sizes = array<i32: 1, 0>}'
            " : (index) -> memref<?xi8>",
            "memref.alloca(%n) : memref<?xi8, 0>",
        ),
    ],
)
def test_an_older_spelling_is_the_newer_op(old, new):
    assert generic(kernel(old)) == generic(kernel(new))


def test_the_accessors_give_plain_values():
    text = kernel(
        """%0 = arith.cmpf ule, %f, %f fastmath<fast> : f32
        %1 = memref.subview %a[%n, 2] [1, 4] [1, 1]
            : memref<8x8xf32> to memref<4xf32, strided<[1], offset: ?>>
        %2 = vector.transfer_read %a[%n, %n], %f {in_bounds = [true, false]}
            : memref<8x8xf32>, vector<2x4xf32>"""
    )
    [compare] = ops_named(text, "arith.cmpf")
    assert (compare.integer("predicate"), compare.words("predicate")) == (12, ("ule",))
    assert compare.words("fastmath") == ALL_FLAGS
    [subview] = ops_named(text, "memref.subview")
    assert subview.integers("static_offsets") == [DYNAMIC, 2]
    assert [len(group) for group in subview.segments()] == [1, 1, 0, 0]
    assert kept_dimensions(subview) == [1]
    [transfer] = ops_named(text, "vector.transfer_read")
    assert transfer.integers("in_bounds") == [1, 0]
    assert [value.type for value in transfer.group("indices")] == [INDEX, INDEX]


def test_inputs_follow_a_replaced_operand_and_a_clone_keeps_its_place():
    [function] = ops_named(kernel("%0 = arith.negf %f : f32\narith.addf %0, %f : f32"), "gpu.func")
    negate, add, _ = function.regions[0].block.ops
    negate.results[0].replace_all_uses_with(negate.inputs[0])
    assert add.inputs == (negate.inputs[0],) * 2
    clone = function.clone()
    _, cloned_add, _ = clone.regions[0].block.ops
    assert cloned_add.inputs == (clone.regions[0].block.args[1],) * 2
    assert cloned_add.error("here").diagnostics[0].place[1:3] == (3, 1)


class TestRememberedLines:
    """A line that reads like an earlier one must still mean what it says."""

    def test_constants_keep_their_own_values(self):
        body = "\n".join(f"%c{n} = arith.constant {n} : i32" for n in (3, -4, 5, 3000))
        found = ops_named(kernel(body.replace("%c-", "%m")), "arith.constant")
        assert [op.integer("value") for op in found] == [3, -4, 5, 3000]
        assert [op.source.place(op.offset).column for op in found] == [7, 7, 7, 10]

    def test_dense_constants_keep_their_own_elements(self):
        literals = ("[1, 2]", "7", "[3, 4]")
        text = kernel(
            "\n".join(f"arith.constant dense<{each}> : vector<2xi8>" for each in literals)
        )
        found = [op.properties["value"] for op in ops_named(text, "arith.constant")]
        assert [list(element_bits(value)) for value in found] == [[1, 2], [7], [3, 4]]

    def test_an_alias_may_differ_between_files(self):
        for bits in (8, 16):
            [op] = ops_named(f"!t = i{bits}\n" + kernel("%0 = ub.poison : !t"), "ub.poison")
            assert op.results[0].type.bitwidth == bits

    def test_repeated_subscripts_are_one_dimension(self):
        load = "affine.load %a[{}] : memref<8x8xf32>"
        lines = [load.format(pair) for pair in ("%n, %n", "%n, %m", "%m, %m", "%m, %n")]
        text = kernel("\n".join(["%m = index.sizeof", *lines]))
        assert [len(op.inputs) for op in ops_named(text, "affine.load")] == [2, 3, 2, 3]

    def test_a_line_may_go_on_in_the_next(self):
        text = kernel("gpu.barrier\ngpu.barrier\ngpu.barrier\n{marked}\ngpu.barrier")
        marks = ["marked" in op.attributes for op in ops_named(text, "gpu.barrier")]
        assert marks == [False, False, True, False]

    def test_strings_are_not_taken_for_names(self):
        text = kernel(
            'gpu.printf "%d", %i : i32\ngpu.printf "%x", %i : i32\ngpu.printf "%u", %i : i32'
        )
        assert [op.string("format") for op in ops_named(text, "gpu.printf")] == ["%d", "%x", "%u"]


class TestDeferredHostCode:
    HOST = """
    llvm.func @external(!llvm.ptr) -> i32
    func.func @wide(%t: i128) -> i128 {
      %zero = arith.constant 0 : i128
      %sum = arith.addi %t, %zero
          : i128
      return %sum : i128
    }
    func.func @main(%n: index) {
      %x, %y = vendor.make %n { "}", "gpu.launch" } : f32, i32
      %z = "vendor.other"(%x) : (f32) -> f32 loc("model.py":3:1)
      gpu.launch blocks(%a, %b, %c) in (%d = %n, %e = %n, %f = %n)
                 threads(%g, %h, %i) in (%j = %n, %k = %n, %l = %n) {
        %w = arith.addf %x, %z : f32
        gpu.terminator
      }
      return
    }
    """

    def test_each_statement_keeps_its_error_and_the_rest_is_read(self):
        [module] = read(self.HOST)
        problems = [op.problem for op in module.nested() if isinstance(op, UnknownOp)]
        assert {problem.diagnostics[0].place.line for problem in problems} == {2, 4, 5, 7, 10, 11}
        [add] = ops_named(self.HOST, "arith.addf")
        assert all(isinstance(value.owner, UnknownOp) for value in add.inputs)

    @pytest.mark.parametrize(
        "module",
        [
            "spirv.module @s Logical GLSL450 requires #spirv.vce<v1.0, [Shader], []> {\n"
            '  spirv.func @f() "None" { // }\n    spirv.Return\n  }\n}',
            '"spirv.module"() <{sym_name = "}"}> ({ anything at all }) : () -> () loc(unknown)',
        ],
    )
    def test_a_spirv_module_is_left_out(self, module):
        clean = kernel("")
        assert generic(f"{module}\n{clean}") == generic(clean)
        assert generic(clean.replace("gpu.func", f"{module} gpu.func")) == generic(clean)
