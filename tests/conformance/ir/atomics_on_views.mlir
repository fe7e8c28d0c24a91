// Atomics through views, casts, choices and calls. The order of the updates does not matter.
!floats = memref<4xf32, #gpu.address_space<workgroup>>
!pool = memref<32xi8, #gpu.address_space<workgroup>>
gpu.module @kernels {
  memref.global "private" @sums : !floats = uninitialized
  memref.global "private" @pool : !pool = uninitialized

  func.func @add(%to: memref<4xf32>, %at: index, %x: f32) {
    memref.atomic_rmw addf %x, %to[%at] : (f32, memref<4xf32>) -> f32
    return
  }

  gpu.func @atomics(%in: memref<16xf32>, %totals: memref<4xf32>, %bytes: memref<3x5xi8>) kernel {
    %c4 = index.constant 4
    %c12 = index.constant 12
    %t = gpu.thread_id x
    %at = index.remu %t, %c4
    %x = memref.load %in[%t] : memref<16xf32>
    %sums = memref.get_global @sums : !floats
    %pool = memref.get_global @pool : !pool
    %halves = memref.view %pool[%c4][] : !pool to memref<4xf16, #gpu.address_space<workgroup>>
    %singles = memref.view %pool[%c12][] : !pool to !floats
    %half = arith.truncf %x : f32 to f16
    %first = index.cmp eq(%t, %at)
    scf.if %first {
      memref.store %x, %sums[%t] : !floats
      memref.store %x, %singles[%t] : !floats
      memref.store %half, %halves[%t] : memref<4xf16, #gpu.address_space<workgroup>>
    }
    gpu.barrier

    %anywhere = memref.memory_space_cast %sums : !floats to memref<4xf32>
    %early = index.cmp ult(%t, %c12)
    %either = arith.select %early, %anywhere, %totals : memref<4xf32>
    func.call @add(%either, %at, %x) : (memref<4xf32>, index, f32) -> ()
    memref.atomic_rmw addf %half, %halves[%at] : (f16, memref<4xf16, #gpu.address_space<workgroup>>) -> f16

    %column = memref.subview %bytes[0, %at] [3, 1] [1, 1]
        : memref<3x5xi8> to memref<3xi8, strided<[5], offset: ?>>
    %row = affine.apply affine_map<(t) -> (t mod 3)>(%t)
    %byte = index.casts %t : index to i8
    memref.generic_atomic_rmw %column[%row] : memref<3xi8, strided<[5], offset: ?>> {
    ^bb0(%old: i8):
      %sum = arith.addi %old, %byte : i8
      memref.atomic_yield %sum : i8
    }

    %own = memref.alloca() : memref<4xf32>
    memref.store %x, %own[%at] : memref<4xf32>
    func.call @add(%own, %at, %x) : (memref<4xf32>, index, f32) -> ()
    gpu.barrier

    %a = memref.load %sums[%at] : !floats
    %b = memref.load %halves[%at] : memref<4xf16, #gpu.address_space<workgroup>>
    %c = memref.load %singles[%at] : !floats
    %d = memref.load %own[%at] : memref<4xf32>
    vector.print %a : f32
    vector.print %b : f16
    vector.print %c : f32
    vector.print %d : f32
    gpu.return
  }
}
