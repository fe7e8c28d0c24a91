// options: checked
// The load may be anywhere. The store is known to be in bounds.
gpu.module @m {
  gpu.func @k(%from: memref<8xi32>, %to: memref<8xi32>, %i: index)
      kernel attributes {known_block_size = array<i32: 8, 1, 1>} {
    %t = gpu.thread_id x
    %x = memref.load %from[%i] : memref<8xi32>
    memref.store %x, %to[%t] : memref<8xi32>
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @k(%from: memref<8xi32>, %to: memref<8xi32>, %i: index)
      kernel attributes {known_block_size = array<i32: 8, 1, 1>, gpuspv.checked} {
    %c8 = arith.constant 8 : index
    %t = gpu.thread_id x
    %inside = arith.cmpi ult, %i, %c8 : index
    func.call @gpuspv.check(%inside, %i, %c8)
        {gpuspv.message = "'memref.load': index {index} is out of bounds: the size is {size}"}
        : (i1, index, index) -> ()
    %x = scf.if %inside -> i32 {
      %loaded = memref.load %from[%i] : memref<8xi32>
      scf.yield %loaded : i32
    } else {
      %nothing = ub.poison : i32
      scf.yield %nothing : i32
    }
    memref.store %x, %to[%t] : memref<8xi32>
    gpu.return
  }
  func.func private @gpuspv.check(i1, index, index)
}
