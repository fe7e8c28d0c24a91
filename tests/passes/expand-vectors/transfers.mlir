// A lane that may be out of bounds is read behind a test. A plain transfer is a plain store.
gpu.module @m {
  gpu.func @k(%m: memref<?xf32>, %i: index, %pad: f32) kernel {
    %v = vector.transfer_read %m[%i], %pad : memref<?xf32>, vector<2xf32>
    vector.transfer_write %v, %m[%i] {in_bounds = [true]} : vector<2xf32>, memref<?xf32>
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @k(%m: memref<?xf32>, %i: index, %pad: f32) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %size = memref.dim %m, %c0 : memref<?xf32>
    %has_first = arith.cmpi ult, %i, %size : index
    %first = scf.if %has_first -> f32 {
      %x = memref.load %m[%i] : memref<?xf32>
      scf.yield %x : f32
    } else {
      scf.yield %pad : f32
    }
    %j = arith.addi %i, %c1 : index
    %has_second = arith.cmpi ult, %j, %size : index
    %second = scf.if %has_second -> f32 {
      %x = memref.load %m[%j] : memref<?xf32>
      scf.yield %x : f32
    } else {
      scf.yield %pad : f32
    }
    %v = vector.from_elements %first, %second : vector<2xf32>
    vector.store %v, %m[%i] : memref<?xf32>, vector<2xf32>
    gpu.return
  }
}
