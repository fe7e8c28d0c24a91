// What the definition uses comes along, under a new name where the module has its own.
memref.global "private" constant @scale : memref<f32> = dense<2.0>
func.func private @twice() -> memref<f32> {
  %scale = memref.get_global @scale : memref<f32>
  return %scale : memref<f32>
}
gpu.module @m {
  memref.global constant @scale : memref<i32> = dense<1>
  func.func private @twice() -> memref<f32>
  func.func private @unreached()
  gpu.func @k() kernel {
    %scale = func.call @twice() : () -> memref<f32>
    gpu.return
  }
}

// -----

gpu.module @m {
  memref.global constant @scale : memref<i32> = dense<1>
  func.func private @twice() -> memref<f32> {
    %scale = memref.get_global @scale_1 : memref<f32>
    return %scale : memref<f32>
  }
  func.func private @unreached()
  gpu.func @k() kernel {
    %scale = func.call @twice() : () -> memref<f32>
    gpu.return
  }
  memref.global "private" constant @scale_1 : memref<f32> = dense<2.0>
}
