// Memrefs whose elements are vectors. The last dimension is padded to a power of two.
// types: i8 f16 f32
!shared = memref<16xvector<3x!t>, #gpu.address_space<workgroup>>
gpu.module @kernels {
  memref.global "private" @exchange : !shared = uninitialized

  gpu.func @vector_elements(
      %threes: memref<16xvector<3x!t>>,
      %fours: memref<16x2xvector<4x!t>>,
      %fives: memref<16xvector<5x!t>>,
      %tiles: memref<16xvector<2x2x!t>>,
      %ones: memref<16xvector<1x!t>>) kernel {
    %c0 = index.constant 0
    %c1 = index.constant 1
    %t = gpu.thread_id x
    %three = memref.load %threes[%t] : memref<16xvector<3x!t>>
    %four = memref.load %fours[%t, %c1] : memref<16x2xvector<4x!t>>
    %five = memref.load %fives[%t] : memref<16xvector<5x!t>>
    %tile = memref.load %tiles[%t] : memref<16xvector<2x2x!t>>
    %one = memref.load %ones[%t] : memref<16xvector<1x!t>>

    %shared = memref.get_global @exchange : !shared
    memref.store %three, %shared[%t] : !shared
    gpu.barrier
    %theirs = affine.load %shared[15 - symbol(%t)] : !shared
    vector.print %theirs : vector<3x!t>

    %own = memref.alloca() : memref<2xvector<5x!t>>
    %mixed = vector.shuffle %one, %four [4, 0, 1, 3, 2] : vector<1x!t>, vector<4x!t>
    memref.store %five, %own[%c0] : memref<2xvector<5x!t>>
    memref.store %mixed, %own[%c1] : memref<2xvector<5x!t>>
    %picked = affine.load %own[symbol(%t) mod 2] : memref<2xvector<5x!t>>
    vector.print %picked : vector<5x!t>

    %row = memref.subview %fours[%t, 0] [1, 2] [1, 1]
        : memref<16x2xvector<4x!t>> to memref<2xvector<4x!t>, strided<[1], offset: ?>>
    %flat = vector.shape_cast %tile : vector<2x2x!t> to vector<4x!t>
    %folded = vector.shape_cast %four : vector<4x!t> to vector<2x2x!t>
    memref.store %flat, %row[%c0] : memref<2xvector<4x!t>, strided<[1], offset: ?>>
    memref.store %folded, %tiles[%t] : memref<16xvector<2x2x!t>>
    %again = vector.load %fours[%t, %c0] : memref<16x2xvector<4x!t>>, vector<4x!t>
    vector.store %again, %fours[%t, %c1] : memref<16x2xvector<4x!t>>, vector<4x!t>
    gpu.return
  }
}
