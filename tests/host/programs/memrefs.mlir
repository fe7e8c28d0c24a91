// Views, globals and copies. An address in the output is written `0x`.
memref.global "private" constant @grid : memref<3x4xi32> = dense<[[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11]]>
memref.global "private" @counter : memref<i64> = dense<40> {alignment = 256}
memref.global "private" constant @halves : memref<40x40xf32> = dense<0.5>
memref.global "private" @sevens : memref<1000xi16> = dense<7>
memref.global "private" constant @few : memref<2x1x2xbf16> = dense<1.1>
memref.global "private" constant @letters : memref<3xi8> = dense<[97, 98, 99]>
memref.global "private" constant @special : memref<4xf64> = dense<[0x7FF8000000000000, 0xFFF0000000000000, 1.0e10, -0.0]>

func.func private @printMemrefI32(memref<*xi32>) attributes {llvm.emit_c_interface}
func.func private @printMemrefI64(memref<*xi64>) attributes {llvm.emit_c_interface}
func.func private @printMemrefI8(memref<*xi8>) attributes {llvm.emit_c_interface}
func.func private @printMemrefBF16(memref<*xbf16>) attributes {llvm.emit_c_interface}
func.func private @printMemref1dF64(memref<?xf64>) attributes {llvm.emit_c_interface}
func.func private @printMemrefShapeI32(memref<*xi32>) attributes {llvm.emit_c_interface}
func.func private @printF32(f32)
func.func private @printI64(i64)
func.func private @printOpen()
func.func private @printComma()
func.func private @printClose()
func.func private @printNewline()

func.func private @show(%m: memref<?x?xi32, strided<[?, ?], offset: ?>>) {
  %any = memref.cast %m : memref<?x?xi32, strided<[?, ?], offset: ?>> to memref<*xi32>
  call @printMemrefI32(%any) : (memref<*xi32>) -> ()
  return
}

