// A math function of NaN is that NaN. `absf` may change its sign.
gpu.module @m {
  gpu.func @k(%m: memref<f32>) kernel {
    %nan = arith.constant 0xFFC00000 : f32
    %exp = math.exp %nan : f32
    %floor = math.floor %exp : f32
    %size = math.absf %floor : f32
    memref.store %size, %m[] : memref<f32>
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @k(%m: memref<f32>) kernel {
    %nan = arith.constant 0xFFC00000 : f32
    %size = math.absf %nan : f32
    memref.store %size, %m[] : memref<f32>
    gpu.return
  }
}
