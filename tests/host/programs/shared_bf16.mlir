// In the manner of projects for OpenCL: a named module, shared allocations that are viewed as
// bf16 and as i16, a leftover spirv.module, old attribute spellings and a workgroup argument.
module @running_sums attributes {gpu.container_module} {
  memref.global "private" constant @input : memref<2x3xbf16> = dense<[[1.0, 2.5, 0.1], [256.0, 1.0, 1.0]]>
  memref.global "private" constant @expected : memref<2x3xf32> = dense<[[3.59375, 3.5, 1.0], [256.0, 256.0, 256.0]]>

  func.func @main() attributes {llvm.emit_c_interface} {
    %input = memref.get_global @input : memref<2x3xbf16>
    %sums = call @sums(%input) : (memref<2x3xbf16>) -> memref<2x3xbf16>
    %shown = memref.cast %sums : memref<2x3xbf16> to memref<*xbf16>
    call @printMemrefBF16(%shown) : (memref<*xbf16>) -> ()
    // > Unranked Memref base@ = 0x rank = 2 offset = 0 sizes = [2, 3] strides = [3, 1] data =
    // > [[3.59375,   3.5,   1],
    // >  [256,   256,   256]]
    %expected = memref.get_global @expected : memref<2x3xf32>
    %reference = memref.cast %expected : memref<2x3xf32> to memref<*xf32>
    call @printAllcloseBF16(%shown, %reference) : (memref<*xbf16>, memref<*xf32>) -> ()
    // > [ALLCLOSE: TRUE]
    %low = arith.constant -1.0 : f32
    %high = arith.constant 1.0 : f32
    %whole = arith.constant false
    call @fillResource1DRandomBF16(%shown, %low, %high, %whole) : (memref<*xbf16>, f32, f32, i1) -> ()
    call @printAllcloseBF16(%shown, %reference) : (memref<*xbf16>, memref<*xf32>) -> ()
    // > [ALLCLOSE: FALSE]
    return
  }
  func.func private @printMemrefBF16(memref<*xbf16>) attributes {llvm.emit_c_interface}
  func.func private @printAllcloseBF16(memref<*xbf16>, memref<*xf32>) attributes {llvm.emit_c_interface}
  func.func private @fillResource1DRandomBF16(memref<*xbf16>, f32, f32, i1) attributes {llvm.emit_c_interface}

  func.func @sums(%input: memref<2x3xbf16>) -> memref<2x3xbf16> {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c3 = arith.constant 3 : index
    %bytes = arith.constant 6 : i32
    %in_bytes = gpu.alloc host_shared () : memref<12xi8>
    %in = memref.view %in_bytes[%c0][] : memref<12xi8> to memref<2x3xbf16>
    %in_bits = memref.view %in_bytes[%c0][] : memref<12xi8> to memref<2x3xi16>
    memref.copy %input, %in : memref<2x3xbf16> to memref<2x3xbf16>
    %out = gpu.alloc host_shared () : memref<2x3xbf16>
    %local = memref.alloc() : memref<3xbf16, 3>
    %start = gpu.wait async
    %ran = gpu.launch_func async [%start] @sums_kernel::@sums_kernel
        blocks in (%c2, %c1, %c1) threads in (%c1, %c1, %c1) dynamic_shared_memory_size %bytes
        args(%in_bits : memref<2x3xi16>, %out : memref<2x3xbf16>, %local : memref<3xbf16, 3>, %c0 : index, %c3 : index, %c1 : index)
    %freed = gpu.dealloc async [%ran] %in_bits : memref<2x3xi16>
    gpu.wait [%freed]
    return %out : memref<2x3xbf16>
  }

  spirv.module @__spv__sums_kernel Physical64 OpenCL requires #spirv.vce<v1.0, [Int64, Kernel, Addresses], []> {
    spirv.func @sums_kernel(%arg0: !spirv.ptr<!spirv.array<6 x i16>, CrossWorkgroup>) "None" {
      spirv.Return
    }
    spirv.EntryPoint "Kernel" @sums_kernel
  }

  gpu.module @sums_kernel attributes {spirv.target_env = #spirv.target_env<#spirv.vce<v1.0, [Addresses, Float16Buffer, Int64, Int16, Int8, Kernel, Linkage, Vector16, GenericPointer, Groups, Float16, Float64, AtomicFloat32AddEXT, ExpectAssumeKHR], [SPV_EXT_shader_atomic_float_add, SPV_KHR_expect_assume]>, api=OpenCL, #spirv.resource_limits<>>} {
    gpu.func @sums_kernel(%in: memref<2x3xi16>, %out: memref<2x3xbf16>, %local: memref<3xbf16, 3>, %from: index, %to: index, %step: index)
        kernel attributes {gpu.known_block_size = array<i32: 1, 1, 1>, gpu.known_grid_size = array<i32: 2, 1, 1>, spirv.entry_point_abi = #spirv.entry_point_abi<>} {
      cf.br ^start
    ^start:
      %row = gpu.block_id x
      %zero = arith.constant 0.0 : bf16
      %total = scf.for %i = %from to %to step %step iter_args(%sum = %zero) -> bf16 {
        %bits = memref.load %in[%row, %i] : memref<2x3xi16>
        %value = arith.bitcast %bits : i16 to bf16
        %next = arith.addf %sum, %value : bf16
        memref.store %next, %local[%i] : memref<3xbf16, 3>
        scf.yield %next : bf16
      }
      scf.for %i = %from to %to step %step {
        %mirrored = affine.apply affine_map<(i) -> (2 - i)>(%i)
        %sum = memref.load %local[%mirrored] : memref<3xbf16, 3>
        memref.store %sum, %out[%row, %i] : memref<2x3xbf16>
      }
      gpu.return
    }
  }
}
