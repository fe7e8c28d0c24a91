// Loops of %n steps, for `benchmarks scaling`. %m has more than twice that many elements.
!view = memref<?xf32, strided<[1], offset: ?>>

func.func private @read_row() -> memref<?xf32>

func.func private @touch(%view: !view) {
  %c1 = arith.constant 1 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %one = arith.constant 1.0 : f32
    memref.store %one, %view[%tx] : !view
    gpu.terminator
  }
  return
}

// Every other element, from the last to the first.
func.func private @element(%m: memref<?xf32>, %n: index, %step: index) -> !view {
  %c1 = arith.constant 1 : index
  %at = affine.apply affine_map<()[n, step] -> ((n - step) * 2)>()[%n, %step]
  %view = memref.subview %m[%at] [%c1] [1] : memref<?xf32> to !view
  return %view : !view
}

func.func @launches(%m: memref<?xf32>, %n: index) {
  %view = memref.cast %m : memref<?xf32> to !view
  affine.for %step = 0 to %n {
    func.call @touch(%view) : (!view) -> ()
  }
  return
}

func.func @views(%m: memref<?xf32>, %n: index) {
  affine.for %step = 0 to %n {
    %view = func.call @element(%m, %n, %step) : (memref<?xf32>, index, index) -> !view
    func.call @touch(%view) : (!view) -> ()
  }
  return
}

func.func @allocations(%m: memref<?xf32>, %n: index) {
  affine.for %step = 0 to %n {
    %new = memref.alloc() : memref<512xf32>
    %view = memref.cast %new : memref<512xf32> to !view
    func.call @touch(%view) : (!view) -> ()
  }
  return
}

func.func @fills(%m: memref<?xf32>, %n: index) {
  %one = arith.constant 1.0 : f32
  affine.for %step = 0 to %n {
    %view = func.call @element(%m, %n, %step) : (memref<?xf32>, index, index) -> !view
    gpu.memset %view, %one : !view, f32
  }
  return
}

func.func @rows(%m: memref<?xf32>, %n: index) {
  affine.for %step = 0 to %n {
    %row = func.call @read_row() : () -> memref<?xf32>
  }
  return
}
