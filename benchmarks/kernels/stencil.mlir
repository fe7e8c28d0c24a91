// One step of the five-point heat stencil. The border of the output is left alone.
!field = memref<?x?xf32>
gpu.module @m {
  gpu.func @run(%u: !field, %out: !field)
      kernel attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [32, 8, 1]>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %fifth = arith.constant 0.2 : f32
    %rows = memref.dim %u, %c0 : !field
    %cols = memref.dim %u, %c1 : !field
    %left = gpu.global_id x
    %above = gpu.global_id y
    %x = arith.addi %left, %c1 : index
    %y = arith.addi %above, %c1 : index
    %right = arith.addi %left, %c2 : index
    %below = arith.addi %above, %c2 : index
    %x_inside = arith.cmpi slt, %right, %cols : index
    %y_inside = arith.cmpi slt, %below, %rows : index
    %inside = arith.andi %x_inside, %y_inside : i1
    scf.if %inside {
      %centre = memref.load %u[%y, %x] : !field
      %west = memref.load %u[%y, %left] : !field
      %east = memref.load %u[%y, %right] : !field
      %north = memref.load %u[%above, %x] : !field
      %south = memref.load %u[%below, %x] : !field
      %two = arith.addf %centre, %west : f32
      %three = arith.addf %two, %east : f32
      %four = arith.addf %three, %north : f32
      %five = arith.addf %four, %south : f32
      %mean = arith.mulf %five, %fifth : f32
      memref.store %mean, %out[%y, %x] : !field
    }
    gpu.return
  }
}
