// Results wrap at their own width, and index has 64 bits.
gpu.module @m {
  gpu.func @k(%b: memref<i8>, %n: memref<index>, %p: memref<i1>) kernel {
    %a = arith.constant 100 : i8
    %sum = arith.addi %a, %a : i8
    %three = arith.constant 3 : i8
    %quotient = arith.divui %sum, %three : i8
    memref.store %quotient, %b[] : memref<i8>
    %wide = arith.index_cast %sum : i8 to index
    %shift = index.constant 40
    %far = index.shl %wide, %shift
    memref.store %far, %n[] : memref<index>
    %below = arith.cmpi ult, %three, %sum : i8
    memref.store %below, %p[] : memref<i1>
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @k(%b: memref<i8>, %n: memref<index>, %p: memref<i1>) kernel {
    %quotient = arith.constant 66 : i8
    memref.store %quotient, %b[] : memref<i8>
    %far = arith.constant -61572651155456 : index
    memref.store %far, %n[] : memref<index>
    %below = arith.constant true
    memref.store %below, %p[] : memref<i1>
    gpu.return
  }
}
