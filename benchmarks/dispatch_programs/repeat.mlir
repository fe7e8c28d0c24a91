// Adds one to each element, in a launch of its own each time.
func.func @increment(%x: memref<8388608xf32>, %times: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %threads = arith.constant 256 : index
  %groups = arith.constant 32768 : index
  scf.for %time = %c0 to %times step %c1 {
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %groups, %gy = %c1, %gz = %c1)
               threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
      %i = gpu.global_id x
      %one = arith.constant 1.0 : f32
      %old = memref.load %x[%i] : memref<8388608xf32>
      %new = arith.addf %old, %one : f32
      memref.store %new, %x[%i] : memref<8388608xf32>
      gpu.terminator
    }
  }
  return
}
