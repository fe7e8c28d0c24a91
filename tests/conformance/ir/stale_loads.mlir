// A loaded value stays what it was when its memory changes. PoCL 7.1 would load it again after
// a barrier, including those that it puts round loops by itself.
!shared = memref<16xi32, #gpu.address_space<workgroup>>
gpu.module @kernels {
  memref.global "private" @cells : !shared = uninitialized

  func.func @wait() {
    gpu.barrier
    return
  }

  func.func @peek(%at: index) -> i32 {
    %cells = memref.get_global @cells : !shared
    %x = memref.load %cells[%at] : !shared
    return %x : i32
  }

  gpu.func @reverse_in_place(%data: memref<16xi32>) kernel {
    %t = gpu.thread_id x
    %theirs = affine.load %data[15 - symbol(%t)] : memref<16xi32>
    gpu.barrier
    memref.store %theirs, %data[%t] : memref<16xi32>
    gpu.return
  }

  gpu.func @workgroup(%data: memref<16xi32>) kernel {
    %t = gpu.thread_id x
    %other = affine.apply affine_map<(t) -> (15 - t)>(%t)
    %cells = memref.get_global @cells : !shared
    %x = memref.load %data[%t] : memref<16xi32>
    memref.store %x, %cells[%t] : !shared
    gpu.barrier
    %a = func.call @peek(%other) : (index) -> i32
    %b = affine.load %cells[0] : !shared
    %doubled = arith.addi %b, %b : i32
    %c = affine.for %i = 3 to 4 iter_args(%last = %x) -> i32 {
      %y = affine.load %cells[%i + symbol(%t) floordiv 2] : !shared
      affine.yield %y : i32
    }
    %e = affine.for %i = 0 to 2 iter_args(%sum = %b) -> i32 {
      %y = affine.load %cells[%i + symbol(%t) floordiv 2] : !shared
      %next = arith.addi %sum, %y : i32
      affine.yield %next : i32
    }
    %zero = arith.constant 0 : i32
    %f = affine.for %i = 0 to 8 iter_args(%last = %zero) -> i32 {
      %y = affine.load %cells[%i + symbol(%t) floordiv 2] : !shared
      %next = arith.addi %last, %y : i32
      affine.yield %next : i32
    }
    func.call @wait() : () -> ()
    memref.store %a, %cells[%t] : !shared
    gpu.barrier
    %d = memref.load %cells[%t] : !shared
    vector.print %doubled : i32
    vector.print %c : i32
    vector.print %d : i32
    vector.print %e : i32
    vector.print %f : i32
    gpu.return
  }

  gpu.func @private(%data: memref<16xi32>) kernel {
    %t = gpu.thread_id x
    %own = memref.alloca() : memref<2xi32>
    %x = memref.load %data[%t] : memref<16xi32>
    %square = arith.muli %x, %x : i32
    affine.store %x, %own[0] : memref<2xi32>
    affine.store %square, %own[1] : memref<2xi32>
    %before = affine.load %own[symbol(%t) mod 2] : memref<2xi32>
    gpu.barrier
    %zero = arith.constant 0 : i32
    affine.store %zero, %own[symbol(%t) floordiv 8] : memref<2xi32>
    vector.print %before : i32
    gpu.return
  }

  gpu.func @private_at_a_fixed_place(%data: memref<16xi32>) kernel {
    %t = gpu.thread_id x
    %own = memref.alloca() : memref<2xi32>
    %x = memref.load %data[%t] : memref<16xi32>
    %zero = arith.constant 0 : i32
    affine.store %x, %own[symbol(%t) mod 2] : memref<2xi32>
    affine.store %zero, %own[1 - symbol(%t) mod 2] : memref<2xi32>
    %before = affine.load %own[0] : memref<2xi32>
    gpu.barrier
    affine.store %zero, %own[symbol(%t) floordiv 8] : memref<2xi32>
    %after = affine.load %own[1] : memref<2xi32>
    vector.print %before : i32
    vector.print %after : i32
    gpu.return
  }

  gpu.func @through_variables(%data: memref<16xi32>, %other: memref<16xi32>) kernel {
    %t = gpu.thread_id x
    %tile = memref.alloca() : memref<1xi32>
    %x = memref.load %data[%t] : memref<16xi32>
    affine.store %x, %tile[0] : memref<1xi32>
    %y = memref.load %other[%t] : memref<16xi32>
    cf.br ^next(%y : i32)
  ^next(%passed: i32):
    gpu.barrier
    %zero = arith.constant 0 : i32
    memref.store %zero, %data[%t] : memref<16xi32>
    memref.store %zero, %other[%t] : memref<16xi32>
    %kept = affine.load %tile[0] : memref<1xi32>
    vector.print %kept : i32
    vector.print %passed : i32
    gpu.return
  }

  gpu.func @inside_loops(%data: memref<16x40xi32>) kernel {
    %t = gpu.thread_id x
    %own = memref.alloca() : memref<40xi32>
    affine.for %i = 0 to 40 {
      %x = memref.load %data[%t, %i] : memref<16x40xi32>
      affine.store %x, %own[%i] : memref<40xi32>
    }
    affine.for %i = 0 to 39 {
      %mine = affine.load %own[%i] : memref<40xi32>
      %theirs = affine.load %data[15 - symbol(%t), %i] : memref<16x40xi32>
      gpu.barrier
      affine.store %theirs, %own[%i + symbol(%t) mod 2] : memref<40xi32>
      %sum = arith.addi %mine, %theirs : i32
      memref.store %sum, %data[%t, %i] : memref<16x40xi32>
    }
    gpu.return
  }

  gpu.func @across_a_loop(%data: memref<16xi32>, %terms: memref<16x64xi32>) kernel {
    %c0 = index.constant 0
    %c1 = index.constant 1
    %t = gpu.thread_id x
    %count = affine.load %terms[0, 0] : memref<16x64xi32>
    %any = index.castu %count : i32 to index
    %stop = affine.apply affine_map<(n) -> (n mod 32 + 20)>(%any)
    %before = memref.load %data[%t] : memref<16xi32>
    affine.for %i = 0 to 64 {
      %term = memref.load %terms[%t, %i] : memref<16x64xi32>
      %sum = memref.load %data[%t] : memref<16xi32>
      %scaled = arith.muli %sum, %before : i32
      %next = arith.addi %scaled, %term : i32
      memref.store %next, %data[%t] : memref<16xi32>
    }
    scf.for %i = %c0 to %stop step %c1 {
      %term = memref.load %terms[%t, %i] : memref<16x64xi32>
      memref.store %term, %data[%t] : memref<16xi32>
    }
    vector.print %before : i32
    gpu.return
  }

  gpu.func @a_step_behind(%data: memref<16xi32>) kernel {
    %t = gpu.thread_id x
    %zero = arith.constant 0 : i32
    %last = affine.for %i = 0 to 6 iter_args(%previous = %zero) -> i32 {
      %theirs = affine.load %data[15 - symbol(%t)] : memref<16xi32>
      gpu.barrier
      memref.store %previous, %data[%t] : memref<16xi32>
      gpu.barrier
      affine.yield %theirs : i32
    }
    gpu.return
  }

  gpu.func @last_of_many(%data: memref<16xi32>) kernel {
    %t = gpu.thread_id x
    %zero = arith.constant 0 : i32
    %last = affine.for %i = 0 to 99 iter_args(%previous = %zero) -> i32 {
      %x = affine.load %data[(symbol(%t) + %i) mod 16] : memref<16xi32>
      affine.yield %x : i32
    }
    gpu.barrier
    memref.store %last, %data[%t] : memref<16xi32>
    gpu.return
  }

  // LLVM hands the stored value straight to the loads in the loop.
  gpu.func @stored_before_a_loop(%data: memref<16xi32>, %terms: memref<300xi32>) kernel {
    %t = gpu.thread_id x
    %x = memref.load %data[%t] : memref<16xi32>
    %square = arith.muli %x, %x : i32
    memref.store %square, %data[%t] : memref<16xi32>
    %zero = arith.constant 0 : i32
    %total = affine.for %i = 0 to 300 iter_args(%sum = %zero) -> i32 {
      %again = memref.load %data[%t] : memref<16xi32>
      %term = memref.load %terms[%i] : memref<300xi32>
      %mixed = arith.xori %again, %term : i32
      %next = arith.addi %sum, %mixed : i32
      affine.yield %next : i32
    }
    vector.print %total : i32
    gpu.return
  }

  // LLVM makes one load of the two, and puts it before the loop.
  gpu.func @loaded_again_after_a_loop(%data: memref<16xi32>, %terms: memref<300xi32>) kernel {
    %t = gpu.thread_id x
    %zero = arith.constant 0 : i32
    %total = affine.for %i = 0 to 300 iter_args(%sum = %zero) -> i32 {
      %mine = memref.load %data[%t] : memref<16xi32>
      %term = memref.load %terms[%i] : memref<300xi32>
      %mixed = arith.xori %mine, %term : i32
      %next = arith.addi %sum, %mixed : i32
      affine.yield %next : i32
    }
    %old = memref.load %data[%t] : memref<16xi32>
    memref.store %total, %data[%t] : memref<16xi32>
    vector.print %old : i32
    gpu.return
  }

  // LLVM unrolls the loop, and moves the additions down to the branch.
  gpu.func @sum_used_in_a_later_branch(%data: memref<16xi32>) kernel {
    %t = gpu.thread_id x
    %zero = arith.constant 0 : i32
    %cells = memref.get_global @cells : !shared
    %x = memref.load %data[%t] : memref<16xi32>
    memref.store %x, %cells[%t] : !shared
    gpu.barrier
    %total = affine.for %i = 0 to 8 iter_args(%sum = %zero) -> i32 {
      %y = affine.load %cells[%i + symbol(%t) floordiv 2] : !shared
      %next = arith.addi %sum, %y : i32
      affine.yield %next : i32
    }
    gpu.barrier
    memref.store %zero, %cells[%t] : !shared
    gpu.barrier
    affine.if affine_set<(t) : (12 - t >= 0)>(%t) {
      memref.store %total, %data[%t] : memref<16xi32>
    }
    gpu.return
  }

  // LLVM turns the branches, and the loop, into arithmetic on the loaded values.
  gpu.func @through_control_flow(%data: memref<4x16xi32>) kernel {
    %t = gpu.thread_id x
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %nine = arith.constant 9 : i32
    %a = affine.load %data[0, symbol(%t)] : memref<4x16xi32>
    %is_odd = arith.trunci %a : i32 to i1
    %chosen = scf.if %is_odd -> i32 {
      scf.yield %nine : i32
    } else {
      scf.yield %one : i32
    }
    %own = memref.alloca() : memref<i32>
    memref.store %one, %own[] : memref<i32>
    %b = affine.load %data[1, symbol(%t)] : memref<4x16xi32>
    %is_positive = arith.cmpi sgt, %b, %zero : i32
    scf.if %is_positive {
      memref.store %nine, %own[] : memref<i32>
    }
    %c = affine.load %data[2, symbol(%t)] : memref<4x16xi32>
    %bit = arith.andi %c, %one : i32
    %way = arith.index_cast %bit : i32 to index
    %switched = scf.index_switch %way -> i32
    case 1 {
      scf.yield %nine : i32
    }
    default {
      scf.yield %one : i32
    }
    %d = affine.load %data[3, symbol(%t)] : memref<4x16xi32>
    %steps = arith.andi %d, %nine : i32
    %counted = scf.for %i = %zero to %steps step %one iter_args(%sum = %zero) -> i32 : i32 {
      %next = arith.addi %sum, %nine : i32
      scf.yield %next : i32
    }
    gpu.barrier
    affine.for %row = 0 to 4 {
      affine.store %zero, %data[%row, symbol(%t)] : memref<4x16xi32>
    }
    %kept = memref.load %own[] : memref<i32>
    vector.print %chosen : i32
    vector.print %kept : i32
    vector.print %switched : i32
    vector.print %counted : i32
    gpu.return
  }

  gpu.func @into_a_loop_of_barriers(%data: memref<16xi32>) kernel {
    %t = gpu.thread_id x
    %before = memref.load %data[%t] : memref<16xi32>
    affine.for %i = 0 to 40 {
      %sum = memref.load %data[%t] : memref<16xi32>
      %next = arith.addi %sum, %before : i32
      memref.store %next, %data[%t] : memref<16xi32>
      gpu.barrier
    }
    gpu.return
  }
}
