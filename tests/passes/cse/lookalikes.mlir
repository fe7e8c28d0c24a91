// None of these pairs is one value.
gpu.module @m {
  gpu.func @k(%x: f32, %p: i1, %m: memref<f32>) kernel {
    %zero = arith.constant 0.0 : f32
    %minus = arith.constant -0.0 : f32
    %a = arith.addf %x, %zero : f32
    %b = arith.addf %x, %minus : f32
    %c = arith.addf %x, %minus fastmath<nnan> : f32
    %first = memref.load %m[] : memref<f32>
    %second = memref.load %m[] : memref<f32>
    %one = memref.alloca() : memref<f32>
    %other = memref.alloca() : memref<f32>
    %all = gpu.subgroup_reduce add %x : (f32) -> f32
    cf.cond_br %p, ^left, ^right
    ^left:
    %some = gpu.subgroup_reduce add %x : (f32) -> f32
    %here = arith.mulf %x, %x : f32
    cf.br ^right
    ^right:
    %there = arith.mulf %x, %x : f32
    gpu.return
  }
}
