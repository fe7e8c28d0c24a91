// In the manner of upstream's Vulkan tests: plain allocations, filled and printed by helpers.
module attributes {
  gpu.container_module,
  spirv.target_env = #spirv.target_env<#spirv.vce<v1.0, [Shader], [SPV_KHR_storage_buffer_storage_class]>, #spirv.resource_limits<>>
} {
  gpu.module @kernels {
    gpu.func @scale(%bytes: memref<3xi8>, %floats: memref<2x3xf32>, %out: memref<2x3xi32>)
        kernel attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [1, 1, 1]>} {
      %x = gpu.block_id x
      %y = gpu.block_id y
      %byte = memref.load %bytes[%x] : memref<3xi8>
      %float = memref.load %floats[%y, %x] : memref<2x3xf32>
      %old = memref.load %out[%y, %x] : memref<2x3xi32>
      %factor = arith.sitofp %byte : i8 to f32
      %product = arith.mulf %factor, %float : f32
      %whole = arith.fptosi %product : f32 to i32
      %sum = arith.addi %old, %whole : i32
      memref.store %sum, %out[%y, %x] : memref<2x3xi32>
      gpu.return
    }
  }

  func.func @main() {
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c3 = arith.constant 3 : index
    %bytes = memref.alloc() : memref<3xi8>
    %floats = memref.alloc() : memref<2x3xf32>
    %out = memref.alloc() : memref<2x3xi32>
    %any_bytes = memref.cast %bytes : memref<3xi8> to memref<?xi8>
    %any_floats = memref.cast %floats : memref<2x3xf32> to memref<?x?xf32>
    %any_out = memref.cast %out : memref<2x3xi32> to memref<?x?xi32>
    %byte = arith.constant -4 : i8
    %float = arith.constant 2.5 : f32
    %start = arith.constant 100 : i32
    call @fillResource1DInt8(%any_bytes, %byte) : (memref<?xi8>, i8) -> ()
    call @fillResource2DFloat(%any_floats, %float) : (memref<?x?xf32>, f32) -> ()
    call @fillResource2DInt(%any_out, %start) : (memref<?x?xi32>, i32) -> ()
    gpu.launch_func @kernels::@scale blocks in (%c3, %c2, %c1) threads in (%c1, %c1, %c1)
        args(%bytes : memref<3xi8>, %floats : memref<2x3xf32>, %out : memref<2x3xi32>)
    call @fillResource2DFloat(%any_floats, %float) : (memref<?x?xf32>, f32) -> ()
    gpu.launch_func @kernels::@scale blocks in (%c2, %c1, %c1) threads in (%c1, %c1, %c1)
        args(%bytes : memref<3xi8>, %floats : memref<2x3xf32>, %out : memref<2x3xi32>)
    %shown = memref.cast %any_out : memref<?x?xi32> to memref<*xi32>
    call @printMemrefI32(%shown) : (memref<*xi32>) -> ()
    // > Unranked Memref base@ = 0x rank = 2 offset = 0 sizes = [2, 3] strides = [3, 1] data =
    // > [[80,   80,   90],
    // >  [90,   90,   90]]
    return
  }
  func.func private @fillResource1DInt8(%0: memref<?xi8>, %1: i8)
  func.func private @fillResource2DFloat(%0: memref<?x?xf32>, %1: f32)
  func.func private @fillResource2DInt(%0: memref<?x?xi32>, %1: i32)
  func.func private @printMemrefI32(%0: memref<*xi32>)
}
