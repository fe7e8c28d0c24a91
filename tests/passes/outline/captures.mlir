// Arguments that the launch uses are passed, and constants are made again inside.
func.func @fill(%unused: f32, %m: memref<4xindex>) {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c4, %sy = %c1, %sz = %c1) {
    memref.store %c4, %m[%tx] : memref<4xindex>
    gpu.terminator
  }
  return
}

// -----

gpu.module @fill_gpumodule {
  gpu.func @fill(%m: memref<4xindex>) kernel attributes {known_block_size = array<i32: 4, 1, 1>} {
    %tx = gpu.thread_id x
    %c4 = arith.constant 4 : index
    memref.store %c4, %m[%tx] : memref<4xindex>
    gpu.return
  }
}
func.func @fill(%unused: f32, %m: memref<4xindex>) {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  gpu.launch_func @fill_gpumodule::@fill blocks in (%c1, %c1, %c1) threads in (%c4, %c1, %c1)
      args(%m : memref<4xindex>)
  return
}
