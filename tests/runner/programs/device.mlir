// Functions and kernels for the tests that need a device.
!words = memref<?xi32>
!strided = memref<?xi32, strided<[?], offset: ?>>
!shifted = memref<?xi32, strided<[2], offset: 3>>

module attributes {gpu.container_module} {
  memref.global "private" @count : memref<1xi32> = dense<0>

  gpu.module @kernels {
    gpu.func @twice(%from: !strided, %to: !strided) kernel {
      %i = gpu.block_id x
      %x = memref.load %from[%i] : !strided
      %y = arith.addi %x, %x : i32
      memref.store %y, %to[%i] : !strided
      gpu.return
    }
    gpu.func @increment(%x: memref<1xi32>) kernel {
      %i = gpu.block_id x
      %one = arith.constant 1 : i32
      %old = memref.atomic_rmw addi %one, %x[%i] : (i32, memref<1xi32>) -> i32
      gpu.return
    }
  }

  func.func @twice(%from: !words, %to: !strided) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %n = memref.dim %from, %c0 : !words
    %any = memref.cast %from : !words to !strided
    gpu.launch_func @kernels::@twice blocks in (%n, %c1, %c1) threads in (%c1, %c1, %c1)
        args(%any : !strided, %to : !strided)
    return
  }

  func.func @doubled(%from: !words) -> (!words, index) {
    %c0 = arith.constant 0 : index
    %n = memref.dim %from, %c0 : !words
    %to = memref.alloc(%n) : !words
    %any = memref.cast %to : !words to !strided
    call @twice(%from, %any) : (!words, !strided) -> ()
    return %to, %n : !words, index
  }

  func.func @twice_shifted(%x: !shifted) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %n = memref.dim %x, %c0 : !shifted
    %any = memref.cast %x : !shifted to !strided
    gpu.launch_func @kernels::@twice blocks in (%n, %c1, %c1) threads in (%c1, %c1, %c1)
        args(%any : !strided, %any : !strided)
    return
  }

  func.func @odd(%x: memref<6xi32>) -> memref<3xi32, strided<[2], offset: 1>> {
    %odd = memref.subview %x[1][3][2] : memref<6xi32> to memref<3xi32, strided<[2], offset: 1>>
    return %odd : memref<3xi32, strided<[2], offset: 1>>
  }

  func.func @next() -> i32 {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %count = memref.get_global @count : memref<1xi32>
    gpu.launch_func @kernels::@increment blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
        args(%count : memref<1xi32>)
    %now = memref.load %count[%c0] : memref<1xi32>
    return %now : i32
  }
}
