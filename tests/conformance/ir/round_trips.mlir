// A driver must not drop a conversion because the next one seems to undo it.
gpu.module @kernels {
  gpu.func @round_trips(%in: memref<16xf64>, %integers: memref<16xi32>) kernel {
    %t = gpu.thread_id x
    %tenth = arith.constant 0.1 : f64
    %x = memref.load %in[%t] : memref<16xf64>
    %double = arith.mulf %x, %tenth : f64
    %single = arith.truncf %double : f64 to f32
    %via_single = arith.extf %single : f32 to f64
    %half = arith.truncf %single : f32 to f16
    %via_half = arith.extf %half : f16 to f32
    %brain = arith.truncf %single : f32 to bf16
    %via_brain = arith.extf %brain : bf16 to f32
    vector.print %via_single : f64
    vector.print %via_half : f32
    vector.print %via_brain : f32

    %n = memref.load %integers[%t] : memref<16xi32>
    %one = arith.constant 1 : i32
    %halved = arith.shrsi %n, %one : i32
    %float = arith.sitofp %halved : i32 to f32
    %via_float = arith.fptosi %float : f32 to i32
    %wider = arith.extf %float : f32 to f64
    %less = arith.cmpf olt, %via_single, %double : f64
    vector.print %via_float : i32
    vector.print %wider : f64
    vector.print %less : i1

    %gain = arith.constant 1000.5 : f64
    %fraction = arith.mulf %double, %gain : f64
    %whole = arith.fptosi %fraction : f64 to i32
    %via_integer = arith.sitofp %whole : i32 to f64
    vector.print %via_integer : f64

    %positive = arith.shrui %halved, %one : i32
    %unsigned = arith.uitofp %positive : i32 to f32
    %via_unsigned = arith.fptoui %unsigned : f32 to i32
    vector.print %via_unsigned : i32
    gpu.return
  }
}
