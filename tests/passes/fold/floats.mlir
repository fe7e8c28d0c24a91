// Each op rounds to its own type.
gpu.module @m {
  gpu.func @k(%m: memref<f16>) kernel {
    %big = arith.constant 2048.0 : f16
    %one = arith.constant 1.0 : f16
    %lost = arith.addf %big, %one : f16
    %again = arith.addf %lost, %one : f16
    memref.store %again, %m[] : memref<f16>
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @k(%m: memref<f16>) kernel {
    %big = arith.constant 2048.0 : f16
    memref.store %big, %m[] : memref<f16>
    gpu.return
  }
}
