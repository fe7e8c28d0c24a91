// One sum for each workgroup, by a tree in workgroup memory.
!partials = memref<256xf32, #gpu.address_space<workgroup>>
gpu.module @m {
  gpu.func @run(%x: memref<?xf32>, %sums: memref<?xf32>) workgroup(%partials: !partials)
      kernel attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [256, 1, 1]>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c128 = arith.constant 128 : index
    %t = gpu.thread_id x
    %i = gpu.global_id x
    %term = memref.load %x[%i] : memref<?xf32>
    memref.store %term, %partials[%t] : !partials
    gpu.barrier
    %done = scf.while (%half = %c128) : (index) -> index {
      %more = arith.cmpi ugt, %half, %c0 : index
      scf.condition(%more) %half : index
    } do {
    ^bb0(%half: index):
      %adds = arith.cmpi ult, %t, %half : index
      scf.if %adds {
        %other = arith.addi %t, %half : index
        %a = memref.load %partials[%t] : !partials
        %b = memref.load %partials[%other] : !partials
        %sum = arith.addf %a, %b : f32
        memref.store %sum, %partials[%t] : !partials
      }
      gpu.barrier
      %next = arith.shrui %half, %c1 : index
      scf.yield %next : index
    }
    %is_first = arith.cmpi eq, %t, %c0 : index
    scf.if %is_first {
      %group = gpu.block_id x
      %total = memref.load %partials[%c0] : !partials
      memref.store %total, %sums[%group] : memref<?xf32>
    }
    gpu.return
  }
}
