// Multiplies each element by a factor. C calls it as app_kernels_scale.
gpu.module @kernels {
  gpu.func @scale(%factor: f32, %data: memref<?xf32>) kernel
      attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [64, 1, 1]>} {
    %c0 = arith.constant 0 : index
    %count = memref.dim %data, %c0 : memref<?xf32>
    %i = gpu.global_id x
    %inside = arith.cmpi ult, %i, %count : index
    scf.if %inside {
      %old = memref.load %data[%i] : memref<?xf32>
      %new = arith.mulf %old, %factor : f32
      memref.store %new, %data[%i] : memref<?xf32>
    }
    gpu.return
  }
}
