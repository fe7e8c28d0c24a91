// Spellings of MLIR 19 that MLIR 22 has changed.
gpu.module @older {
  gpu.func @all(%a: memref<8xi32>, %v: vector<4xi32>, %t: vector<2x4xi32>, %n: index, %i: i32) kernel
      attributes {gpu.known_block_size = array<i32: 4, 1, 1>} {
    %0 = vector.splat %i : vector<4xi32>
    %1 = vector.extractelement %v[%i : i32] : vector<4xi32>
    %2 = vector.insertelement %1, %0[%n : index] : vector<4xi32>
    %3 = vector.shuffle %v, %2 [7, 0] : vector<4xi32>, vector<4xi32>
    %4 = vector.constant_mask [2] : vector<4xi1>
    %5 = vector.multi_reduction <add>, %t, %v [0] : vector<2x4xi32> to vector<4xi32>
    %6 = vector.transfer_read %a[%n], %i : memref<8xi32>, vector<4xi32>
    %7 = memref.atomic_rmw assign %i, %a[%n] : (i32, memref<8xi32>) -> i32
    %8 = memref.atomic_rmw mins %i, %a[%n] : (i32, memref<8xi32>) -> i32
    memref.assume_alignment %a, 16 : memref<8xi32>
    %9:2 = affine.delinearize_index %n into (%n, %n) : index, index
    gpu.printf "%d %d\n" %i, %1 : i32, i32
    gpu.printf "none\n"
    gpu.return
  }
}