func.func private @count() {
  %counter = memref.get_global @counter : memref<i64>
  %one = arith.constant 1 : i64
  %old = memref.atomic_rmw addi %one, %counter[] : (i64, memref<i64>) -> i64
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c6 = arith.constant 6 : index
  %grid = memref.get_global @grid : memref<3x4xi32>
  %corner = memref.subview %grid[%c1, %c1][%c2, %c2][%c1, %c2] : memref<3x4xi32> to memref<?x?xi32, strided<[?, ?], offset: ?>>
  call @show(%corner) : (memref<?x?xi32, strided<[?, ?], offset: ?>>) -> ()
  // > Unranked Memref base@ = 0x rank = 2 offset = 5 sizes = [2, 2] strides = [4, 2] data =
  // > [[5,   7],
  // >  [9,   11]]
  %turned = memref.transpose %corner (i, j) -> (j, i) : memref<?x?xi32, strided<[?, ?], offset: ?>> to memref<?x?xi32, strided<[?, ?], offset: ?>>
  %packed = memref.alloc(%c2, %c2) : memref<?x?xi32>
  memref.copy %turned, %packed : memref<?x?xi32, strided<[?, ?], offset: ?>> to memref<?x?xi32>
  %flat = memref.collapse_shape %packed [[0, 1]] : memref<?x?xi32> into memref<?xi32>
  %grown = memref.realloc %flat(%c6) : memref<?xi32> to memref<?xi32>
  %column = memref.subview %grid[1, 2][2, 1][1, 1] : memref<3x4xi32> to memref<2xi32, strided<[4], offset: 6>>
  %tail = memref.subview %grown[4][2][1] : memref<?xi32> to memref<2xi32, strided<[1], offset: 4>>
  memref.copy %column, %tail : memref<2xi32, strided<[4], offset: 6>> to memref<2xi32, strided<[1], offset: 4>>
  %rows = memref.expand_shape %grown [[0, 1]] output_shape [%c2, 3] : memref<?xi32> into memref<?x3xi32>
  %shown = memref.cast %rows : memref<?x3xi32> to memref<?x?xi32, strided<[?, ?], offset: ?>>
  call @show(%shown) : (memref<?x?xi32, strided<[?, ?], offset: ?>>) -> ()
  // > Unranked Memref base@ = 0x rank = 2 offset = 0 sizes = [2, 3] strides = [3, 1] data =
  // > [[5,   9,   7],
  // >  [11,   6,   10]]
  %shape = memref.alloca() : memref<2xindex>
  memref.store %c1, %shape[%c0] : memref<2xindex>
  memref.store %c6, %shape[%c1] : memref<2xindex>
  %line = memref.reshape %rows(%shape) : (memref<?x3xi32>, memref<2xindex>) -> memref<?x?xi32>
  %shown_line = memref.cast %line : memref<?x?xi32> to memref<?x?xi32, strided<[?, ?], offset: ?>>
  call @show(%shown_line) : (memref<?x?xi32, strided<[?, ?], offset: ?>>) -> ()
  // > Unranked Memref base@ = 0x rank = 2 offset = 0 sizes = [1, 6] strides = [6, 1] data =
  // > [[5,   9,   7,   11,   6,   10]]
  memref.dealloc %grown : memref<?xi32>

  %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %corner : memref<?x?xi32, strided<[?, ?], offset: ?>> -> memref<i32>, index, index, index, index, index
  %diagonal = memref.reinterpret_cast %base to offset: [0], sizes: [3], strides: [%offset] : memref<i32> to memref<3xi32, strided<[?]>>
  %any = memref.cast %diagonal : memref<3xi32, strided<[?]>> to memref<*xi32>
  call @printMemrefI32(%any) : (memref<*xi32>) -> ()
  // > Unranked Memref base@ = 0x rank = 1 offset = 0 sizes = [3] strides = [5] data =
  // > [0,  5,  10]
  call @printMemrefShapeI32(%any) : (memref<*xi32>) -> ()
  // > Unranked Memref base@ = 0x rank = 1 offset = 0 sizes = [3] strides = [5]
  %rank = memref.rank %any : memref<*xi32>
  %length = memref.dim %any, %c0 : memref<*xi32>
  %rank_wide = arith.index_cast %rank : index to i64
  call @printI64(%rank_wide) : (i64) -> ()
  call @printComma() : () -> ()
  %length_wide = arith.index_cast %length : index to i64
  call @printI64(%length_wide) : (i64) -> ()
  call @printNewline() : () -> ()
  // > 1, 3

  // One allocation under two element types.
  %c4 = arith.constant 4 : index
  %bytes = memref.alloc() : memref<12xi8>
  %floats = memref.view %bytes[%c4][%c2] : memref<12xi8> to memref<?xf32>
  %words = memref.view %bytes[%c0][] : memref<12xi8> to memref<3xi32>
  %halves = memref.get_global @halves : memref<40x40xf32>
  %c39 = arith.constant 39 : index
  %half = memref.load %halves[%c39, %c39] : memref<40x40xf32>
  memref.store %half, %floats[%c1] : memref<?xf32>
  %word = memref.load %words[%c2] : memref<3xi32>
  %wide = arith.extsi %word : i32 to i64
  call @printOpen() : () -> ()
  call @printF32(%half) : (f32) -> ()
  call @printComma() : () -> ()
  call @printI64(%wide) : (i64) -> ()
  call @printClose() : () -> ()
  call @printNewline() : () -> ()
  // > ( 0.5, 1056964608 )

  call @count() : () -> ()
  call @count() : () -> ()
  %counter = memref.get_global @counter : memref<i64>
  %scalar = memref.cast %counter : memref<i64> to memref<*xi64>
  call @printMemrefI64(%scalar) : (memref<*xi64>) -> ()
  // > Unranked Memref base@ = 0x rank = 0 offset = 0 sizes = [] strides = [] data =
  // > [42]
  %aligned = memref.alloc() {alignment = 4096} : memref<3xi8>
  %address = memref.extract_aligned_pointer_as_index %aligned : memref<3xi8> -> index
  %misplaced = affine.apply affine_map<(a) -> (a mod 4096)>(%address)
  %misplaced_wide = arith.index_cast %misplaced : index to i64
  call @printI64(%misplaced_wide) : (i64) -> ()
  call @printNewline() : () -> ()
  // > 0
  %sevens = memref.get_global @sevens : memref<1000xi16>
  %c999 = arith.constant 999 : index
  %seven = memref.generic_atomic_rmw %sevens[%c999] : memref<1000xi16> {
  ^bb0(%old: i16):
    %square = arith.muli %old, %old : i16
    memref.atomic_yield %square : i16
  }
  %again = memref.get_global @sevens : memref<1000xi16>
  %square = memref.load %again[%c999] : memref<1000xi16>
  %square_wide = arith.extsi %square : i16 to i64
  call @printI64(%square_wide) : (i64) -> ()
  call @printNewline() : () -> ()
  // > 49

  %few = memref.get_global @few : memref<2x1x2xbf16>
  %few_any = memref.cast %few : memref<2x1x2xbf16> to memref<*xbf16>
  call @printMemrefBF16(%few_any) : (memref<*xbf16>) -> ()
  // > Unranked Memref base@ = 0x rank = 3 offset = 0 sizes = [2, 1, 2] strides = [2, 2, 1] data =
  // > [[[1.10156,    1.10156]],
  // >  [[1.10156,    1.10156]]]
  %letters = memref.get_global @letters : memref<3xi8>
  %letters_any = memref.cast %letters : memref<3xi8> to memref<*xi8>
  call @printMemrefI8(%letters_any) : (memref<*xi8>) -> ()
  // > Unranked Memref base@ = 0x rank = 1 offset = 0 sizes = [3] strides = [1] data =
  // > [a,  b,  c]
  %special = memref.get_global @special : memref<4xf64>
  %ranked = memref.cast %special : memref<4xf64> to memref<?xf64>
  call @printMemref1dF64(%ranked) : (memref<?xf64>) -> ()
  // > Memref base@ = 0x rank = 1 offset = 0 sizes = [4] strides = [1] data =
  // > [nan,  -inf,  1e+10,  -0]
  return
}
