// Each thread takes every n-th step, and those in y and z stay idle.
gpu.module @m {
  gpu.func @k(%a: memref<100xindex>) kernel {
    scf.forall (%i) in (100) {
      memref.store %i, %a[%i] : memref<100xindex>
    } {mapping = [#gpu.thread<x>]}
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @k(%a: memref<100xindex>) kernel {
    %c0 = arith.constant 0 : index
    %c100 = arith.constant 100 : index
    %threads = gpu.block_dim x
    %x = gpu.thread_id x
    scf.for %i = %x to %c100 step %threads {
      %y = gpu.thread_id y
      %is_first_y = arith.cmpi eq, %y, %c0 : index
      %z = gpu.thread_id z
      %is_first_z = arith.cmpi eq, %z, %c0 : index
      %is_first = arith.andi %is_first_y, %is_first_z : i1
      scf.if %is_first {
        memref.store %i, %a[%i] : memref<100xindex>
      }
    }
    gpu.barrier
    gpu.return
  }
}
