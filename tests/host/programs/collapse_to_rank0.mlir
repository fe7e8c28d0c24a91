// With no dimension left, a collapse may drop the source's layout.
// > 7
func.func @main() {
  %c1 = arith.constant 1 : index
  %x = arith.constant 7.0 : f32
  %a = memref.alloc() : memref<4xf32>
  %first = memref.subview %a[0] [1] [1] : memref<4xf32> to memref<1xf32, strided<[1]>>
  %cell = memref.collapse_shape %first [] : memref<1xf32, strided<[1]>> into memref<f32>
  gpu.launch blocks(%i, %j, %k) in (%gi = %c1, %gj = %c1, %gk = %c1) threads(%l, %m, %n) in (%bl = %c1, %bm = %c1, %bn = %c1) {
    memref.store %x, %cell[] : memref<f32>
    gpu.terminator
  }
  %v = memref.load %cell[] : memref<f32>
  vector.print %v : f32
  return
}
