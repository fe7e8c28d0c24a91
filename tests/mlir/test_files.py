"""Files as users have them."""

import re

import pytest

from gpuspv.diagnostics import CompileError
from gpuspv.mlir import reader
from gpuspv.mlir.syntax.printer import print_parts
from gpuspv.targets import parse_target
from tests.kernels import KERNELS
from tests.mlir.reading import SAMPLES, SPLIT, generic, kernel, ops_named, read, refusal

TOKEN = re.compile(
    r'//.*|"(?:[^"\\]|\\.)*"|->|::|[#!][\w.]+<|@".*?[^\\]"|-?\d+\.\d*e.\d+|[%^@#!]?[\w.]+|\S'
)

HABITS = {
    "bom": lambda text: b"\xef\xbb\xbf" + text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "tabs": lambda text: text.replace("  ", "\t").encode(),
    "no final newline": lambda text: text.rstrip().encode() + b" // end",
    "non-ASCII comments": lambda text: text.replace("\n", " // größe 行列 %x\n").encode(),
    "Latin-1 comments": lambda text: text.replace("\n", " // größe\n").encode("latin-1"),
    "one line": lambda text: " ".join(t for t in TOKEN.findall(text) if t[:2] != "//").encode(),
    "a token a line": lambda text: ' // }">\n'.join(TOKEN.findall(text)).encode(),
}


@pytest.mark.parametrize("habit", HABITS)
def test_layout_and_encoding_change_nothing(habit, tmp_path):
    for name, sample in SAMPLES.items():
        path = tmp_path / f"{name} é $#.mlir"
        path.write_bytes(HABITS[habit](sample.read_text()))
        printed = [print_parts([module]) for module in reader.read(reader.load(path))]
        expected = generic(sample.read_text())
        # Attributes of other vendors are kept as they were written.
        assert ["".join(text.split()) for text in printed] == ["".join(expected[0].split())], name


@pytest.mark.parametrize(
    ("data", "cause", "step"),
    [
        (b"ML\xefR\x0d", "bytecode", "mlir-opt"),
        (b"\x03\x02\x23\x07\x00\x00\x01\x00", "SPIR-V binary", "inspect"),
        ("module {}".encode("utf-16"), "UTF-16", "UTF-8"),
        ("module {}".encode("utf-16-be"), "UTF-16", "UTF-8"),
        (b"", "empty", "gpuspv init"),
        (b"// Nothing yet.\n", "empty", "gpuspv init"),
    ],
)
def test_another_kind_of_file_is_named_with_the_next_step(data, cause, step):
    with pytest.raises(CompileError) as caught:
        reader.read(reader.decode("k.mlir", data))
    [diagnostic] = caught.value.diagnostics
    assert diagnostic.place[:3] == ("k.mlir", 1, 1)
    assert cause in diagnostic.message
    assert step in diagnostic.notes[0]


def test_a_missing_file_is_an_error(tmp_path):
    with pytest.raises(CompileError, match=r"cannot read .*absent\.mlir"):
        reader.load(tmp_path / "absent.mlir")


def test_the_outer_module_is_optional():
    assert generic(kernel("")) == generic(f"module {{ {kernel('')} }}")


def test_parts_have_their_own_symbols_and_aliases():
    parts = [f"!t = i{bits}\n" + kernel("ub.poison : !t") for bits in (8, 16)]
    text = "// -----\n" + SPLIT.join(parts) + SPLIT
    assert len(read(text)) == 2
    assert [op.results[0].type.bitwidth for op in ops_named(text, "ub.poison")] == [8, 16]


def test_a_marker_inside_an_op_or_a_longer_rule_is_a_comment():
    assert generic(kernel("// -----")) == generic(kernel(""))
    assert "already defined" in refusal(kernel("") + "// ----------\n" + kernel("")).message


def test_a_target_env_may_be_built_from_aliases():
    text = """#vce = #spirv.vce<v1.3, [Shader], []>
    module attributes {spirv.target_env = #spirv.target_env<#vce, #spirv.resource_limits<>>} {}"""
    written = "#spirv.target_env<#spirv.vce<v1.3, [Shader], []>, #spirv.resource_limits<>>"
    assert read(text)[0].attributes["spirv.target_env"].data == parse_target(written).env


def test_both_spellings_of_known_block_size_are_one_property():
    texts = [
        kernel("").replace("kernel {", f"kernel attributes {{{name} = array<i32: 4, 2, 1>}} {{")
        for name in ("known_block_size", "gpu.known_block_size")
    ]
    assert generic(texts[0]) == generic(texts[1])
    assert ops_named(texts[1], "gpu.func")[0].integers("known_block_size") == [4, 2, 1]


class TestXdsl:
    @staticmethod
    def parse(text, without=()):
        from xdsl.context import Context
        from xdsl.dialects import get_all_dialects
        from xdsl.parser import Parser

        context = Context(allow_unregistered=True)
        for name, dialect in get_all_dialects().items():
            if name not in without:
                context.register_dialect(name, dialect)
        return Parser(context, text).parse_module()

    def test_what_xdsl_prints_of_each_kernel_is_the_same_ir(self):
        for name, path in KERNELS.items():
            [expected] = generic(path.read_text())
            module = self.parse(expected, without=["gpu"])  # It has only a part of that dialect.
            assert generic(reader.source_of(module).text) == [expected], name
            # Its custom form of affine.load writes symbols as dimensions.
            assert "affine.load" in expected or generic(str(module)) == [expected], name

    def test_its_select_on_vectors_has_no_type_for_the_condition(self):
        [expected] = generic(kernel("arith.select %k, %v, %v : vector<4xi1>, vector<4xf32>"))
        assert generic(str(self.parse(expected))) == [expected]

    def test_a_module_built_from_stock_ops(self):
        from xdsl.dialects import builtin, gpu, memref
        from xdsl.ir import Block, Region

        buffer = builtin.MemRefType(builtin.IndexType(), [4])
        block = Block(arg_types=[buffer])
        thread = gpu.ThreadIdOp(gpu.DimensionAttr(gpu.DimensionEnum.X))
        block.add_ops(
            [thread, memref.StoreOp.get(thread, block.args[0], [thread]), gpu.ReturnOp([])]
        )
        function = gpu.FuncOp("k", ([buffer], []), Region(block), True, [4, 1, 1])
        device = gpu.ModuleOp(builtin.StringAttr("m"), Region(Block([function])))
        written = """gpu.module @m {
          gpu.func @k(%b: memref<4xindex>) kernel
              attributes {known_block_size = array<i32: 4, 1, 1>} {
            %x = gpu.thread_id x
            memref.store %x, %b[%x] : memref<4xindex>
            gpu.return
        }}"""
        assert generic(reader.source_of(builtin.ModuleOp([device])).text) == generic(written)


def test_a_host_op_with_no_dialect_is_passed_over():
    host = 'func.func @host() {\n%x = "stub"() : () -> f32\nreturn }'
    [unknown] = ops_named(kernel("") + host, "gpuspv.unknown")
    assert "unknown op 'stub'" in str(unknown.problem)
