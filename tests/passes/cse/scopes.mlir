// A value serves the regions inside its own, and no others.
gpu.module @m {
  gpu.func @k(%x: i32, %p: i1, %m: memref<i32>) kernel {
    %outer = arith.muli %x, %x : i32
    scf.if %p {
      %again = arith.muli %x, %x : i32
      %sum = arith.addi %again, %x : i32
      %twin = arith.addi %outer, %x : i32
      memref.store %twin, %m[] : memref<i32>
    }
    %after = arith.addi %outer, %x : i32
    memref.store %after, %m[] : memref<i32>
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @k(%x: i32, %p: i1, %m: memref<i32>) kernel {
    %outer = arith.muli %x, %x : i32
    scf.if %p {
      %sum = arith.addi %outer, %x : i32
      memref.store %sum, %m[] : memref<i32>
    }
    %after = arith.addi %outer, %x : i32
    memref.store %after, %m[] : memref<i32>
    gpu.return
  }
}
