// A loop that takes no step gives its first values. Without signs, -1 is the largest number.
gpu.module @m {
  gpu.func @k(%m: memref<f32>, %x: f32) kernel {
    %one = arith.constant 1 : i32
    %minus = arith.constant -1 : i32
    %a = scf.for %i = %one to %minus step %one iter_args(%sum = %x) -> f32 : i32 {
      %next = arith.addf %sum, %x : f32
      scf.yield %next : f32
    }
    scf.for unsigned %i = %minus to %one step %one : i32 {
      memref.store %x, %m[] : memref<f32>
    }
    scf.for %i = %minus to %one step %one : i32 {
      memref.store %a, %m[] : memref<f32>
    }
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @k(%m: memref<f32>, %x: f32) kernel {
    %one = arith.constant 1 : i32
    %minus = arith.constant -1 : i32
    scf.for %i = %minus to %one step %one : i32 {
      memref.store %x, %m[] : memref<f32>
    }
    gpu.return
  }
}
