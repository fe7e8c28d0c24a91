// A fused kernel that was printed and read again keeps the body that it has.
gpu.module @m {
  gpu.func @k(%a: memref<64xf32>) kernel attributes {gpuspv.fused = "0123", known_block_size = array<i32: 64, 1, 1>} {
    %i = gpu.thread_id x
    %zero = arith.constant 0.0 : f32
    memref.store %zero, %a[%i] : memref<64xf32>
    gpu.return
  }
}
