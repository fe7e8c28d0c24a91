// Each op leaves as many loops as it can.
gpu.module @m {
  gpu.func @k(%n: index, %m: memref<?xindex>) kernel {
    %c1 = arith.constant 1 : index
    scf.for %i = %c1 to %n step %c1 {
      scf.for %j = %c1 to %n step %c1 {
        %c3 = arith.constant 3 : index
        %third = arith.divui %n, %c3 : index
        %row = arith.muli %i, %third : index
        %at = arith.addi %row, %j : index
        memref.store %j, %m[%at] : memref<?xindex>
      }
    }
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @k(%n: index, %m: memref<?xindex>) kernel {
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %third = arith.divui %n, %c3 : index
    scf.for %i = %c1 to %n step %c1 {
      %row = arith.muli %i, %third : index
      scf.for %j = %c1 to %n step %c1 {
        %at = arith.addi %row, %j : index
        memref.store %j, %m[%at] : memref<?xindex>
      }
    }
    gpu.return
  }
}
