// Does next to nothing, so that timing it from Python gives the cost of the call.
func.func @call(%a: f32, %x: memref<?xf32>, %y: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  memref.store %a, %y[%c0] : memref<?xf32>
  return
}
