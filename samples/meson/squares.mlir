gpu.module @kernels {
  gpu.func @squares(%out: memref<8xi32>) kernel attributes {known_block_size = array<i32: 8, 1, 1>} {
    %i = gpu.thread_id x
    %n = arith.index_cast %i : index to i32
    %square = arith.muli %n, %n : i32
    memref.store %square, %out[%i] : memref<8xi32>
    gpu.return
  }
}
