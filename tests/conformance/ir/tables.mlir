// Constant tables of each element type, indexed at run time, viewed, copied and passed on.
gpu.module @kernels {
  memref.global "private" constant @flags : memref<5xi1> = dense<[true, false, false, true, true]>
  memref.global "private" constant @bytes : memref<7xi8> = dense<[-128, -1, 0, 1, 127, 77, -3]>
  memref.global "private" constant @shorts : memref<3xi16> = dense<"0x0080FF7F3412">
  memref.global "private" constant @places : memref<3xindex> = dense<[2, -5, 70000]>
  memref.global "private" constant @halves : memref<3xf16> = dense<[0.1, -65504.0, 5.96e-08]>
  memref.global "private" constant @brains : memref<3xbf16> = dense<[0.1, -3.0e38, 0x7F80]>
  memref.global "private" constant @splat : memref<100xf32> = dense<0xFF800000>
  memref.global "private" constant @single : memref<i32> = dense<-42>
  memref.global "private" constant @grid : memref<3x4xf32> =
      dense<[[1.0, 2.0, 3.0, 4.0], [5.0, 6.0, 7.0, 8.0], [9.0, 10.0, 11.0, 12.0]]> {alignment = 16}
  memref.global "private" constant @unused : memref<2xi32> = dense<[1, 2]>

  func.func @last(%values: memref<?xi8>) -> i8 {
    %c0 = index.constant 0
    %size = memref.dim %values, %c0 : memref<?xi8>
    %value = affine.load %values[symbol(%size) - 1] : memref<?xi8>
    return %value : i8
  }

  gpu.func @tables(%in: memref<7xi8>, %out: memref<16x4xf32>) kernel {
    %t = gpu.thread_id x
    %flags = memref.get_global @flags : memref<5xi1>
    %bytes = memref.get_global @bytes : memref<7xi8>
    %shorts = memref.get_global @shorts : memref<3xi16>
    %places = memref.get_global @places : memref<3xindex>
    %halves = memref.get_global @halves : memref<3xf16>
    %brains = memref.get_global @brains : memref<3xbf16>
    %splat = memref.get_global @splat : memref<100xf32>
    %single = memref.get_global @single : memref<i32>
    %grid = memref.get_global @grid : memref<3x4xf32>
    %third = affine.apply affine_map<(t) -> (t mod 3)>(%t)

    %flag = affine.load %flags[symbol(%t) mod 5] : memref<5xi1>
    %byte = affine.load %bytes[symbol(%t) mod 7] : memref<7xi8>
    %extended = arith.extsi %byte : i8 to i32
    %short = memref.load %shorts[%third] : memref<3xi16>
    %place = memref.load %places[%third] : memref<3xindex>
    %half = memref.load %halves[%third] : memref<3xf16>
    %brain = memref.load %brains[%third] : memref<3xbf16>
    %same = memref.load %splat[%t] : memref<100xf32>
    %only = memref.load %single[] : memref<i32>
    vector.print %flag : i1
    vector.print %extended : i32
    vector.print %short : i16
    vector.print %place : index
    vector.print %half : f16
    vector.print %brain : bf16
    vector.print %same : f32
    vector.print %only : i32

    %c1 = index.constant 1
    %run = vector.load %grid[%third, %c1] : memref<3x4xf32>, vector<3xf32>
    vector.print %run : vector<3xf32>
    %from = memref.subview %grid[%third, 0] [1, 4] [1, 1]
        : memref<3x4xf32> to memref<4xf32, strided<[1], offset: ?>>
    %to = memref.subview %out[%t, 0] [1, 4] [1, 1]
        : memref<16x4xf32> to memref<4xf32, strided<[1], offset: ?>>
    memref.copy %from, %to
        : memref<4xf32, strided<[1], offset: ?>> to memref<4xf32, strided<[1], offset: ?>>

    %either = arith.select %flag, %bytes, %in : memref<7xi8>
    %sized = memref.cast %either : memref<7xi8> to memref<?xi8>
    %end = func.call @last(%sized) : (memref<?xi8>) -> i8
    vector.print %end : i8
    gpu.return
  }
}
