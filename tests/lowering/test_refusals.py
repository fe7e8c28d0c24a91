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
STORE = "memref.store %v, %t[] : memref<i32>  // here"
ADDRESS = "%a = memref.extract_aligned_pointer_as_index %t : memref<i32> -> index  // here"
UNRANKED_COPY = """
  %u = memref.cast %t : memref<i32> to memref<*xi32>
  %m = memref.alloca() : memref<1xi32>
  memref.copy %u, %m : memref<*xi32> to memref<1xi32>  // here"""
COLUMNS = "memref<2x2xi32, strided<[1, 2]>>"
NEW_MEMORY_IN_LOOP = """
  %first = memref.alloc() : memref<i32>
  affine.for %i = 0 to 4 iter_args(%old = %first) -> memref<i32> {  // here
    %new = memref.alloc() : memref<i32>
    memref.copy %old, %new : memref<i32> to memref<i32>
    affine.yield %new : memref<i32>
  }"""
ALLOCATOR = """
func.func @new() -> memref<i32> { %m = memref.alloc() : memref<i32>  return %m : memref<i32> }"""
NEW_MEMORY_IN_BRANCHES = """
  %first = func.call @new() : () -> memref<i32>
  cf.br ^loop(%first : memref<i32>)  // here
^loop(%old: memref<i32>):
  %new = func.call @new() : () -> memref<i32>
  memref.copy %old, %new : memref<i32> to memref<i32>
  cf.cond_br %c, ^loop(%new : memref<i32>), ^end
^end:"""
YIELDED_HOST_MEMORY = """
  scf.index_switch %n -> memref<?xi32> default {
    %m = gpu.alloc(%n) : memref<?xi32>  // here
    scf.yield %m : memref<?xi32>
  }"""
PADDED_CAST = """
  %m = memref.alloca() : memref<2x3xf32>
  %r = vector.type_cast %m : memref<2x3xf32> to memref<2xvector<3xf32>>  // here"""


@pytest.mark.parametrize(
    ("body", "beside", "message"),
    [
        ("func.call @even() : () -> ()", RECURSIVE, "calls @even recursively"),
        ("func.call @f() : () -> ()  // here", "func.func private @f()", "has no body"),
        (IRREDUCIBLE, "", "irreducible"),
        ("%m = memref.alloca(%n) : memref<?xf32>  // here", "", "size has no bound"),
        ("%m = memref.alloca() : memref<99999999999xf32>  // here", "", "too large"),
        (f"{GET}\n{STORE}", TABLE, "writes to constant"),
        (f"{GET}  // here", "memref.global @t : memref<i32> = uninitialized", "must be constant"),
        (f"{GET}\n{STORE}", TABLE.replace("constant", ""), "writes to constant"),
        (f"%t = ub.poison : memref<i32>\n{STORE}", "", "always poison"),
        (f"{GET}\n{ADDRESS}", TABLE, "Vulkan's memory has none"),
        (f"{GET}\n{UNRANKED_COPY}", TABLE, "copies rank 0 to rank 1"),
        ("%f = builtin.unrealized_conversion_cast %v : i32 to f32  // here", "", "signedness"),
        (NEW_MEMORY_IN_LOOP, "", "one iteration allocates"),
        (NEW_MEMORY_IN_BRANCHES, ALLOCATOR, "one iteration allocates"),
        (
            f"%t = memref.get_global @t : {COLUMNS}  // here",
            f"memref.global constant @t : {COLUMNS} = dense<[[1, 2], [3, 4]]>",
            "not row-major",
        ),
        (YIELDED_HOST_MEMORY, "", "cannot be used in a kernel"),
        (PADDED_CAST, "", "padded to a power of two"),
        ("%m = gpu.alloc() : memref<f32>  // here", "", "cannot be used in a kernel"),
    ],
)
def test_refusal(body, beside, message):
    error = refusal(kernel("%c: i1, %n: index, %v: i32", body, beside=beside))
    assert message in error.message
    assert error.place.text.endswith("// here")
