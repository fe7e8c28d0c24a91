// What only an uncalled function uses goes with it.
gpu.module @m {
  memref.global constant @table : memref<i32> = dense<1>
  func.func @used() {
    %table = memref.get_global @table : memref<i32>
    return
  }
  memref.global constant @spare : memref<f64> = dense<1.0>
  func.func @uncalled() {
    %spare = memref.get_global @spare : memref<f64>
    func.call @uncalled() : () -> ()
    return
  }
  gpu.func @k() kernel {
    func.call @used() : () -> ()
    gpu.return
  }
}

// -----

gpu.module @m {
  memref.global constant @table : memref<i32> = dense<1>
  func.func @used() {
    %table = memref.get_global @table : memref<i32>
    return
  }
  gpu.func @k() kernel {
    func.call @used() : () -> ()
    gpu.return
  }
}
