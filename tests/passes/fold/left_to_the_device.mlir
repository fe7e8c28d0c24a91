// x + 0.0 changes -0, x * 0.0 may be NaN, and the rest are undefined or not finite.
gpu.module @m {
  gpu.func @k(%x: f32) kernel {
    %zero = arith.constant 0.0 : f32
    %sum = arith.addf %x, %zero : f32
    %product = arith.mulf %x, %zero : f32
    %nan = arith.divf %zero, %zero : f32
    %c0 = arith.constant 0 : i32
    %c32 = arith.constant 32 : i32
    %quotient = arith.divsi %c32, %c0 : i32
    %shifted = arith.shli %c32, %c32 : i32
    gpu.return
  }
}
