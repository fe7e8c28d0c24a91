// Host functions for scenarios.c.
!words = memref<?xi32>
!row = memref<?xi32, strided<[1], offset: ?>>

module attributes {gpu.container_module} {
  memref.global "private" constant @weights : memref<4xi32> = dense<[1, 2, 3, 4]>
  memref.global "private" @total : memref<4xi32> = dense<[100, 200, 300, 400]>
  memref.global "private" @cache : memref<65536xi32> = dense<0>

  gpu.module @kernels {
    gpu.func @add(%from: !row, %to: !row) kernel {
      %i = gpu.block_id x
      %x = memref.load %from[%i] : !row
      %y = memref.load %to[%i] : !row
      %sum = arith.addi %x, %y : i32
      memref.store %sum, %to[%i] : !row
      gpu.return
    }
  }

  func.func private @add(%from: !words, %to: !words) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %n = memref.dim %from, %c0 : !words
    %a = memref.cast %from : !words to !row
    %b = memref.cast %to : !words to !row
    gpu.launch_func @kernels::@add blocks in (%n, %c1, %c1) threads in (%c1, %c1, %c1)
        args(%a : !row, %b : !row)
    gpu.wait
    return
  }

  // total += 2 * weights + x, through an arena. Gives the total.
  func.func @step(%x: !words) -> !words {
    %c0 = arith.constant 0 : index
    %c4 = arith.constant 4 : index
    %c256 = arith.constant 256 : index
    %arena = memref.alloc() : memref<1048576xi8>
    %first = memref.view %arena[%c0][%c4] : memref<1048576xi8> to !words
    %second = memref.view %arena[%c256][%c4] : memref<1048576xi8> to !words
    %fixed_weights = memref.get_global @weights : memref<4xi32>
    %fixed_total = memref.get_global @total : memref<4xi32>
    %weights = memref.cast %fixed_weights : memref<4xi32> to !words
    %total = memref.cast %fixed_total : memref<4xi32> to !words
    memref.copy %weights, %first : !words to !words
    call @add(%weights, %first) : (!words, !words) -> ()
    call @add(%x, %second) : (!words, !words) -> ()
    call @add(%first, %second) : (!words, !words) -> ()
    call @add(%second, %total) : (!words, !words) -> ()
    %result = memref.alloc(%c4) : !words
    call @add(%total, %result) : (!words, !words) -> ()
    return %result : !words
  }

  func.func @peek() -> i32 {
    %c3 = arith.constant 3 : index
    %total = memref.get_global @total : memref<4xi32>
    %last = memref.load %total[%c3] : memref<4xi32>
    return %last : i32
  }

  func.func @poke(%value: i32) {
    %c0 = arith.constant 0 : index
    %total = memref.get_global @total : memref<4xi32>
    memref.store %value, %total[%c0] : memref<4xi32>
    return
  }

  func.func @remember(%x: !words) {
    %fixed = memref.get_global @cache : memref<65536xi32>
    %cache = memref.cast %fixed : memref<65536xi32> to !words
    call @add(%x, %cache) : (!words, !words) -> ()
    return
  }

  // Stores one element of each row, and then doubles all the rows.
  func.func @rows(%all: !words) {
    %c0 = arith.constant 0 : index
    %c256 = arith.constant 256 : index
    %one = arith.constant 1 : i32
    %n = memref.dim %all, %c0 : !words
    scf.for %at = %c0 to %n step %c256 {
      memref.store %one, %all[%at] : !words
      func.call @add(%all, %all) : (!words, !words) -> ()
    }
    return
  }

  // Host code overwrites every second element of what a kernel wrote, and then sums it all.
  func.func @sweep(%all: !words) -> i32 {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %zero = arith.constant 0 : i32
    %five = arith.constant 5 : i32
    %n = memref.dim %all, %c0 : !words
    call @add(%all, %all) : (!words, !words) -> ()
    scf.for %i = %c0 to %n step %c2 {
      memref.store %five, %all[%i] : !words
    }
    call @add(%all, %all) : (!words, !words) -> ()
    %sum = scf.for %i = %c0 to %n step %c1 iter_args(%before = %zero) -> i32 {
      %loaded = memref.load %all[%i] : !words
      %after = arith.addi %before, %loaded : i32
      scf.yield %after : i32
    }
    return %sum : i32
  }

  // Adds x to a row far into a table that no device could hold, and copies that row back.
  func.func @far(%x: memref<4xi32>) {
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %far = arith.constant 274877906000 : index
    %table = memref.alloc() : memref<274877906944xi32>
    %row = memref.subview %table[%far][%c4][1] : memref<274877906944xi32> to !row
    %from = memref.cast %x : memref<4xi32> to !row
    affine.for %twice = 0 to 2 {
      gpu.launch_func @kernels::@add blocks in (%c4, %c1, %c1) threads in (%c1, %c1, %c1)
          args(%from : !row, %row : !row)
    }
    memref.copy %row, %x : !row to memref<4xi32>
    return
  }

  func.func @scratch(%x: !words) {
    %c0 = arith.constant 0 : index
    %n = memref.dim %x, %c0 : !words
    %between = memref.alloc(%n) {gpuspv.uninitialized} : !words
    memref.copy %x, %between : !words to !words
    call @add(%between, %x) : (!words, !words) -> ()
    return
  }
}
