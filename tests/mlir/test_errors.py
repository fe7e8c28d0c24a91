"""What the reader refuses, where it points, and how that is shown."""

import resource
import subprocess
import sys
from pathlib import Path

import pytest

from gpuspv import source_files
from gpuspv.diagnostics import Source
from gpuspv.mlir import reader
from gpuspv.mlir.ir import limits
from gpuspv.mlir.ir.constants import element_bits
from tests.mlir.reading import generic, kernel, mlir_opt, ops_named, refusal

CASES = [
    case.rsplit("\n= ", 1)
    for case in Path(__file__).with_name("refused.txt").read_text().strip().split("\n\n")[1:]
]


@pytest.mark.parametrize(("body", "expected"), CASES, ids=[expected for _, expected in CASES])
def test_the_error_says_this_here(body, expected):
    text = kernel(body)
    diagnostic = refusal(text.replace("«", ""))
    for phrase in expected.split(" ... "):
        assert phrase in diagnostic.render()
    assert diagnostic.place[1:3] == Source("", text).place(text.index("«"))[1:3]


@pytest.mark.system
def test_mlir_opt_refuses_the_same():
    bodies = [body.replace("«", "") for body, _ in CASES]
    _, errors = mlir_opt([kernel(body) for body in bodies])
    assert [body for body, error in zip(bodies, errors, strict=True) if not error] == []


@pytest.mark.parametrize(
    ("type", "advice"),
    [
        ("tensor<4xf32, 1>", "encoding"),
        ("!torch.vtensor<[4],f32>", "torch-backend-to-linalg"),
        ("i128", "i1 to i64"),
        ("memref<4xcomplex<i32>>", "f16, bf16, f32 or f64"),
        ("vector<[4]xf32>", "fixed length"),
        ("memref<4xf32, 2>", "memory spaces"),
        ("memref<4xf32, affine_map<(i) -> (i floordiv 2)>>", "strided"),
    ],
)
def test_a_type_that_cannot_be_compiled_is_refused_in_a_kernel(type, advice):
    for text in (kernel(f"ub.poison : {type}"), kernel("").replace("%i: i32", f"%i: {type}")):
        diagnostic = refusal(text)
        assert diagnostic.message == f"the type {type} is not supported"
        assert advice in diagnostic.notes[0]


def test_an_unknown_op_that_holds_a_kernel_is_not_passed_over():
    assert "unknown op 'gpu.modul'" in refusal(kernel("").replace("module", "modul")).message


def test_a_launch_must_match_its_kernel():
    launch = (
        "gpu.launch_func @m::@k blocks in (%n, %n, %n) threads in (%n, %n, %n) args(%n : index)"
    )
    diagnostic = refusal(kernel("") + f"func.func @f(%n: index) {{\n{launch}\nreturn }}")
    assert "passes (index), but @k takes (i32, f32," in diagnostic.message


@pytest.mark.parametrize(
    ("location", "origins"),
    [
        ('"a.py":3:4', ["a.py:3:4"]),
        ('"a.py":3:4 to 5:6', ["a.py:3:4"]),
        ('callsite(#inner at "b.py":7:1)', ["a.py:1:2", "b.py:7:1"]),
        ('fused<"pass">[#inner, #inner, unknown]', ["a.py:1:2"]),
        ('"layer.1"', ["'layer.1'"]),
        ("unknown", []),
    ],
)
def test_a_note_gives_the_op_s_location(location, origins):
    aliases = '#inner = loc("name"(#file))\n#file = loc("a.py":1:2)\n'
    for bad in ("arith.extsi %i : i32 to i16", "arith.addi %f, %f : i32", "arith.nope %f : f32"):
        notes = refusal(kernel(f"{bad} loc({location})") + aliases).notes
        found = [note for note in notes if "comes from" in note]
        assert found == [f"this op comes from {origin}" for origin in origins]


class TestRendering:
    def test_the_caret_stands_under_its_column(self):
        error = Source("k.mlir", 'one\r\n\t"行" x\r\n').error(10, "bad", "try this")
        assert str(error) == 'k.mlir:2:6: error: bad\n\t"行" x\n\t     ^\nnote: try this'

    def test_a_long_line_is_shown_around_the_caret(self):
        heading, line, caret = str(
            Source("k", "a" * 9000 + "X" + "b" * 9000).error(9000, "m")
        ).split("\n")
        assert heading == "k:1:9001: error: m"
        assert len(line) < 220
        assert line[len(caret) - 1] == "X"

    def test_control_characters_and_stray_bytes_are_escaped(self):
        error = reader.decode("k", b"\x1b[2J\xff\xe2\x80\xae X").error(7, "found \x07")
        heading, line, caret = str(error).split("\n")
        assert (heading + line).isascii()
        assert (heading + line).isprintable()
        assert line[len(caret) - 1] == "X"


class TestLimits:
    DEEP = limits.NESTING + 1

    @pytest.mark.parametrize(
        "text",
        [
            kernel("scf.if %c {" * DEEP + "}" * DEEP),
            kernel("gpu.barrier {a = " + "[" * 100_000),
            kernel("ub.poison : " + "(" * 100_000),
            kernel("affine.apply affine_map<() -> (" + "-(" * 100_000),
            kernel("affine.apply affine_map<(i) -> (i" + " mod 7 * 3 + i" * 1000),
            kernel(f"ub.poison : vector<{limits.VECTOR_LENGTH}x2xi1>"),
            kernel(f"ub.poison : memref<{'1x' * 1000}i1>"),
            f"memref.global @g : memref<{limits.CONSTANT_BYTES}xi16> = dense<0>",
            "#a0 = []\n" + "".join(f"#a{n + 1} = [#a{n}, #a{n}]\n" for n in range(60)),
            "#a0 = []\n" + "".join(f"#a{n + 1} = [#a{n}]\n" for n in range(DEEP)),
        ],
        ids=range(10),
    )
    def test_past_a_limit_the_error_states_it(self, text):
        assert "the limit of" in refusal(text).message

    def test_nesting_up_to_the_limit_is_read_and_printed(self):
        depth = limits.NESTING - 4
        [printed] = generic(kernel("scf.if %c {" * depth + "}" * depth))
        assert printed.count('"scf.if"') == depth

    def test_a_table_longer_than_one_batch_keeps_every_element(self):
        numbers = range(-150_000, 150_000)
        text = f"memref.global @g : memref<{len(numbers)}xi32> = dense<{list(numbers)}>"
        [table] = ops_named(text, "memref.global")
        assert list(element_bits(table.properties["initial_value"])) == [n % 2**32 for n in numbers]

    def test_a_huge_file_is_refused_within_a_memory_and_time_cap(self, tmp_path):
        path = tmp_path / "huge.mlir"
        with path.open("wb") as file:
            file.write(b"// " + b"x" * 100)
            file.truncate(64 * source_files.FILE_BYTES)

        def cap():
            resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
            resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

        command = [sys.executable, "-m", "gpuspv", "compile", path, "-o", tmp_path / "out"]
        result = subprocess.run(command, capture_output=True, text=True, preexec_fn=cap)
        assert result.returncode == 1
        assert "larger than the limit of 2 GiB" in result.stderr
