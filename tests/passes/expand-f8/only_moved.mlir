// What only moves an 8-bit float stays as it is.
gpu.module @m {
  gpu.func @k(%x: memref<f8E4M3FN>, %byte: i8, %takes: i1) kernel {
    %old = memref.load %x[] : memref<f8E4M3FN>
    %cast = arith.bitcast %byte : i8 to f8E4M3FN
    %new = arith.select %takes, %cast, %old : f8E4M3FN
    memref.store %new, %x[] : memref<f8E4M3FN>
    gpu.return
  }
}
