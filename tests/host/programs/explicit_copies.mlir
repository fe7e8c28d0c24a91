// In the manner of upstream's CUDA tests: gpu.launch, registered memory and chains of tokens and tasks.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %host = memref.alloc(%c4) : memref<?xi32>
  %shown = memref.cast %host : memref<?xi32> to memref<*xi32>
  gpu.host_register %shown : memref<*xi32>
  %seven = arith.constant 7 : i32
  %t0 = gpu.wait async
  %device, %t1 = gpu.alloc async [%t0] (%c4) : memref<?xi32>
  %t2 = gpu.memset async [%t1] %device, %seven : memref<?xi32>, i32
  %t3 = scf.for %round = %c0 to %c4 step %c1 iter_args(%before = %t2) -> !gpu.async.token {
    %threads = arith.addi %round, %c1 : index
    %after = gpu.launch async [%before] blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
        threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
      %old = memref.load %device[%tx] : memref<?xi32>
      %sum = gpu.all_reduce add %old uniform {} : (i32) -> i32
      memref.store %sum, %device[%tx] : memref<?xi32>
      gpu.terminator
    }
    scf.yield %after : !gpu.async.token
  }
  %t4 = gpu.memcpy async [%t3] %host, %device : memref<?xi32>, memref<?xi32>
  %t5 = gpu.dealloc async [%t4] %device : memref<?xi32>
  gpu.wait [%t5]
  %mapped = call @mgpuMemGetDeviceMemRef1dInt32(%host) : (memref<?xi32>) -> memref<?xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c4, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %old = memref.load %mapped[%bx] : memref<?xi32>
    %position = arith.index_cast %bx : index to i32
    %new = arith.addi %old, %position : i32
    memref.store %new, %mapped[%bx] : memref<?xi32>
    gpu.terminator
  }
  call @printMemrefI32(%shown) : (memref<*xi32>) -> ()
  // > Unranked Memref base@ = 0x rank = 1 offset = 0 sizes = [4] strides = [1] data =
  // > [112,  113,  114,  115]
  %made, %future = async.execute -> !async.value<memref<?xi32>> {
    %copy = gpu.alloc(%c4) : memref<?xi32>
    gpu.memcpy %copy, %host : memref<?xi32>, memref<?xi32>
    async.yield %copy : memref<?xi32>
  }
  %printed = async.execute [%made] (%future as %copy: !async.value<memref<?xi32>>) {
    %second = memref.load %copy[%c1] : memref<?xi32>
    vector.print %second : i32
    async.yield
  }
  async.await %printed : !async.token
  // > 113
  gpu.host_unregister %shown : memref<*xi32>
  return
}
func.func private @mgpuMemGetDeviceMemRef1dInt32(memref<?xi32>) -> memref<?xi32>
func.func private @printMemrefI32(memref<*xi32>)
