// Every op of memref.
!shared = memref<4xf32, #gpu.address_space<workgroup>>
!window = memref<?x4xf32, strided<[8, 2], offset: ?>>
#transposed = affine_map<(d0, d1)[s0] -> (d0 + d1 * 4 + s0)>
gpu.module @memory {
  memref.global "private" constant @table : memref<2x2xf32> = dense<[[1.0, 2.0], [3.0, 4.0]]>
  memref.global @"a \"quoted\" name" : memref<i8> = dense<-1> {alignment = 16}
  memref.global "private" @scratch : !shared = uninitialized
  memref.global "private" @elsewhere : memref<2xi1>
  gpu.func @all(%a: memref<8x8xf32>, %d: memref<?xi32, #spirv.storage_class<StorageBuffer>>,
                %bytes: memref<64xi8>, %t: memref<4x4xf32, #transposed>, %n: index, %f: f32, %i: i32)
      workgroup(%w: !shared) private(%p: memref<2xf32, 5>) kernel {
    %0 = memref.load %a[%n, %n] {nontemporal = true} : memref<8x8xf32>
    memref.store %0, %w[%n] {alignment = 4} : !shared
    %1 = memref.alloca(%n) : memref<?x2xvector<2xf32>>
    %2 = memref.alloc() {alignment = 64} : memref<4xf32, 3>
    memref.dealloc %2 : memref<4xf32, 3>
    %3 = memref.realloc %bytes(%n) : memref<64xi8> to memref<?xi8>
    %4 = memref.alloca_scope -> f32 {
      memref.alloca_scope.return %f : f32
    }
    memref.copy %t, %t : memref<4x4xf32, #transposed> to memref<4x4xf32, #transposed>
    %5 = memref.dim %a, %n : memref<8x8xf32>
    %6 = memref.rank %a : memref<8x8xf32>
    %7 = memref.atomic_rmw andi %i, %d[%n] : (i32, memref<?xi32, #spirv.storage_class<StorageBuffer>>) -> i32
    %8 = memref.generic_atomic_rmw %w[%n] : !shared {
    ^bb0(%old: f32):
      %new = arith.mulf %old, %f : f32
      memref.atomic_yield %new : f32
    }
    %9 = memref.get_global @table : memref<2x2xf32>
    %10 = memref.get_global @"a \"quoted\" name" : memref<i8>
    memref.prefetch %a[%n, %n], write, locality<2>, data : memref<8x8xf32>
    %11 = memref.subview %a[%n, 0] [%n, 4] [1, 2] : memref<8x8xf32> to !window
    %12 = memref.subview %a[0, 3] [8, 1] [1, 1] : memref<8x8xf32> to memref<8xf32, strided<[8], offset: 3>>
    %13 = memref.reinterpret_cast %a to offset: [%n], sizes: [%n, 4], strides: [8, 2] : memref<8x8xf32> to !window
    %14 = memref.cast %a : memref<8x8xf32> to memref<?x8xf32, strided<[?, 1], offset: ?>>
    %15 = memref.cast %a : memref<8x8xf32> to memref<*xf32>
    %16 = memref.memory_space_cast %a : memref<8x8xf32> to memref<8x8xf32, 1>
    %17 = memref.expand_shape %a [[0, 1], [2]] output_shape [2, 4, 8] : memref<8x8xf32> into memref<2x4x8xf32>
    %18 = memref.expand_shape %11 [[0, 1], [2]] output_shape [%n, 2, 4] : !window into memref<?x2x4xf32, strided<[16, 8, 2], offset: ?>>
    %19 = memref.collapse_shape %11 [[0, 1]] : !window into memref<?xf32, strided<[2], offset: ?>>
    %20 = memref.view %bytes[%n][%n] : memref<64xi8> to memref<?x2xf32>
    %21 = memref.transpose %a (i, j) -> (j, i) : memref<8x8xf32> to memref<8x8xf32, strided<[1, 8]>>
    %shape = memref.alloca() : memref<1xindex>
    %22 = memref.reshape %a(%shape) : (memref<8x8xf32>, memref<1xindex>) -> memref<64xf32>
    %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %11 : !window -> memref<f32>, index, index, index, index, index
    %23 = memref.extract_aligned_pointer_as_index %a : memref<8x8xf32> -> index
    %24 = memref.assume_alignment %a, 16 : memref<8x8xf32>
    %25 = arith.addi %sizes#1, %strides#0 : index
    %26:2 = memref.distinct_objects %a, %bytes : memref<8x8xf32>, memref<64xi8>
    %27 = vector.type_cast %a : memref<8x8xf32> to memref<8xvector<8xf32>>
    gpu.return
  }
}
