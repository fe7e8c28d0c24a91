// C = A * B, with 16x16 tiles of both in workgroup memory.
!matrix = memref<?x?xf32>
!tile = memref<16x16xf32, #gpu.address_space<workgroup>>
gpu.module @m {
  gpu.func @run(%A: !matrix, %B: !matrix, %C: !matrix) workgroup(%As: !tile, %Bs: !tile)
      kernel attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [16, 16, 1]>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c16 = arith.constant 16 : index
    %zero = arith.constant 0.0 : f32
    %n = memref.dim %A, %c1 : !matrix
    %tx = gpu.thread_id x
    %ty = gpu.thread_id y
    %col = gpu.global_id x
    %row = gpu.global_id y
    %total = scf.for %k0 = %c0 to %n step %c16 iter_args(%before = %zero) -> f32 {
      %ka = arith.addi %k0, %tx : index
      %kb = arith.addi %k0, %ty : index
      %a = memref.load %A[%row, %ka] : !matrix
      %b = memref.load %B[%kb, %col] : !matrix
      memref.store %a, %As[%ty, %tx] : !tile
      memref.store %b, %Bs[%ty, %tx] : !tile
      gpu.barrier
      %after = scf.for %k = %c0 to %c16 step %c1 iter_args(%sum = %before) -> f32 {
        %x = memref.load %As[%ty, %k] : !tile
        %y = memref.load %Bs[%k, %tx] : !tile
        %product = arith.mulf %x, %y : f32
        %next = arith.addf %sum, %product : f32
        scf.yield %next : f32
      }
      gpu.barrier
      scf.yield %after : f32
    }
    memref.store %total, %C[%row, %col] : !matrix
    gpu.return
  }
}
