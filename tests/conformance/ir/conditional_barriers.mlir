// Barriers under conditions that the whole workgroup shares, next to branches that it does not.
!shared = memref<16xi32, #gpu.address_space<workgroup>>
gpu.module @kernels {
  memref.global "private" @cells : !shared = uninitialized
  memref.global "private" constant @flags : memref<2xi1> = dense<[true, false]>

  func.func @exchange(%x: i32, %t: index) -> i32 {
    %cells = memref.get_global @cells : !shared
    memref.store %x, %cells[%t] : !shared
    gpu.barrier
    %theirs = affine.load %cells[(symbol(%t) + 3) mod 16] : !shared
    gpu.barrier
    return %theirs : i32
  }

  gpu.func @structured(%data: memref<16xi32>, %seed: memref<index>) kernel {
    %c0 = index.constant 0
    %c1 = index.constant 1
    %c3 = index.constant 3
    %zero = arith.constant 0 : i32
    %t = gpu.thread_id x
    %flags = memref.get_global @flags : memref<2xi1>
    %start = memref.load %seed[] : memref<index>
    %x = memref.load %data[%t] : memref<16xi32>
    %last = scf.for %i = %c0 to %c3 step %c1 iter_args(%value = %x) -> i32 {
      %round = index.add %start, %i
      %at = index.and %round, %c1
      %shares = memref.load %flags[%at] : memref<2xi1>
      %next = scf.if %shares -> i32 {
        %theirs = func.call @exchange(%value, %t) : (i32, index) -> i32
        %positive = arith.cmpi sgt, %theirs, %zero : i32
        scf.if %positive {
          memref.store %theirs, %data[%t] : memref<16xi32>
        }
        scf.yield %theirs : i32
      } else {
        %sum = arith.addi %value, %x : i32
        scf.yield %sum : i32
      }
      scf.yield %next : i32
    }
    vector.print %last : i32
    gpu.return
  }

  gpu.func @divergent_tail(%data: memref<16xi32>, %seed: memref<index>) kernel {
    %c0 = index.constant 0
    %c1 = index.constant 1
    %far = index.constant 5000
    %zero = arith.constant 0 : i32
    %t = gpu.thread_id x
    %start = memref.load %seed[] : memref<index>
    %shares = index.cmp slt(%start, %far)
    %x = memref.load %data[%t] : memref<16xi32>
    %y = scf.if %shares -> i32 {
      %theirs = func.call @exchange(%x, %t) : (i32, index) -> i32
      %positive = arith.cmpi sgt, %theirs, %zero : i32
      scf.if %positive {
        memref.store %theirs, %data[%t] : memref<16xi32>
      } else {
        scf.for %i = %c0 to %t step %c1 {
          %old = memref.load %data[%t] : memref<16xi32>
          %square = arith.muli %old, %old : i32
          memref.store %square, %data[%t] : memref<16xi32>
        }
      }
      scf.yield %theirs : i32
    } else {
      scf.yield %x : i32
    }
    vector.print %y : i32
    gpu.return
  }

  gpu.func @one_arm_of_a_switch(%data: memref<16xi32>, %seed: memref<index>) kernel {
    %t = gpu.thread_id x
    %start = memref.load %seed[] : memref<index>
    %way = affine.apply affine_map<(n) -> (n mod 4)>(%start)
    %x = memref.load %data[%t] : memref<16xi32>
    %y = scf.index_switch %way -> i32
    case 0 {
      %twice = arith.addi %x, %x : i32
      scf.yield %twice : i32
    }
    case 3 {
      %square = arith.muli %x, %x : i32
      memref.store %square, %data[%t] : memref<16xi32>
      scf.yield %square : i32
    }
    default {
      %theirs = func.call @exchange(%x, %t) : (i32, index) -> i32
      scf.yield %theirs : i32
    }
    vector.print %y : i32
    gpu.return
  }

  // The workgroup may leave before the barriers, and single invocations after them.
  gpu.func @early_returns(%data: memref<16xi32>, %seed: memref<index>) kernel {
    %far = index.constant 5000
    %zero = arith.constant 0 : i32
    %t = gpu.thread_id x
    %start = memref.load %seed[] : memref<index>
    %inside = index.cmp slt(%start, %far)
    cf.cond_br %inside, ^work, ^end
  ^work:
    %x = memref.load %data[%t] : memref<16xi32>
    %theirs = func.call @exchange(%x, %t) : (i32, index) -> i32
    %positive = arith.cmpi sgt, %theirs, %zero : i32
    cf.cond_br %positive, ^write, ^end
  ^write:
    memref.store %theirs, %data[%t] : memref<16xi32>
    gpu.return
  ^end:
    vector.print %start : index
    gpu.return
  }
}
