// One sum for each workgroup, by gpu.all_reduce. Its peers are the reduction's trees.
gpu.module @m {
  gpu.func @run(%x: memref<?xf32>, %sums: memref<?xf32>)
      kernel attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [256, 1, 1]>} {
    %c0 = arith.constant 0 : index
    %t = gpu.thread_id x
    %i = gpu.global_id x
    %term = memref.load %x[%i] : memref<?xf32>
    %total = gpu.all_reduce add %term uniform {} : (f32) -> f32
    %is_first = arith.cmpi eq, %t, %c0 : index
    scf.if %is_first {
      %group = gpu.block_id x
      memref.store %total, %sums[%group] : memref<?xf32>
    }
    gpu.return
  }
}
