// Squares on the device, then has the application's own C function find the median.
func.func @median_square(%ctx: !disc_ral.context, %values: memref<?xf32>) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %values, %c0 : memref<?xf32>
  %squares = memref.alloc(%n) : memref<?xf32>
  gpu.launch blocks(%i, %by, %bz) in (%gx = %n, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %value = memref.load %values[%i] : memref<?xf32>
    %square = arith.mulf %value, %value : f32
    memref.store %square, %squares[%i] : memref<?xf32>
    gpu.terminator
  }
  %median = "disc_ral.dispatch"(%ctx, %squares)
      {backend_config = "cpu", call_target_name = "median", has_side_effect = false}
      : (!disc_ral.context, memref<?xf32>) -> f32
  memref.dealloc %squares : memref<?xf32>
  return %median : f32
}
