// y = W x, for 4-bit weights. A workgroup of 64 threads computes 8 rows.
!words = memref<?x?xi32>
!floats = memref<?xf32>
!sums = memref<8x8xf32, #gpu.address_space<workgroup>>

gpu.module @matvec {
  func.func private @unpack(i32) -> vector<8xf32>

  // One thread's share of a row: every `step`th word, from the `first`.
  func.func private @share(%w: !words, %scales: !floats, %x: !floats,
                           %row: index, %first: index, %step: index) -> f32 {
    %c1 = arith.constant 1 : index
    %c8 = arith.constant 8 : index
    %zeros = arith.constant dense<0.0> : vector<8xf32>
    %words = memref.dim %w, %c1 : !words
    %sums = scf.for %i = %first to %words step %step iter_args(%before = %zeros) -> vector<8xf32> {
      %word = memref.load %w[%row, %i] : !words
      %weights = func.call @unpack(%word) : (i32) -> vector<8xf32>
      %column = arith.muli %i, %c8 : index
      %inputs = vector.load %x[%column] : !floats, vector<8xf32>
      %products = arith.mulf %weights, %inputs fastmath<contract> : vector<8xf32>
      %after = arith.addf %before, %products fastmath<contract> : vector<8xf32>
      scf.yield %after : vector<8xf32>
    }
    %sum = vector.reduction <add>, %sums : vector<8xf32> into f32
    %scale = memref.load %scales[%row] : !floats
    %scaled = arith.mulf %sum, %scale : f32
    return %scaled : f32
  }

  // Any device: eight threads share a row, and add up their shares in workgroup memory.
  gpu.func @q4(%w: !words, %scales: !floats, %x: !floats, %y: !floats) workgroup(%sums: !sums)
      kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c8 = arith.constant 8 : index
    %rows = memref.dim %y, %c0 : !floats
    %thread = gpu.thread_id x
    %group = gpu.block_id x
    %team = arith.divui %thread, %c8 : index
    %member = arith.remui %thread, %c8 : index
    %top = arith.muli %group, %c8 : index
    %row = arith.addi %top, %team : index
    %is_inside = arith.cmpi ult, %row, %rows : index
    scf.if %is_inside {
      %share = func.call @share(%w, %scales, %x, %row, %member, %c8)
          : (!words, !floats, !floats, index, index, index) -> f32
      memref.store %share, %sums[%team, %member] : !sums
    }
    gpu.barrier
    %is_first = arith.cmpi eq, %member, %c0 : index
    %writes = arith.andi %is_inside, %is_first : i1
    scf.if %writes {
      %shares = vector.load %sums[%team, %c0] : !sums, vector<8xf32>
      %sum = vector.reduction <add>, %shares : vector<8xf32> into f32
      memref.store %sum, %y[%row] : !floats
    }
    gpu.return
  }

  // With subgroup arithmetic: a subgroup takes a row, and needs no memory and no barrier.
  gpu.func @q4_subgroups(%w: !words, %scales: !floats, %x: !floats, %y: !floats)
      kernel attributes {gpuspv.variant_of = @q4} {
    %c0 = arith.constant 0 : index
    %c8 = arith.constant 8 : index
    %rows = memref.dim %y, %c0 : !floats
    %threads = gpu.block_dim x
    %group = gpu.block_id x
    %lane = gpu.lane_id
    %subgroup = gpu.subgroup_id : index
    %subgroups = gpu.num_subgroups : index
    %size = gpu.subgroup_size : index
    %lanes = arith.minui %size, %threads : index
    %top = arith.muli %group, %c8 : index
    %first = arith.addi %top, %subgroup : index
    %below = arith.addi %top, %c8 : index
    %end = arith.minui %below, %rows : index
    scf.for %row = %first to %end step %subgroups {
      %share = func.call @share(%w, %scales, %x, %row, %lane, %lanes)
          : (!words, !floats, !floats, index, index, index) -> f32
      %sum = gpu.subgroup_reduce add %share uniform : (f32) -> f32
      %is_first = arith.cmpi eq, %lane, %c0 : index
      scf.if %is_first {
        memref.store %sum, %y[%row] : !floats
      }
    }
    gpu.return
  }
}
