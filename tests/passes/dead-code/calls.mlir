// A call is dead if its function only computes.
gpu.module @m {
  func.func @square(%x: f64) -> f64 {
    %y = arith.mulf %x, %x : f64
    return %y : f64
  }
  func.func @waits() {
    gpu.barrier
    return
  }
  gpu.func @k(%x: f64) kernel {
    %y = func.call @square(%x) : (f64) -> f64
    %z = func.call @square(%y) : (f64) -> f64
    func.call @waits() : () -> ()
    gpu.return
  }
}

// -----

gpu.module @m {
  func.func @square(%x: f64) -> f64 {
    %y = arith.mulf %x, %x : f64
    return %y : f64
  }
  func.func @waits() {
    gpu.barrier
    return
  }
  gpu.func @k(%x: f64) kernel {
    func.call @waits() : () -> ()
    gpu.return
  }
}
