gpu.module @image {
  gpu.func @clear(%pixels: memref<?xi32>) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %i = gpu.global_id x
    %black = arith.constant 0 : i32
    memref.store %black, %pixels[%i] : memref<?xi32>
    gpu.return
  }

  gpu.func @invert(%pixels: memref<?xi32>) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %i = gpu.global_id x
    %colour_bits = arith.constant 0xFFFFFF : i32
    %old = memref.load %pixels[%i] : memref<?xi32>
    %new = arith.xori %old, %colour_bits : i32
    memref.store %new, %pixels[%i] : memref<?xi32>
    gpu.return
  }
}
