"""Valid MLIR that no target can run gets an error at the op that is to blame."""

import pytest

from tests.lowering.sources import kernel, refusal

RECURSIVE = """
func.func @even() { func.call @odd() : () -> ()  return }
func.func @odd() {
  func.call @even() : () -> ()  // here
  return
}"""
IRREDUCIBLE = """
  cf.cond_br %c, ^a, ^b
^a: cf.cond_br %c, ^b, ^end  // here
^b: cf.cond_br %c, ^a, ^end  // here
^end:"""
TABLE = "memref.global constant @t : memref<i32> = dense<1>"
GET = "%t = memref.get_global @t : memref<i32>"


@pytest.mark.parametrize(
    ("body", "beside", "message"),
    [
        ("func.call @even() : () -> ()", RECURSIVE, "calls @even recursively"),
        ("func.call @f() : () -> ()  // here", "func.func private @f()", "has no body"),
        (IRREDUCIBLE, "", "irreducible"),
        ("%m = memref.alloca(%n) : memref<?xf32>  // here", "", "size is not a constant"),
        ("%m = memref.alloca() : memref<99999999999xf32>  // here", "", "too large"),
        ("%i = arith.constant 4294967296 : index  // here", "", "32-bit index"),
        (f"{GET}\nmemref.store %v, %t[] : memref<i32>  // here", TABLE, "writes to a constant"),
        (f"{GET}  // here", TABLE.replace("constant", ""), "must be constant"),
        ('cf.assert %c, "no"  // here', "", "cannot stop a kernel"),
        ("%m = gpu.alloc() : memref<f32>  // here", "", "cannot be used in a kernel"),
    ],
)
def test_refusal(body, beside, message):
    error = refusal(kernel("%c: i1, %n: index, %v: i32", body, beside=beside))
    assert message in error.message
    assert error.place.text.endswith("// here")
