// The rows are at most 4, once %i cancels, and the columns below 8. The view keeps the true sizes.
gpu.module @m {
  gpu.func @k(%i: index, %n: index) kernel {
    %c4 = arith.constant 4 : index
    %c8 = arith.constant 8 : index
    %next = arith.addi %i, %c4 : index
    %end = arith.minsi %next, %n : index
    %rows = arith.subi %end, %i : index
    %columns = arith.remui %n, %c8 : index
    %tile = memref.alloc(%rows, %columns) : memref<?x?xf32, 3>
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @k(%i: index, %n: index) kernel {
    %c4 = arith.constant 4 : index
    %c8 = arith.constant 8 : index
    %next = arith.addi %i, %c4 : index
    %end = arith.minsi %next, %n : index
    %rows = arith.subi %end, %i : index
    %columns = arith.remui %n, %c8 : index
    %most = memref.alloc() : memref<4x7xf32, 3>
    %tile = memref.reinterpret_cast %most to offset: [0], sizes: [%rows, %columns],
        strides: [%columns, 1] : memref<4x7xf32, 3> to memref<?x?xf32, 3>
    gpu.return
  }
}
