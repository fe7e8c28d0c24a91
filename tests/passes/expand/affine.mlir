// Bounds become maxima and minima, and a division by a power of two a shift or a mask.
gpu.module @m {
  gpu.func @k(%n: index, %m: memref<?x4xindex>) kernel {
    affine.for %i = 0 to min affine_map<()[n] -> (n, 64)>()[%n] step 2 {
      affine.if affine_set<(i) : (i - 6 >= 0)>(%i) {
        %rest = affine.apply affine_map<(i) -> (i mod 3)>(%i)
        affine.store %rest, %m[%i floordiv 4, %i mod 4] : memref<?x4xindex>
      }
    }
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @k(%n: index, %m: memref<?x4xindex>) kernel {
    %c0 = arith.constant 0 : index
    %c2 = arith.constant 2 : index
    %c3 = arith.constant 3 : index
    %c64 = arith.constant 64 : index
    %minus6 = arith.constant -6 : index
    %end = arith.minsi %n, %c64 : index
    scf.for %i = %c0 to %end step %c2 {
      %shifted = arith.addi %i, %minus6 : index
      %inside = arith.cmpi sge, %shifted, %c0 : index
      scf.if %inside {
        %signed = arith.remsi %i, %c3 : index
        %negative = arith.cmpi slt, %signed, %c0 : index
        %raised = arith.addi %signed, %c3 : index
        %rest = arith.select %negative, %raised, %signed : index
        %row = arith.shrsi %i, %c2 : index
        %column = arith.andi %i, %c3 : index
        memref.store %rest, %m[%row, %column] : memref<?x4xindex>
      }
    }
    gpu.return
  }
}
