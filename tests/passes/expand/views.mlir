// Only what a type leaves open is asked of the source, and a view of a view asks nothing.
!tile = memref<4x8xf32, strided<[?, 1], offset: ?>>
!turned = memref<8x4xf32, strided<[1, ?], offset: ?>>
gpu.module @m {
  gpu.func @k() kernel { gpu.return }
  func.func @tile(%m: memref<?x?xf32>, %i: index, %j: index) -> !turned {
    %tile = memref.subview %m[%i, %j] [4, 8] [1, 1] : memref<?x?xf32> to !tile
    %turned = memref.transpose %tile (a, b) -> (b, a) : !tile to !turned
    return %turned : !turned
  }
}

// -----

!tile = memref<4x8xf32, strided<[?, 1], offset: ?>>
!turned = memref<8x4xf32, strided<[1, ?], offset: ?>>
gpu.module @m {
  gpu.func @k() kernel { gpu.return }
  func.func @tile(%m: memref<?x?xf32>, %i: index, %j: index) -> !turned {
    %base, %zero, %sizes:2, %strides:2 = memref.extract_strided_metadata %m
        : memref<?x?xf32> -> memref<f32>, index, index, index, index, index
    %row = arith.muli %i, %strides#0 : index
    %offset = arith.addi %row, %j : index
    %tile = memref.reinterpret_cast %m to offset: [%offset], sizes: [4, 8], strides: [%strides#0, 1]
        : memref<?x?xf32> to !tile
    %turned = memref.reinterpret_cast %tile
        to offset: [%offset], sizes: [8, 4], strides: [1, %strides#0] : !tile to !turned
    return %turned : !turned
  }
}
