// Kernels in the forms that passes leave, for forms.c.
gpu.module @checks {
  gpu.func @pick(%out: memref<2xi32>, %i: i32, %faults: memref<5xi32> {gpuspv.role = "faults"}) kernel
      attributes {known_block_size = array<i32: 1, 1, 1>,
                  gpuspv.faults = ["unused", "a.mlir:3:4: {index} of {size}; 100%s {{index}} \22?\22"]} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c3 = arith.constant 3 : index
    %c4 = arith.constant 4 : index
    %zero = arith.constant 0 : i32
    %two = arith.constant 2 : i32
    %inside = arith.cmpi ult, %i, %two : i32
    scf.if %inside {
      %at = arith.index_cast %i : i32 to index
      memref.store %two, %out[%at] : memref<2xi32>
    } else {
      %before = memref.atomic_rmw maxu %two, %faults[%c0] : (i32, memref<5xi32>) -> i32
      %first = arith.cmpi eq, %before, %zero : i32
      scf.if %first {
        %c31 = arith.constant 31 : i32
        %sign = arith.shrsi %i, %c31 : i32
        memref.store %i, %faults[%c1] : memref<5xi32>
        memref.store %sign, %faults[%c2] : memref<5xi32>
        memref.store %zero, %faults[%c3] : memref<5xi32>
        memref.store %two, %faults[%c4] : memref<5xi32>
      }
    }
    gpu.return
  }

  gpu.func @fail(%faults: memref<5xi32> {gpuspv.role = "faults"}) kernel
      attributes {known_block_size = array<i32: 1, 1, 1>, gpuspv.faults = ["always"]} {
    %c0 = arith.constant 0 : index
    %one = arith.constant 1 : i32
    memref.store %one, %faults[%c0] : memref<5xi32>
    gpu.return
  }
}

gpu.module @shapes {
  // The copy stores another value than it should, so that the scenario can tell which one ran.
  gpu.func @store(%out: memref<i32>, %n: i32, %x: f32, %on: i1) kernel
      attributes {known_block_size = array<i32: 1, 1, 1>} {
    memref.store %n, %out[] : memref<i32>
    gpu.return
  }
  gpu.func @store_for_constants(%out: memref<i32>, %n: i32, %x: f32, %on: i1) kernel
      attributes {known_block_size = array<i32: 1, 1, 1>, gpuspv.specializes = @store,
                  gpuspv.constants = [[1, -7 : i32], [2, 0.5 : f32], [3, true]]} {
    %mark = arith.constant 1234 : i32
    memref.store %mark, %out[] : memref<i32>
    gpu.return
  }

  gpu.func @scaled(%out: memref<2xi32>) kernel
      attributes {known_block_size = array<i32: 1, 2, 1>, gpuspv.grid_scale = array<i64: 2, 3>} {
    %row = gpu.thread_id y
    %groups = gpu.grid_dim x
    %count = arith.index_cast %groups : index to i32
    memref.store %count, %out[%row] : memref<2xi32>
    gpu.return
  }

  gpu.func @far(%row: memref<2xi32, strided<[1], offset: ?>>, %last: memref<1xi8, strided<[1], offset: 150000001>>) kernel
      attributes {known_block_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %x = memref.load %row[%c0] : memref<2xi32, strided<[1], offset: ?>>
    %y = arith.addi %x, %x : i32
    %narrow = arith.trunci %y : i32 to i8
    memref.store %y, %row[%c1] : memref<2xi32, strided<[1], offset: ?>>
    memref.store %narrow, %last[%c0] : memref<1xi8, strided<[1], offset: 150000001>>
    gpu.return
  }

  gpu.func @touch(%all: memref<?xi8>) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
    gpu.return
  }

  gpu.func @swap(%from: memref<2xi32>, %to: memref<2xi32>) kernel
      attributes {known_block_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %x = memref.load %from[%c0] : memref<2xi32>
    %y = memref.load %from[%c1] : memref<2xi32>
    memref.store %y, %to[%c0] : memref<2xi32>
    memref.store %x, %to[%c1] : memref<2xi32>
    gpu.return
  }
}

