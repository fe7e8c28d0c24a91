// Scales each pixel, with one thread for each.
gpu.module @image {
  gpu.func @fade(%factor: f32, %pixels: memref<?xf32>) kernel
      attributes {known_block_size = array<i32: 4, 1, 1>} {
    %i = gpu.global_id x
    %old = memref.load %pixels[%i] : memref<?xf32>
    %new = arith.mulf %old, %factor : f32
    memref.store %new, %pixels[%i] : memref<?xf32>
    gpu.return
  }
}
