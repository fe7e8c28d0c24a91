gpu.module @m {
  gpu.func @k() kernel { gpu.return }
  func.func @widen(%x: f8E8M0FNU) -> f32 {
    %y = arith.extf %x : f8E8M0FNU to f32
    return %y : f32
  }
}

// -----

gpu.module @m {
  gpu.func @k() kernel { gpu.return }
  func.func @widen(%x: f8E8M0FNU) -> f32 {
    %ones = arith.constant 255 : i32
    %places = arith.constant 23 : i32
    %least = arith.constant 0x400000 : i32
    %nan = arith.constant 0x7FC00000 : i32
    %byte = arith.bitcast %x : f8E8M0FNU to i8
    %exponent = arith.extui %byte : i8 to i32
    %is_nan = arith.cmpi eq, %exponent, %ones : i32
    %shifted = arith.shli %exponent, %places : i32
    %power = arith.maxsi %shifted, %least : i32
    %bits = arith.select %is_nan, %nan, %power : i32
    %y = arith.bitcast %bits : i32 to f32
    return %y : f32
  }
}
