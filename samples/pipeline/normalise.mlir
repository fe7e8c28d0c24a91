// Smooths a signal, finds its peak and scales it to that peak: three kernels, one call from C++.

func.func private @smooth(%from: memref<?xf32>, %to: memref<?xf32>, %groups: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %quarter = arith.constant 0.25 : f32
  %n = memref.dim %from, %c0 : memref<?xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %groups, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    %i = gpu.global_id x
    %inside = arith.cmpi ult, %i, %n : index
    scf.if %inside {
      %before = affine.max affine_map<(i) -> (i - 1, 0)>(%i)
      %after = affine.min affine_map<(i)[n] -> (i + 1, n - 1)>(%i)[%n]
      %left = memref.load %from[%before] : memref<?xf32>
      %middle = memref.load %from[%i] : memref<?xf32>
      %right = memref.load %from[%after] : memref<?xf32>
      %sides = arith.addf %left, %right : f32
      %twice = arith.addf %middle, %middle : f32
      %sum = arith.addf %sides, %twice : f32
      %mean = arith.mulf %sum, %quarter : f32
      memref.store %mean, %to[%i] : memref<?xf32>
    }
    gpu.terminator
  }
  return
}

// Works in place, and returns the peak that the smoothed signal had.
func.func @normalise(%signal: memref<?xf32>, %rounds: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %zero = arith.constant 0.0 : f32
  %n = memref.dim %signal, %c0 : memref<?xf32>
  %groups = arith.ceildivui %n, %c64 : index

  // Only kernels touch the signal here, so it stays on the device for the whole loop.
  %scratch = gpu.alloc(%n) : memref<?xf32>
  scf.for %round = %c0 to %rounds step %c1 {
    func.call @smooth(%signal, %scratch, %groups) : (memref<?xf32>, memref<?xf32>, index) -> ()
    func.call @smooth(%scratch, %signal, %groups) : (memref<?xf32>, memref<?xf32>, index) -> ()
  }
  gpu.dealloc %scratch : memref<?xf32>

  %found = memref.alloca() : memref<f32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    %own = scf.for %i = %tx to %n step %c64 iter_args(%best = %zero) -> f32 {
      %sample = memref.load %signal[%i] : memref<?xf32>
      %size = math.absf %sample : f32
      %larger = arith.maximumf %best, %size : f32
      scf.yield %larger : f32
    }
    %largest = gpu.all_reduce maximumf %own uniform {} : (f32) -> f32
    %first = arith.cmpi eq, %tx, %c0 : index
    scf.if %first {
      memref.store %largest, %found[] : memref<f32>
    }
    gpu.terminator
  }

  // The host reads one number back, and decides whether there is anything to scale.
  %peak = memref.load %found[] : memref<f32>
  %audible = arith.cmpf ogt, %peak, %zero : f32
  scf.if %audible {
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %groups, %gy = %c1, %gz = %c1)
               threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
      %i = gpu.global_id x
      %inside = arith.cmpi ult, %i, %n : index
      scf.if %inside {
        %sample = memref.load %signal[%i] : memref<?xf32>
        %scaled = arith.divf %sample, %peak : f32
        memref.store %scaled, %signal[%i] : memref<?xf32>
      }
      gpu.terminator
    }
  }
  return %peak : f32
}
