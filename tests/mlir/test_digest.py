import sys

import pytest

from gpuspv import compiler
from gpuspv.diagnostics import Source
from gpuspv.options import Options
from tests.support.commands import run
from tests.support.tools import ROOT

ENV = "#spirv.target_env<#spirv.vce<v1.3, [Shader], []>, #spirv.resource_limits<>>"
SOURCE = """module attributes {gpu.container_module} {
  gpu.module @m {
    memref.global "private" constant @table : memref<2xi32> = dense<[1, 2]>
    gpu.func @k(%x: memref<4xf32>, %p: i1) kernel {
      %i = gpu.thread_id x
      %nan = arith.constant 0x7FC00001 : f32
      %zero = arith.constant 0.0 : f32
      %table = memref.get_global @table : memref<2xi32>
      %entry = memref.load %table[%i] : memref<2xi32>
      gpu.printf "%d", %entry : i32
      %d = arith.subf %nan, %zero : f32
      scf.if %p {
        memref.store %d, %x[%i] : memref<4xf32>
      } else {
        gpu.barrier
      }
      cf.cond_br %p, ^a, ^b
    ^a:
      gpu.barrier
      gpu.return
    ^b:
      gpu.return
    }
  }
  func.func @main(%x: memref<4xf32>, %p: i1) {
    %grid = arith.constant 2 : index
    %c = arith.constant 1 : index
    gpu.launch_func @m::@k blocks in (%grid, %c, %c) threads in (%c, %c, %c)
        args(%x : memref<4xf32>, %p : i1)
    return
  }
}"""


def digest(old="", new="", name="test.mlir", **options):
    assert old in SOURCE
    unit = compiler.read(Source(name, SOURCE.replace(old, new)))
    return unit.modules[0].digest(Options(**options))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", " // comment\n\n"),
        ("%zero", "%renamed"),
        ("^a", "^renamed"),
        ("0.0 : f32", '0.000e+00 : f32 loc("a.py":1:2)'),
        ("%x: memref<4xf32>, %p: i1) kernel", "%x: memref< 4 x f32 >, %p: i1) kernel"),
        ("gpu.module @m", f"gpu.module @m [{ENV}]"),
        ("gpu.container_module", f"gpu.container_module, spirv.target_env = {ENV}"),
        ("constant 2 : index", "constant 3 : index"),
        ("  func.func", "gpu.module @other { gpu.func @k() kernel { gpu.return } } func.func"),
    ],
)
def test_an_edit_that_lowering_cannot_see_keeps_the_digest(old, new):
    assert digest(old, new) == digest()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("0x7FC00001", "0x7FC00002"),
        ("0.0", "-0.0"),
        ("[1, 2]", "[2, 1]"),
        ("subf %nan, %zero", "subf %zero, %nan"),
        ("subf", "addf"),
        ("%zero : f32", "%zero fastmath<nnan> : f32"),
        ("thread_id x", "thread_id y"),
        ("4xf32", "8xf32"),
        ("^a, ^b", "^b, ^a"),
        ("} else {\n        gpu.barrier", "gpu.barrier } else {"),
        ("@k", "@renamed"),
        ("@m", "@renamed"),
        ("constant 1 : index", "constant 2 : index"),
        (
            "kernel {",
            "kernel attributes {spirv.entry_point_abi ="
            " #spirv.entry_point_abi<target_width = 32>} {",
        ),
    ],
)
def test_an_edit_that_lowering_can_see_changes_the_digest(old, new):
    assert digest(old, new) != digest()


def test_lines_count_only_when_they_are_recorded():
    recorded = digest(source_lines=True)
    assert recorded != digest()
    assert digest("      %i", "\n      %i", source_lines=True) != recorded
    assert digest("    return", "\n    return", source_lines=True) == recorded
    assert digest(name="other/test.mlir", source_lines=True) == recorded


def test_another_process_gets_the_same_digest():
    code = "from tests.mlir.test_digest import digest; print(digest())"
    printed = run(sys.executable, "-c", code, env={"PYTHONHASHSEED": "7"}, cwd=ROOT).stdout
    assert printed.strip() == digest()
