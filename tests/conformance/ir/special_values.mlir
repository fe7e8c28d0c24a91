// NaN survives the patterns that drivers like to simplify, on bare Vulkan too.
gpu.module @kernels {
  memref.global "private" constant @special : memref<4xf32> = dense<[0x7FC00000, 0x7F800000, -1.5, 0.5]>

  gpu.func @compares() kernel {
    %t = gpu.thread_id x
    %special = memref.get_global @special : memref<4xf32>
    %a = affine.load %special[symbol(%t) mod 4] : memref<4xf32>
    %b = affine.load %special[symbol(%t) floordiv 4] : memref<4xf32>
    %true = arith.constant true
    %zero = arith.constant 0.0 : f32
    %one = arith.constant 1.0 : f32
    %infinity = arith.constant 0x7F800000 : f32
    %nan = arith.constant 0x7FC00000 : f32

    %differs = arith.cmpf une, %a, %a : f32
    %same = arith.cmpf oeq, %a, %a : f32
    %at_least = arith.cmpf oge, %a, %a : f32
    %bounded = arith.cmpf ole, %a, %infinity : f32
    %below_nan = arith.cmpf ult, %a, %nan : f32
    %ordered = arith.cmpf ord, %a, %one : f32
    %fixed = vector.from_elements %differs, %same, %at_least, %bounded, %below_nan, %ordered : vector<6xi1>
    vector.print %fixed : vector<6xi1>

    %less = arith.cmpf olt, %a, %b : f32
    %more = arith.cmpf oge, %a, %b : f32
    %not_less = arith.xori %less, %true : i1
    %either = arith.ori %less, %more : i1
    %square = arith.mulf %a, %a : f32
    %not_negative = arith.cmpf oge, %square, %zero : f32
    %difference = arith.subf %a, %one : f32
    %equal = arith.cmpf oeq, %difference, %zero : f32
    %a_low = arith.cmpf olt, %a, %one : f32
    %b_low = arith.cmpf olt, %b, %one : f32
    %both_low = arith.andi %a_low, %b_low : i1
    %combined = vector.from_elements %not_less, %either, %not_negative, %equal, %both_low : vector<5xi1>
    vector.print %combined : vector<5xi1>

    // A select is not a minimum, and a clamp is not a saturation.
    %picked = arith.select %less, %a, %b : f32
    %positive = arith.cmpf ugt, %a, %zero : f32
    %relu = arith.select %positive, %a, %zero : f32
    %floor = arith.maximumf %a, %zero : f32
    %clamped = arith.minimumf %floor, %one : f32
    %ceiling = arith.minnumf %a, %one : f32
    %saturated = arith.maxnumf %ceiling, %zero : f32
    %swapped = arith.maximumf %zero, %a : f32
    %ignored = arith.maxnumf %nan, %a : f32
    %spread = arith.minimumf %a, %nan : f32
    %branched = scf.if %less -> f32 {
      scf.yield %b : f32
    } else {
      scf.yield %a : f32
    }
    %all = vector.from_elements %picked, %relu, %floor, %clamped, %saturated, %swapped, %ignored, %spread, %branched
        : vector<9xf32>
    %is_nan = arith.cmpf uno, %all, %all : vector<9xf32>
    %marks = arith.constant dense<77.0> : vector<9xf32>
    %marked = arith.select %is_nan, %marks, %all : vector<9xi1>, vector<9xf32>
    vector.print %marked : vector<9xf32>
    gpu.return
  }
}
