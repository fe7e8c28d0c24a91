// Types become vectors of two, a global gets a last dimension, and fast-math flags carry over.
gpu.module @m {
  memref.global "private" constant @i : memref<complex<f32>> = dense<(0.0, 1.0)>
  gpu.func @k(%n: index, %m: memref<?xcomplex<f32>>) kernel {
    %global = memref.get_global @i : memref<complex<f32>>
    %i = memref.load %global[] : memref<complex<f32>>
    %z = complex.conj %i fastmath<nnan> : complex<f32>
    memref.store %z, %m[%n] : memref<?xcomplex<f32>>
    gpu.return
  }
}

// -----

gpu.module @m {
  memref.global "private" constant @i : memref<2xf32> = dense<[0.0, 1.0]>
  gpu.func @k(%n: index, %m: memref<?xvector<2xf32>>) kernel
      attributes {gpuspv.complex_arguments = array<i64: 1>} {
    %parts = memref.get_global @i : memref<2xf32>
    %global = vector.type_cast %parts : memref<2xf32> to memref<vector<2xf32>>
    %i = memref.load %global[] : memref<vector<2xf32>>
    %re = vector.extract %i[0] : f32 from vector<2xf32>
    %im = vector.extract %i[1] : f32 from vector<2xf32>
    %minus = arith.negf %im fastmath<nnan> : f32
    %z = vector.from_elements %re, %minus : vector<2xf32>
    memref.store %z, %m[%n] : memref<?xvector<2xf32>>
    gpu.return
  }
}
