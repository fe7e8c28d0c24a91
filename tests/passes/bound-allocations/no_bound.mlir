// A maximum is a bound from below, and so is a minimum that is subtracted.
gpu.module @m {
  gpu.func @k(%n: index, %m: index) kernel {
    %c4 = arith.constant 4 : index
    %at_least = arith.maxsi %n, %c4 : index
    %a = memref.alloca(%at_least) : memref<?xf32>
    %at_most = arith.minsi %m, %c4 : index
    %rest = arith.subi %c4, %at_most : index
    %b = memref.alloca(%rest) : memref<?xf32>
    gpu.return
  }
}
