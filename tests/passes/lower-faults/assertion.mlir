// A thread that fails records its message, and skips the store but not the barrier.
gpu.module @m {
  gpu.func @k(%m: memref<i1>, %ok: i1) kernel {
    cf.assert %ok, "not {ok}"
    gpu.barrier
    memref.store %ok, %m[] : memref<i1>
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @k(%m: memref<i1>, %ok: i1, %record: memref<5xi32> {gpuspv.role = "faults"})
      kernel attributes {gpuspv.faults = ["test.mlir:4:5: assertion failed: not {{ok}}"]} {
    %true = arith.constant true
    %false = arith.constant false
    %c0 = arith.constant 0 : index
    %none = arith.constant 0 : i32
    %number = arith.constant 1 : i32
    %flag = memref.alloca() : memref<i1>
    memref.store %true, %flag[] : memref<i1>
    scf.if %ok {
    } else {
      memref.store %false, %flag[] : memref<i1>
      %earlier = memref.generic_atomic_rmw %record[%c0] : memref<5xi32> {
      ^bb0(%old: i32):
        %is_first = arith.cmpi eq, %old, %none : i32
        %new = arith.select %is_first, %number, %old : i32
        memref.atomic_yield %new : i32
      }
    }
    gpu.barrier
    %is_sound = memref.load %flag[] : memref<i1>
    scf.if %is_sound {
      memref.store %ok, %m[] : memref<i1>
    }
    gpu.return
  }
}
