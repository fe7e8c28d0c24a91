// Each element type in buffers, workgroup and private memory. Neighbours share words.
// types: i1 i8 i16 i32 i64 index f16 bf16 f32 f64
!shared = memref<3x17x!t, #gpu.address_space<workgroup>>
gpu.module @kernels {
  memref.global "private" @exchange : !shared = uninitialized

  gpu.func @neighbours(%in: memref<19x!t>, %out: memref<35x!t>) kernel {
    %t = gpu.thread_id x
    %shared = memref.get_global @exchange : !shared
    %own = memref.alloca() : memref<3x!t>
    affine.for %i = 0 to 3 {
      %x = affine.load %in[symbol(%t) + %i] : memref<19x!t>
      affine.store %x, %own[(%i + symbol(%t)) mod 3] : memref<3x!t>
    }
    affine.for %i = 0 to 3 {
      %x = affine.load %own[%i] : memref<3x!t>
      affine.store %x, %shared[%i, symbol(%t) + 1] : !shared
    }
    gpu.barrier
    %theirs = affine.load %shared[symbol(%t) mod 3, 16 - symbol(%t)] : !shared
    affine.store %theirs, %out[symbol(%t) + 1] : memref<35x!t>
    // The barrier orders buffer memory too.
    gpu.barrier
    %back = affine.load %out[(symbol(%t) + 9) mod 16 + 1] : memref<35x!t>
    affine.store %back, %out[symbol(%t) + 18] : memref<35x!t>
    vector.print %back : !t
    gpu.return
  }
}
