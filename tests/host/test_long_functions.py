"""Long host functions, whose memrefs share variables."""

from pathlib import Path

import pytest

from gpuspv.host import long_functions
from tests.host.harness import STRICT, lines_of, write_glue
from tests.host.test_programs import expected_lines, trimmed
from tests.support.commands import run

PROGRAMS = Path(__file__).with_name("programs")
T = "tensor<8x8xf32>"


@pytest.mark.parametrize(("name", "api"), [("memrefs", None), ("kernel_arguments", "vulkan")])
def test_sharing_variables_changes_no_output(builder, monkeypatch, name, api):
    monkeypatch.setattr(long_functions, "LONG", 0)
    path = PROGRAMS / f"{name}.mlir"
    assert trimmed(lines_of(builder.build(path), api)) == expected_lines(path)


def test_a_long_function_whose_memrefs_come_from_calls(builder, tmp_path):
    memref, count = "memref<i32>", 100
    steps = "\n".join(
        f"""%new{n} = memref.alloca() : {memref}
        %m{n} = func.call @filled(%new{n}, %v{n}) : ({memref}, i32) -> {memref}
        %v{n + 1} = memref.load %m{n}[] : {memref}"""
        for n in range(count)
    )
    (path := tmp_path / "long.mlir").write_text(f"""
    func.func private @filled(%m: {memref}, %v: i32) -> {memref} {{
      %one = arith.constant 1 : i32
      %next = arith.addi %v, %one : i32
      memref.store %next, %m[] : {memref}
      return %m : {memref}
    }}
    func.func @main() {{
      %v0 = arith.constant 0 : i32
      {steps}
      vector.print %v{count} : i32
      return
    }}""")
    assert lines_of(builder.build(path), None) == [str(count)]


def test_a_deep_network_needs_little_stack(tmp_path):
    layers = "\n".join(
        f"%x{n + 1} = linalg.matmul ins(%x{n}, %x{n} : {T}, {T}) outs(%x0 : {T}) -> {T}"
        for n in range(200)
    )
    text = f"func.func @f(%x0: {T}) -> {T} {{ {layers} return %x200 : {T} }}"
    glue = write_glue(text, tmp_path)
    run("cc", *STRICT, "-O2", "-Wframe-larger-than=24000", "-c", glue, cwd=tmp_path)
