// One constant operand can be enough.
gpu.module @m {
  gpu.func @k(%x: index, %m: memref<8x?xindex>) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %same = arith.muli %c1, %x : index
    %zero = arith.andi %x, %c0 : index
    %still = arith.addi %same, %zero : index
    %rows = memref.dim %m, %zero : memref<8x?xindex>
    %negated = arith.subi %c0, %x : index
    memref.store %rows, %m[%still, %negated] : memref<8x?xindex>
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @k(%x: index, %m: memref<8x?xindex>) kernel {
    %c0 = arith.constant 0 : index
    %rows = arith.constant 8 : index
    %negated = arith.subi %c0, %x : index
    memref.store %rows, %m[%x, %negated] : memref<8x?xindex>
    gpu.return
  }
}
