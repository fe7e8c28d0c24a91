spirv.module Logical GLSL450 requires #spirv.vce<v1.0, [Shader], [SPV_KHR_storage_buffer_storage_class]> {
  spirv.GlobalVariable @id built_in("GlobalInvocationId") : !spirv.ptr<vector<3xi32>, Input>
  spirv.GlobalVariable @counts bind(0, 0) : !spirv.ptr<!spirv.struct<(!spirv.array<8 x i32, stride=4> [0])>, StorageBuffer>
  spirv.GlobalVariable @levels bind(0, 0) : !spirv.ptr<!spirv.struct<(!spirv.rtarray<f32, stride=4> [0])>, StorageBuffer>
  spirv.SpecConstant @step spec_id(5) = 3 : i32
  spirv.func @count() "None" {
    %zero = spirv.Constant 0 : i32
    %id = spirv.mlir.addressof @id : !spirv.ptr<vector<3xi32>, Input>
    %xyz = spirv.Load "Input" %id : vector<3xi32>
    %i = spirv.CompositeExtract %xyz[0 : i32] : vector<3xi32>
    %step = spirv.mlir.referenceof @step : i32
    %value = spirv.IMul %i, %step : i32
    %counts = spirv.mlir.addressof @counts : !spirv.ptr<!spirv.struct<(!spirv.array<8 x i32, stride=4> [0])>, StorageBuffer>
    %at = spirv.AccessChain %counts[%zero, %i] : !spirv.ptr<!spirv.struct<(!spirv.array<8 x i32, stride=4> [0])>, StorageBuffer>, i32, i32 -> !spirv.ptr<i32, StorageBuffer>
    spirv.Store "StorageBuffer" %at, %value : i32
    spirv.Return
  }
  spirv.func @mark() "None" {
    %zero = spirv.Constant 0 : i32
    %half = spirv.Constant 0.5 : f32
    %levels = spirv.mlir.addressof @levels : !spirv.ptr<!spirv.struct<(!spirv.rtarray<f32, stride=4> [0])>, StorageBuffer>
    %at = spirv.AccessChain %levels[%zero, %zero] : !spirv.ptr<!spirv.struct<(!spirv.rtarray<f32, stride=4> [0])>, StorageBuffer>, i32, i32 -> !spirv.ptr<f32, StorageBuffer>
    spirv.Store "StorageBuffer" %at, %half : f32
    spirv.Return
  }
  spirv.EntryPoint "GLCompute" @count, @id
  spirv.EntryPoint "GLCompute" @mark
  spirv.ExecutionMode @count "LocalSize", 8, 1, 1
  spirv.ExecutionMode @mark "LocalSize", 1, 1, 1
}
