// Inside a kernel, a linalg op becomes loops of its thread.
gpu.module @m {
  gpu.func @k(%a: memref<4x8xf32>, %sums: memref<4xf32>) kernel {
    linalg.reduce { arith.addf } ins(%a : memref<4x8xf32>) outs(%sums : memref<4xf32>) dimensions = [1]
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @k(%a: memref<4x8xf32>, %sums: memref<4xf32>) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %c8 = arith.constant 8 : index
    scf.for %i = %c0 to %c4 step %c1 {
      %first = memref.load %sums[%i] : memref<4xf32>
      %sum = scf.for %j = %c0 to %c8 step %c1 iter_args(%total = %first) -> (f32) {
        %term = memref.load %a[%i, %j] : memref<4x8xf32>
        %next = arith.addf %total, %term : f32
        scf.yield %next : f32
      }
      memref.store %sum, %sums[%i] : memref<4xf32>
    }
    gpu.return
  }
}
