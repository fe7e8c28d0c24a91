"""A program whose constants are large enough for a file of their own."""

from array import array

COUNT = 300_000
MAIN_C = """
#include <stdio.h>
#include "demo.h"
int main(void) {
    int32_t last, small;
    int64_t misaligned;
    if (demo_main(NULL, &last, &small, &misaligned)) return 1;
    printf("%d %d %d", (int)last, (int)small, (int)misaligned);
    return 0;
}
"""


def source(first=0, count=COUNT):
    """The table counts up from `first`. A small variable follows it, and is written to."""
    digits = array("i", range(first, first + count)).tobytes().hex()
    return f"""
memref.global constant @table : memref<{count}xi32> = dense<"0x{digits}">
memref.global @small : memref<3xi32> = dense<[5, 6, 7]> {{alignment = 256}}
func.func @main() -> (i32, i32, index) {{
  %end = arith.constant {count - 1} : index
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  %table = memref.get_global @table : memref<{count}xi32>
  %small = memref.get_global @small : memref<3xi32>
  %last = memref.load %table[%end] : memref<{count}xi32>
  %six = memref.load %small[%c1] : memref<3xi32>
  memref.store %last, %small[%c1] : memref<3xi32>
  %address = memref.extract_aligned_pointer_as_index %small : memref<3xi32> -> index
  %misaligned = arith.remui %address, %c256 : index
  return %last, %six, %misaligned : i32, i32, index
}}
"""


def expected(first=0, count=COUNT):
    return f"{first + count - 1} 6 0"
