// A kernel whose code depends on the device, for subgroups.c.
gpu.module @m {
  gpu.func @ragged(%data: memref<?xi32>) kernel attributes {known_block_size = array<i32: 16, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %t = gpu.thread_id x
    %steps = gpu.subgroup_id : index
    scf.for %i = %c0 to %steps step %c1 {
      %own = memref.load %data[%t] : memref<?xi32>
      %total = gpu.subgroup_reduce add %own uniform : (i32) -> i32
      memref.store %total, %data[%t] : memref<?xi32>
    }
    gpu.return
  }
}
