// A function's variant is private. A kernel's is a kernel, with the same argument attributes.
gpu.module @m {
  func.func private @f() {
    return
  }
  func.func @g() attributes {gpuspv.variant_of = @f} {
    return
  }
  gpu.func @k(%x: memref<f32> {llvm.noalias}) kernel {
    gpu.return
  }
  gpu.func @fast(%x: memref<f32>) attributes {gpuspv.variant_of = @k} {
    gpu.return
  }
}

// -----

gpu.module @m {
  func.func private @f() {
    return
  }
  func.func private @g() attributes {gpuspv.variant_of = @f} {
    return
  }
  gpu.func @k(%x: memref<f32> {llvm.noalias}) kernel {
    gpu.return
  }
  gpu.func @fast(%x: memref<f32> {llvm.noalias}) kernel attributes {gpuspv.variant_of = @k} {
    gpu.return
  }
}
