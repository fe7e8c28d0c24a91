// Returns a smooth count of the steps that each pixel's point takes to escape; 0 if it stays.
func.func @render(%height: index, %width: index, %left: f32, %top: f32, %pixel: f32, %limit: i32)
    -> memref<?x?xf32> {
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %counts = memref.alloc(%height, %width) : memref<?x?xf32>
  %columns = arith.ceildivui %width, %c8 : index
  %rows = arith.ceildivui %height, %c8 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %columns, %gy = %rows, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c8, %sy = %c8, %sz = %c1) {
    %x = gpu.global_id x
    %y = gpu.global_id y
    %in_x = arith.cmpi ult, %x, %width : index
    %in_y = arith.cmpi ult, %y, %height : index
    %inside = arith.andi %in_x, %in_y : i1
    scf.if %inside {
      %re = func.call @coordinate(%left, %pixel, %x) : (f32, f32, index) -> f32
      %down = arith.negf %pixel : f32
      %im = func.call @coordinate(%top, %down, %y) : (f32, f32, index) -> f32
      %count = func.call @escape(%re, %im, %limit) : (f32, f32, i32) -> f32
      memref.store %count, %counts[%y, %x] : memref<?x?xf32>
    }
    gpu.terminator
  }
  return %counts : memref<?x?xf32>
}

func.func private @coordinate(%origin: f32, %step: f32, %position: index) -> f32 {
  %whole = arith.index_cast %position : index to i32
  %steps = arith.sitofp %whole : i32 to f32
  %value = math.fma %steps, %step, %origin : f32
  return %value : f32
}

func.func private @escape(%re: f32, %im: f32, %limit: i32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %far = arith.constant 256.0 : f32
  %none = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %end:5 = scf.while (%a = %re, %b = %im, %n = %none)
      : (f32, f32, i32) -> (f32, f32, i32, f32, i1) {
    %aa = arith.mulf %a, %a : f32
    %norm = math.fma %b, %b, %aa : f32
    %near = arith.cmpf olt, %norm, %far : f32
    %patient = arith.cmpi slt, %n, %limit : i32
    %again = arith.andi %near, %patient : i1
    scf.condition(%again) %a, %b, %n, %norm, %near : f32, f32, i32, f32, i1
  } do {
  ^step(%a: f32, %b: f32, %n: i32, %norm: f32, %near: i1):
    %sum = arith.addf %a, %b : f32
    %difference = arith.subf %a, %b : f32
    %twice = arith.addf %a, %a : f32
    %next_a = math.fma %sum, %difference, %re : f32
    %next_b = math.fma %twice, %b, %im : f32
    %next_n = arith.addi %n, %one : i32
    scf.yield %next_a, %next_b, %next_n : f32, f32, i32
  }
  %four = arith.constant 4.0 : f32
  %steps = arith.sitofp %end#2 : i32 to f32
  %log = math.log2 %end#3 : f32
  %overshoot = math.log2 %log : f32
  %fraction = arith.subf %four, %overshoot : f32
  %smooth = arith.addf %steps, %fraction : f32
  %count = arith.select %end#4, %zero, %smooth : f32
  return %count : f32
}
