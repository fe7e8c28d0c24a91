// Only the arm that a constant takes is left, and what it yields folds on.
gpu.module @m {
  gpu.func @k(%m: memref<index>) kernel {
    %c2 = arith.constant 2 : index
    %no = arith.cmpi ne, %c2, %c2 : index
    scf.if %no {
      gpu.barrier
    }
    %chosen = scf.index_switch %c2 -> index
    case 2 {
      memref.store %c2, %m[] : memref<index>
      scf.yield %c2 : index
    }
    default {
      %id = gpu.thread_id x
      scf.yield %id : index
    }
    %square = arith.muli %chosen, %chosen : index
    memref.store %square, %m[] : memref<index>
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @k(%m: memref<index>) kernel {
    %c2 = arith.constant 2 : index
    %c4 = arith.constant 4 : index
    memref.store %c2, %m[] : memref<index>
    memref.store %c4, %m[] : memref<index>
    gpu.return
  }
}
