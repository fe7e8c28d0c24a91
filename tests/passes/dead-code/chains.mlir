// Only what has an effect is left.
gpu.module @m {
  gpu.func @k(%x: i32, %p: i1, %m: memref<i32>) kernel {
    %wide = arith.sitofp %x : i32 to f64
    %square = arith.mulf %wide, %wide : f64
    %loaded = memref.load %m[] : memref<i32>
    %total = gpu.subgroup_reduce add %loaded : (i32) -> i32
    scf.if %p {
      %scratch = memref.alloca() : memref<i64>
    }
    %old = memref.atomic_rmw addi %x, %m[] : (i32, memref<i32>) -> i32
    gpu.barrier
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @k(%x: i32, %p: i1, %m: memref<i32>) kernel {
    %old = memref.atomic_rmw addi %x, %m[] : (i32, memref<i32>) -> i32
    gpu.barrier
    gpu.return
  }
}
