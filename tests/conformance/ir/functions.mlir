// Device functions that have memory of their own, or hand out the module's.
!shared = memref<16xf32, #gpu.address_space<workgroup>>
gpu.module @kernels {
  memref.global "private" constant @evens : memref<4xi16> = dense<[0, 2, 4, -6]>
  memref.global "private" constant @odds : memref<4xi16> = dense<[1, 3, 5, -7]>
  memref.global "private" @front : !shared = uninitialized
  memref.global "private" @back : !shared = uninitialized

  func.func private @table(%odd: i1) -> memref<4xi16> {
    %evens = memref.get_global @evens : memref<4xi16>
    %odds = memref.get_global @odds : memref<4xi16>
    %chosen = arith.select %odd, %odds, %evens : memref<4xi16>
    return %chosen : memref<4xi16>
  }

  func.func private @other_table(%odd: i1) -> memref<4xi16> {
    %true = arith.constant true
    %even = arith.xori %odd, %true : i1
    %table = func.call @table(%even) : (i1) -> memref<4xi16>
    return %table : memref<4xi16>
  }

  func.func private @lookup(%odd: i1, %at: index) -> (i16, vector<5xi16>, i1) {
    %table = func.call @table(%odd) : (i1) -> memref<4xi16>
    %copy = memref.alloca() : memref<4xi16>
    memref.copy %table, %copy : memref<4xi16> to memref<4xi16>
    %x = memref.load %copy[%at] : memref<4xi16>
    %lanes = vector.broadcast %x : i16 to vector<5xi16>
    return %x, %lanes, %odd : i16, vector<5xi16>, i1
  }

  func.func private @first(%any: memref<*xi16>) -> i16 {
    %ranked = memref.cast %any : memref<*xi16> to memref<?xi16>
    %x = affine.load %ranked[0] : memref<?xi16>
    return %x : i16
  }

  func.func private @nothing() {
    return
  }

  func.func private @never_called(%x: f32) -> f32 {
    return %x : f32
  }

  gpu.func @returned_tables(%in: memref<16x2xi1>, %own: memref<4xi16>) kernel {
    %t = gpu.thread_id x
    %at = affine.apply affine_map<(t) -> (t mod 4)>(%t)
    %p = affine.load %in[symbol(%t), 0] : memref<16x2xi1>
    %q = affine.load %in[symbol(%t), 1] : memref<16x2xi1>
    %table = scf.if %p -> memref<4xi16> {
      %other = func.call @other_table(%q) : (i1) -> memref<4xi16>
      scf.yield %other : memref<4xi16>
    } else {
      scf.yield %own : memref<4xi16>
    }
    %x = memref.load %table[%at] : memref<4xi16>
    vector.print %x : i16

    %a:3 = func.call @lookup(%p, %at) : (i1, index) -> (i16, vector<5xi16>, i1)
    %b:3 = func.call @lookup(%q, %at) : (i1, index) -> (i16, vector<5xi16>, i1)
    func.call @nothing() : () -> ()
    vector.print %a#0 : i16
    vector.print %b#1 : vector<5xi16>
    vector.print %b#2 : i1

    %any = memref.cast %table : memref<4xi16> to memref<*xi16>
    %y = func.call @first(%any) : (memref<*xi16>) -> i16
    vector.print %y : i16
    gpu.return
  }

  // A prefix sum that swaps two workgroup buffers at each barrier.
  gpu.func @double_buffering(%data: memref<16xf32>) kernel {
    %c0 = index.constant 0
    %c1 = index.constant 1
    %c4 = index.constant 4
    %t = gpu.thread_id x
    %front = memref.get_global @front : !shared
    %back = memref.get_global @back : !shared
    %x = memref.load %data[%t] : memref<16xf32>
    memref.store %x, %front[%t] : !shared
    gpu.barrier
    %last:2 = scf.for %i = %c0 to %c4 step %c1 iter_args(%from = %front, %to = %back) -> (!shared, !shared) {
      %distance = index.shl %c1, %i
      %mine = memref.load %from[%t] : !shared
      %reaches = index.cmp uge(%t, %distance)
      %sum = scf.if %reaches -> f32 {
        %before = index.sub %t, %distance
        %theirs = memref.load %from[%before] : !shared
        %added = arith.addf %mine, %theirs : f32
        scf.yield %added : f32
      } else {
        scf.yield %mine : f32
      }
      memref.store %sum, %to[%t] : !shared
      gpu.barrier
      scf.yield %to, %from : !shared, !shared
    }
    %y = memref.load %last#0[%t] : !shared
    memref.store %y, %data[%t] : memref<16xf32>
    gpu.return
  }

  // A tree reduction in cf form: the barrier is in a loop, after a branch that not all take.
  gpu.func @barrier_among_branches(%data: memref<16xf32>) kernel {
    %c0 = index.constant 0
    %c1 = index.constant 1
    %c8 = index.constant 8
    %t = gpu.thread_id x
    %sums = memref.get_global @front : !shared
    %x = memref.load %data[%t] : memref<16xf32>
    memref.store %x, %sums[%t] : !shared
    cf.br ^round(%c8 : index)
  ^round(%half: index):
    gpu.barrier
    %more = index.cmp ugt(%half, %c0)
    cf.cond_br %more, ^test, ^done
  ^test:
    %active = index.cmp ult(%t, %half)
    cf.cond_br %active, ^add, ^next
  ^add:
    %other = index.add %t, %half
    %a = memref.load %sums[%t] : !shared
    %b = memref.load %sums[%other] : !shared
    %sum = arith.addf %a, %b : f32
    memref.store %sum, %sums[%t] : !shared
    cf.br ^next
  ^next:
    %smaller = index.shru %half, %c1
    cf.br ^round(%smaller : index)
  ^done:
    %total = memref.load %sums[%c0] : !shared
    vector.print %total : f32
    gpu.return
  }
}
