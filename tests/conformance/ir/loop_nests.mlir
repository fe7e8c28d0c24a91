// Nests of loops and barriers that PoCL 7.1 gets wrong, or aborts on, if they are passed on as written.
!shared = memref<16xi32, #gpu.address_space<workgroup>>
gpu.module @kernels {
  memref.global "private" @cells : !shared = uninitialized

  func.func @stir(%x: i32) -> i32 {
    %factor = arith.constant 16777619 : i32
    %offset = arith.constant 7 : i32
    %scaled = arith.muli %x, %factor : i32
    %y = arith.addi %scaled, %offset : i32
    return %y : i32
  }

  // Threads leave the outer loop at different times, though all enter it.
  gpu.func @fixed_loop_in_own_loop(%data: memref<16xi32>, %terms: memref<64xi32>) kernel {
    %c0 = index.constant 0
    %c1 = index.constant 1
    %t = gpu.thread_id x
    %x = memref.load %data[%t] : memref<16xi32>
    %steps, %y = scf.while (%i = %c0, %outer = %x) : (index, i32) -> (index, i32) {
      %sum = affine.for %j = 0 to 64 iter_args(%inner = %outer) -> i32 {
        %term = memref.load %terms[%j] : memref<64xi32>
        %mixed = arith.xori %inner, %term : i32
        %next = func.call @stir(%mixed) : (i32) -> i32
        affine.yield %next : i32
      }
      %more = index.cmp ult(%i, %t)
      scf.condition(%more) %i, %sum : index, i32
    } do {
    ^bb0(%i: index, %sum: i32):
      %next = index.add %i, %c1
      scf.yield %next, %sum : index, i32
    }
    vector.print %y : i32
    gpu.return
  }

  // The result depends on the thread only through the number of steps.
  gpu.func @own_loop_before_a_barrier(%data: memref<16xi32>) kernel {
    %c0 = index.constant 0
    %c1 = index.constant 1
    %one = arith.constant 1 : i32
    %t = gpu.thread_id x
    %steps, %x = scf.while (%i = %c0, %value = %one) : (index, i32) -> (index, i32) {
      %stirred = func.call @stir(%value) : (i32) -> i32
      %next = index.add %i, %c1
      %more = index.cmp ult(%i, %t)
      scf.condition(%more) %next, %stirred : index, i32
    } do {
    ^bb0(%i: index, %value: i32):
      scf.yield %i, %value : index, i32
    }
    %y = func.call @stir(%x) : (i32) -> i32
    memref.store %y, %data[%t] : memref<16xi32>
    gpu.barrier
    vector.print %y : i32
    gpu.return
  }

  gpu.func @one_thread_between_barriers(%data: memref<16xi32>, %seed: memref<index>) kernel {
    %c3 = index.constant 3
    %t = gpu.thread_id x
    %cells = memref.get_global @cells : !shared
    %any = memref.load %seed[] : memref<index>
    %steps = affine.apply affine_map<(n) -> (n mod 3)>(%any)
    %other = affine.apply affine_map<(n) -> (2 - n mod 3)>(%any)
    %stop = index.maxs %steps, %other
    %is_chosen = index.cmp eq(%t, %c3)
    affine.for %i = 0 to %stop {
      %x = memref.load %data[%t] : memref<16xi32>
      memref.store %x, %cells[%t] : !shared
      gpu.barrier
      scf.if %is_chosen {
        %first = affine.load %cells[1] : !shared
        affine.store %first, %cells[0] : !shared
      }
      gpu.barrier
      %shared = affine.load %cells[0] : !shared
      %sum = arith.addi %shared, %x : i32
      memref.store %sum, %data[%t] : memref<16xi32>
      gpu.barrier
    }
    gpu.return
  }

  gpu.func @switch_of_barriers_in_a_loop(%data: memref<16xi32>, %seed: memref<index>) kernel {
    %t = gpu.thread_id x
    %cells = memref.get_global @cells : !shared
    %any = memref.load %seed[] : memref<index>
    %stop = affine.apply affine_map<(n) -> (n mod 5 + 4)>(%any)
    %x = memref.load %data[%t] : memref<16xi32>
    memref.store %x, %cells[%t] : !shared
    gpu.barrier
    affine.for %i = 0 to %stop {
      %way = affine.apply affine_map<(i) -> (i mod 4)>(%i)
      scf.index_switch %way
      case 0 {
        %theirs = affine.load %cells[15 - symbol(%t)] : !shared
        memref.store %theirs, %data[%t] : memref<16xi32>
        gpu.barrier
        scf.yield
      }
      case 1 {
        %old = memref.load %data[%t] : memref<16xi32>
        %new = func.call @stir(%old) : (i32) -> i32
        memref.store %new, %cells[%t] : !shared
        gpu.barrier
        scf.yield
      }
      default {
        scf.yield
      }
    }
    gpu.return
  }

  // The cases and the default cover all that the selector can be.
  gpu.func @full_switch_between_barriers(%data: memref<16xi32>, %seed: memref<index>) kernel {
    %t = gpu.thread_id x
    %own = memref.alloca() : memref<4xi32>
    %any = memref.load %seed[] : memref<index>
    %stop = affine.apply affine_map<(n) -> (n mod 5 + 2)>(%any)
    %x = memref.load %data[%t] : memref<16xi32>
    %last = affine.for %i = 0 to %stop iter_args(%value = %x) -> i32 {
      %stirred = func.call @stir(%value) : (i32) -> i32
      affine.store %value, %own[0] : memref<4xi32>
      affine.store %stirred, %own[1] : memref<4xi32>
      affine.store %x, %own[2] : memref<4xi32>
      affine.store %value, %own[3] : memref<4xi32>
      %chosen = affine.load %own[symbol(%t) mod 4] : memref<4xi32>
      %way = affine.apply affine_map<(i, t) -> ((i + t) mod 4)>(%i, %t)
      scf.index_switch %way
      case 1 {
        memref.store %chosen, %data[%t] : memref<16xi32>
        scf.yield
      }
      case 2 {
        %old = memref.atomic_rmw addi %chosen, %data[%t] : (i32, memref<16xi32>) -> i32
        scf.yield
      }
      case 3 {
        %old = memref.atomic_rmw ori %chosen, %data[%t] : (i32, memref<16xi32>) -> i32
        scf.yield
      }
      default {
        scf.yield
      }
      gpu.barrier
      %next = arith.addi %chosen, %stirred : i32
      affine.yield %next : i32
    }
    vector.print %last : i32
    gpu.return
  }
}
