// 256 bins of bytes, gathered by each workgroup and then merged.
!bins = memref<256xi32, #gpu.address_space<workgroup>>
gpu.module @m {
  gpu.func @run(%pixels: memref<?xi8>, %bins: memref<256xi32>) workgroup(%own: !bins)
      kernel attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [256, 1, 1]>} {
    %c0 = arith.constant 0 : index
    %c256 = arith.constant 256 : index
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %n = memref.dim %pixels, %c0 : memref<?xi8>
    %t = gpu.thread_id x
    %first = gpu.global_id x
    %groups = gpu.grid_dim x
    %stride = arith.muli %groups, %c256 : index
    memref.store %zero, %own[%t] : !bins
    gpu.barrier
    scf.for %i = %first to %n step %stride {
      %pixel = memref.load %pixels[%i] : memref<?xi8>
      %bin = arith.index_castui %pixel : i8 to index
      %old = memref.atomic_rmw addi %one, %own[%bin] : (i32, !bins) -> i32
    }
    gpu.barrier
    %count = memref.load %own[%t] : !bins
    %before = memref.atomic_rmw addi %count, %bins[%t] : (i32, memref<256xi32>) -> i32
    gpu.return
  }
}
