// Every kind of reduction on floats, and vector.fma.
// types: f16 bf16 f32 f64
gpu.module @kernels {
  gpu.func @reductions(%in: memref<16x5x!t>) kernel {
    %c0 = index.constant 0
    %t = gpu.thread_id x
    %five = vector.load %in[%t, %c0] : memref<16x5x!t>, vector<5x!t>
    %start = vector.extract %five[4] : !t from vector<5x!t>
    %one = vector.shuffle %five, %five [2] : vector<5x!t>, vector<5x!t>
    %sum = vector.reduction <add>, %five, %start : vector<5x!t> into !t
    %product = vector.reduction <mul>, %one, %start : vector<1x!t> into !t
    vector.print %sum : !t
    vector.print %product : !t

    %factors = arith.constant dense<[2.0, -1.0, 0.5, 4.0, -2.0]> : vector<5x!t>
    %others = vector.shuffle %five, %five [1, 2, 3, 4, 0] : vector<5x!t>, vector<5x!t>
    %fused = vector.fma %five, %factors, %others : vector<5x!t>
    vector.print %fused : vector<5x!t>

    // Some invocations have a NaN in one lane.
    %zero = arith.subf %start, %start : !t
    %nan = arith.divf %zero, %zero : !t
    %long = vector.interleave %five, %others : vector<5x!t> -> vector<10x!t>
    %at = affine.apply affine_map<(t) -> (t mod 10)>(%t)
    %spoilt = vector.insert %nan, %long[%at] : !t into vector<10x!t>
    %lanes = vector.shuffle %spoilt, %spoilt [0, 2, 4, 6, 9] : vector<10x!t>, vector<10x!t>

    %minimumf = vector.reduction <minimumf>, %lanes : vector<5x!t> into !t
    %minimumf_is_nan = arith.cmpf uno, %minimumf, %minimumf : !t
    %minimumf_number = arith.select %minimumf_is_nan, %zero, %minimumf : !t
    vector.print %minimumf_number : !t

    %maximumf = vector.reduction <maximumf>, %lanes : vector<5x!t> into !t
    %maximumf_is_nan = arith.cmpf uno, %maximumf, %maximumf : !t
    %maximumf_number = arith.select %maximumf_is_nan, %zero, %maximumf : !t
    vector.print %maximumf_number : !t

    %minnumf = vector.reduction <minnumf>, %lanes : vector<5x!t> into !t
    %minnumf_is_nan = arith.cmpf uno, %minnumf, %minnumf : !t
    %minnumf_number = arith.select %minnumf_is_nan, %zero, %minnumf : !t
    vector.print %minnumf_number : !t

    %maxnumf = vector.reduction <maxnumf>, %lanes : vector<5x!t> into !t
    %maxnumf_is_nan = arith.cmpf uno, %maxnumf, %maxnumf : !t
    %maxnumf_number = arith.select %maxnumf_is_nan, %zero, %maxnumf : !t
    vector.print %maxnumf_number : !t
    gpu.return
  }
}