gpu.module @floats {
  gpu.func @exact(%out: memref<f32>, %x: f32) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
    %square = arith.mulf %x, %x : f32
    memref.store %square, %out[] : memref<f32>
    gpu.return
  }
  gpu.func @fast(%out: memref<f32>, %x: f32) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
    %square = arith.mulf %x, %x fastmath<fast> : f32
    memref.store %square, %out[] : memref<f32>
    gpu.return
  }
}

gpu.module @tables {
  memref.global "private" constant @squares : memref<130xi64> = dense<[
    0, 1, 4, 9, 16, 25, 36, 49, 64, 81, 100, 121, 144, 169, 196, 225, 256, 289, 324, 361, 400, 441,
    484, 529, 576, 625, 676, 729, 784, 841, 900, 961, 1024, 1089, 1156, 1225, 1296, 1369, 1444,
    1521, 1600, 1681, 1764, 1849, 1936, 2025, 2116, 2209, 2304, 2401, 2500, 2601, 2704, 2809, 2916,
    3025, 3136, 3249, 3364, 3481, 3600, 3721, 3844, 3969, 4096, 4225, 4356, 4489, 4624, 4761, 4900,
    5041, 5184, 5329, 5476, 5625, 5776, 5929, 6084, 6241, 6400, 6561, 6724, 6889, 7056, 7225, 7396,
    7569, 7744, 7921, 8100, 8281, 8464, 8649, 8836, 9025, 9216, 9409, 9604, 9801, 10000, 10201,
    10404, 10609, 10816, 11025, 11236, 11449, 11664, 11881, 12100, 12321, 12544, 12769, 12996,
    13225, 13456, 13689, 13924, 14161, 14400, 14641, 14884, 15129, 15376, 15625, 15876, 16129,
    16384, 16641]>
  func.func @square(%i: index) -> i32 {
    %table = memref.get_global @squares : memref<130xi64>
    %wide = memref.load %table[%i] : memref<130xi64>
    %square = arith.trunci %wide : i64 to i32
    return %square : i32
  }
  gpu.func @look_up(%out: memref<i32>, %i: index) kernel
      attributes {known_block_size = array<i32: 1, 1, 1>} {
    %square = func.call @square(%i) : (index) -> i32
    memref.store %square, %out[] : memref<i32>
    gpu.return
  }
  gpu.func @checked(%out: memref<i32>, %i: index, %faults: memref<5xi32> {gpuspv.role = "faults"}) kernel
      attributes {known_block_size = array<i32: 1, 1, 1>, gpuspv.faults = ["never"]} {
    %square = func.call @square(%i) : (index) -> i32
    memref.store %square, %out[] : memref<i32>
    gpu.return
  }
}

gpu.module @same_table {
  memref.global "private" constant @squares : memref<130xi64> = dense<[
    0, 1, 4, 9, 16, 25, 36, 49, 64, 81, 100, 121, 144, 169, 196, 225, 256, 289, 324, 361, 400, 441,
    484, 529, 576, 625, 676, 729, 784, 841, 900, 961, 1024, 1089, 1156, 1225, 1296, 1369, 1444,
    1521, 1600, 1681, 1764, 1849, 1936, 2025, 2116, 2209, 2304, 2401, 2500, 2601, 2704, 2809, 2916,
    3025, 3136, 3249, 3364, 3481, 3600, 3721, 3844, 3969, 4096, 4225, 4356, 4489, 4624, 4761, 4900,
    5041, 5184, 5329, 5476, 5625, 5776, 5929, 6084, 6241, 6400, 6561, 6724, 6889, 7056, 7225, 7396,
    7569, 7744, 7921, 8100, 8281, 8464, 8649, 8836, 9025, 9216, 9409, 9604, 9801, 10000, 10201,
    10404, 10609, 10816, 11025, 11236, 11449, 11664, 11881, 12100, 12321, 12544, 12769, 12996,
    13225, 13456, 13689, 13924, 14161, 14400, 14641, 14884, 15129, 15376, 15625, 15876, 16129,
    16384, 16641]>
  gpu.func @look_up(%out: memref<i32>, %i: index) kernel
      attributes {known_block_size = array<i32: 1, 1, 1>} {
    %table = memref.get_global @squares : memref<130xi64>
    %wide = memref.load %table[%i] : memref<130xi64>
    %square = arith.trunci %wide : i64 to i32
    memref.store %square, %out[] : memref<i32>
    gpu.return
  }
}
