// Three large vectors take two arrays, and a splat takes none.
gpu.module @m {
  gpu.func @k() kernel { gpu.return }
  func.func @f(%m: memref<?xi32>, %x: i32) -> i32 {
    %c0 = arith.constant 0 : index
    %v = vector.load %m[%c0] : memref<?xi32>, vector<1000xi32>
    %splat = vector.broadcast %x : i32 to vector<1000xi32>
    %sum = arith.addi %v, %splat : vector<1000xi32>
    %square = arith.muli %sum, %sum : vector<1000xi32>
    %last = vector.extract %square[999] : i32 from vector<1000xi32>
    return %last : i32
  }
}

// -----

gpu.module @m {
  gpu.func @k() kernel { gpu.return }
  func.func @f(%m: memref<?xi32>, %x: i32) -> i32 {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c999 = arith.constant 999 : index
    %c1000 = arith.constant 1000 : index
    %second = memref.alloca() : memref<1000xi32>
    %first = memref.alloca() : memref<1000xi32>
    scf.for %i = %c0 to %c1000 step %c1 {
      %v = memref.load %m[%i] : memref<?xi32>
      memref.store %v, %first[%i] : memref<1000xi32>
    }
    scf.for %i = %c0 to %c1000 step %c1 {
      %v = memref.load %first[%i] : memref<1000xi32>
      %sum = arith.addi %v, %x : i32
      memref.store %sum, %second[%i] : memref<1000xi32>
    }
    scf.for %i = %c0 to %c1000 step %c1 {
      %a = memref.load %second[%i] : memref<1000xi32>
      %b = memref.load %second[%i] : memref<1000xi32>
      %square = arith.muli %a, %b : i32
      memref.store %square, %first[%i] : memref<1000xi32>
    }
    %last = memref.load %first[%c999] : memref<1000xi32>
    return %last : i32
  }
}
