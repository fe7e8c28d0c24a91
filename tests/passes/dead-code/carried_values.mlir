// A value that only feeds itself is dead. One that feeds a live value is not.
gpu.module @m {
  gpu.func @k(%n: index, %x: f64, %p: i1, %m: memref<index>) kernel {
    %c1 = arith.constant 1 : index
    %r:3 = scf.for %i = %c1 to %n step %c1 iter_args(%dead = %x, %a = %n, %b = %c1) -> (f64, index, index) {
      %next = scf.if %p -> f64 {
        %twice = arith.addf %dead, %dead : f64
        scf.yield %twice : f64
      } else {
        scf.yield %dead : f64
      }
      %sum = arith.addi %a, %b : index
      scf.yield %next, %sum, %i : f64, index, index
    }
    memref.store %r#1, %m[] : memref<index>
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @k(%n: index, %x: f64, %p: i1, %m: memref<index>) kernel {
    %c1 = arith.constant 1 : index
    %r:2 = scf.for %i = %c1 to %n step %c1 iter_args(%a = %n, %b = %c1) -> (index, index) {
      %sum = arith.addi %a, %b : index
      scf.yield %sum, %i : index, index
    }
    memref.store %r#0, %m[] : memref<index>
    gpu.return
  }
}
