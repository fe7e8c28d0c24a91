// The loop may take no step, memory may change, and a branch may skip its code.
gpu.module @m {
  gpu.func @k(%n: index, %x: i32, %p: i1, %m: memref<index>) kernel {
    %c1 = arith.constant 1 : index
    scf.for %i = %c1 to %n step %c1 {
      %quotient = arith.divui %c1, %n : index
      %loaded = memref.load %m[] : memref<index>
      %total = gpu.subgroup_reduce add %x : (i32) -> i32
      scf.if %p {
        %square = arith.muli %n, %n : index
        memref.store %square, %m[] : memref<index>
      }
    }
    gpu.return
  }
}
