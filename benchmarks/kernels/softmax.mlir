// One workgroup for each row. GLSL's max leaves NaN open, and so does the flag nnan.
!matrix = memref<?x?xf32>
gpu.module @m {
  gpu.func @run(%logits: !matrix, %probs: !matrix)
      kernel attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [64, 1, 1]>} {
    %c1 = arith.constant 1 : index
    %c64 = arith.constant 64 : index
    %zero = arith.constant 0.0 : f32
    %lowest = arith.constant -3.0e38 : f32
    %n = memref.dim %logits, %c1 : !matrix
    %row = gpu.block_id x
    %t = gpu.thread_id x
    %own_max = scf.for %j = %t to %n step %c64 iter_args(%most = %lowest) -> f32 {
      %v = memref.load %logits[%row, %j] : !matrix
      %next = arith.maxnumf %most, %v fastmath<nnan> : f32
      scf.yield %next : f32
    }
    %max = gpu.all_reduce maxnumf %own_max uniform {} : (f32) -> f32
    %own_sum = scf.for %j = %t to %n step %c64 iter_args(%sum = %zero) -> f32 {
      %v = memref.load %logits[%row, %j] : !matrix
      %shifted = arith.subf %v, %max : f32
      %e = math.exp %shifted : f32
      memref.store %e, %probs[%row, %j] : !matrix
      %next = arith.addf %sum, %e : f32
      scf.yield %next : f32
    }
    %total = gpu.all_reduce add %own_sum uniform {} : (f32) -> f32
    scf.for %j = %t to %n step %c64 {
      %e = memref.load %probs[%row, %j] : !matrix
      %p = arith.divf %e, %total : f32
      memref.store %p, %probs[%row, %j] : !matrix
    }
    gpu.return
  }
}
