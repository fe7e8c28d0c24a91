// Kernels share the host's mutable globals, however deep the calls that reach them.
memref.global "private" @counts : memref<4xi32> = dense<[1, 2, 3, 4]>
memref.global "private" @step : memref<i32> = dense<10>

func.func private @advance(%i: index) {
  %counts = memref.get_global @counts : memref<4xi32>
  %count = memref.load %counts[%i] : memref<4xi32>
  %next = call @stepped(%count) : (i32) -> i32
  memref.store %next, %counts[%i] : memref<4xi32>
  return
}

func.func private @stepped(%count: i32) -> i32 {
  %step = memref.get_global @step : memref<i32>
  %by = memref.load %step[] : memref<i32>
  %next = arith.addi %count, %by : i32
  return %next : i32
}

func.func @main() {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c4, %sy = %c1, %sz = %c1) {
    func.call @advance(%tx) : (index) -> ()
    gpu.terminator
  }
  call @advance(%c1) : (index) -> ()
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %step = memref.get_global @step : memref<i32>
    %hundred = arith.constant 100 : i32
    memref.store %hundred, %step[] : memref<i32>
    func.call @advance(%tx) : (index) -> ()
    gpu.terminator
  }
  %counts = memref.get_global @counts : memref<4xi32>
  %all = vector.load %counts[%c1] : memref<4xi32>, vector<3xi32>
  vector.print %all : vector<3xi32>
  // > ( 22, 13, 14 )
  %c0 = arith.constant 0 : index
  %first = memref.load %counts[%c0] : memref<4xi32>
  vector.print %first : i32
  // > 111
  return
}
