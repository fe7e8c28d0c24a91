// One decoding step of an attention layer: adds a key and a value to the cache, and attends to all
// that the cache holds so far.
!vector = memref<128xf32>
!row = memref<128xf32, strided<[1], offset: ?>>
!matrix = memref<128x128xf32>
!cache = memref<100x128xf32>

// out = weights * x
func.func private @project(%weights: !matrix, %x: !vector, %out: !row) {
  %c1 = arith.constant 1 : index
  %c128 = arith.constant 128 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%i, %ty, %tz) in (%sx = %c128, %sy = %c1, %sz = %c1) {
    %zero = arith.constant 0.0 : f32
    %dot = affine.for %j = 0 to 128 iter_args(%sum = %zero) -> f32 {
      %w = memref.load %weights[%i, %j] : !matrix
      %xj = memref.load %x[%j] : !vector
      %next = math.fma %w, %xj, %sum : f32
      affine.yield %next : f32
    }
    memref.store %dot, %out[%i] : !row
    gpu.terminator
  }
  return
}

// scores[t] = exp(keys[t] . query / sqrt(128))
func.func private @score(%keys: !cache, %query: !vector, %scores: memref<?xf32>, %count: index) {
  %c1 = arith.constant 1 : index
  gpu.launch blocks(%t, %by, %bz) in (%gx = %count, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %zero = arith.constant 0.0 : f32
    %scale = arith.constant 0.08838835 : f32
    %dot = affine.for %j = 0 to 128 iter_args(%sum = %zero) -> f32 {
      %k = memref.load %keys[%t, %j] : !cache
      %q = memref.load %query[%j] : !vector
      %next = math.fma %k, %q, %sum : f32
      affine.yield %next : f32
    }
    %scaled = arith.mulf %dot, %scale : f32
    %score = math.exp %scaled : f32
    memref.store %score, %scores[%t] : memref<?xf32>
    gpu.terminator
  }
  return
}

// y = the mean of the values, weighted by their scores
func.func private @mix(%values: !cache, %scores: memref<?xf32>, %count: index, %y: !vector) {
  %c1 = arith.constant 1 : index
  %c128 = arith.constant 128 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%i, %ty, %tz) in (%sx = %c128, %sy = %c1, %sz = %c1) {
    %c0 = arith.constant 0 : index
    %zero = arith.constant 0.0 : f32
    %sums:2 = scf.for %t = %c0 to %count step %c1 iter_args(%sum = %zero, %total = %zero)
        -> (f32, f32) {
      %score = memref.load %scores[%t] : memref<?xf32>
      %value = memref.load %values[%t, %i] : !cache
      %next_sum = math.fma %score, %value, %sum : f32
      %next_total = arith.addf %total, %score : f32
      scf.yield %next_sum, %next_total : f32, f32
    }
    %mean = arith.divf %sums#0, %sums#1 : f32
    memref.store %mean, %y[%i] : !vector
    gpu.terminator
  }
  return
}

func.func @step(%x: !vector, %position: index, %wq: !matrix, %wk: !matrix, %wv: !matrix,
                %keys: !cache, %values: !cache, %y: !vector) {
  %c1 = arith.constant 1 : index
  %count = arith.addi %position, %c1 : index
  %query = memref.alloc() : !vector
  %scores = memref.alloc(%count) : memref<?xf32>
  %q = memref.cast %query : !vector to !row
  %k = memref.subview %keys[%position, 0] [1, 128] [1, 1] : !cache to !row
  %v = memref.subview %values[%position, 0] [1, 128] [1, 1] : !cache to !row
  call @project(%wq, %x, %q) : (!matrix, !vector, !row) -> ()
  call @project(%wk, %x, %k) : (!matrix, !vector, !row) -> ()
  call @project(%wv, %x, %v) : (!matrix, !vector, !row) -> ()
  call @score(%keys, %query, %scores, %count) : (!cache, !vector, memref<?xf32>, index) -> ()
  call @mix(%values, %scores, %count, %y) : (!cache, memref<?xf32>, index, !vector) -> ()
  return
}
