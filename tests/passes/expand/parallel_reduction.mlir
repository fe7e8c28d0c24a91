// The total goes through every loop of the nest.
gpu.module @m {
  gpu.func @k() kernel { gpu.return }
  func.func @sum(%from: index, %to: index, %step: index, %start: f32, %m: memref<?x?xf32>) -> f32 {
    %sum = scf.parallel (%i, %j) = (%from, %from) to (%to, %to) step (%step, %step)
        init (%start) -> f32 {
      %x = memref.load %m[%i, %j] : memref<?x?xf32>
      scf.reduce(%x : f32) {
      ^bb0(%a: f32, %b: f32):
        %total = arith.addf %a, %b : f32
        scf.reduce.return %total : f32
      }
    }
    return %sum : f32
  }
}

// -----

gpu.module @m {
  gpu.func @k() kernel { gpu.return }
  func.func @sum(%from: index, %to: index, %step: index, %start: f32, %m: memref<?x?xf32>) -> f32 {
    %sum = scf.for %i = %from to %to step %step iter_args(%rows = %start) -> f32 {
      %row = scf.for %j = %from to %to step %step iter_args(%a = %rows) -> f32 {
        %x = memref.load %m[%i, %j] : memref<?x?xf32>
        %total = arith.addf %a, %x : f32
        scf.yield %total : f32
      }
      scf.yield %row : f32
    }
    return %sum : f32
  }
}
