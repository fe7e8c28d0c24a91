// Every op of scf, cf, affine and func.
#inside = affine_set<(d0)[s0] : (d0 >= 0, s0 - d0 - 1 >= 0, d0 mod 2 == 0)>
#two = affine_map<(d0)[s0] -> (d0 floordiv 4 + s0, 2 * (d0 + 3) ceildiv s0)>
gpu.module @control {
  func.func private @pair(%x: f32 {test.note}) -> (f32, f32 {test.other = 1 : i32}) {
    return %x, %x : f32, f32
  }
  gpu.func @structured(%a: memref<8x8xf32>, %n: index, %i: i32, %f: f32, %c: i1) kernel {
    %0:2 = func.call @pair(%f) : (f32) -> (f32, f32)
    %1 = scf.for unsigned %k = %i to %i step %i iter_args(%sum = %f) -> f32 : i32 {
      scf.yield %0#1 : f32
    }
    scf.for %k = %n to %n step %n {
      scf.if %c {
      }
    } {test.unroll}
    %2 = scf.if %c -> (f32) {
      scf.yield %1 : f32
    } else {
      scf.yield %f : f32
    }
    %3:2 = scf.while (%x = %f) : (f32) -> (f32, i32) {
      scf.condition(%c) %x, %i : f32, i32
    } do {
    ^bb0(%y: f32, %z: i32):
      scf.yield %y : f32
    }
    %4 = scf.index_switch %n -> i32
    case 2 {
      scf.yield %i : i32
    }
    case -5 {
      scf.yield %3#1 : i32
    }
    default {
      scf.yield %i : i32
    }
    %5 = scf.execute_region -> f32 no_inline {
      cf.br ^next
    ^next:
      scf.yield %f : f32
    }
    %6 = scf.parallel (%x, %y) = (%n, %n) to (%n, %n) step (%n, %n) init (%f) -> f32 {
      scf.reduce(%f : f32) {
      ^bb0(%l: f32, %r: f32):
        scf.reduce.return %l : f32
      }
    }
    scf.parallel (%x) = (%n) to (%n) step (%n) {
    }
    scf.forall (%x, %y) in (%n, 4) {
    }
    scf.forall (%x) = (1) to (%n) step (2) {
      scf.forall.in_parallel {
      }
    }
    gpu.return
  }
  gpu.func @branches(%i: i32, %f: f32, %c: i1) kernel {
    cf.assert %c, "it holds"
    cf.br ^first
  ^last(%x: f32):
    %early = arith.addf %x, %late : f32
    gpu.return
  ^first:
    %late = arith.negf %f : f32
    cf.cond_br %c weights([1, 9]), ^last(%late : f32), ^choose
  ^choose:
    cf.switch %i : i32, [
      default: ^never,
      -1: ^last(%f : f32),
      7: ^choose
    ]
  ^never:
    ub.unreachable
  }
  gpu.func @affine(%a: memref<8x8xf32>, %n: index, %m: index, %f: f32) kernel {
    %0 = affine.apply affine_map<(d0)[s0] -> (-d0 * s0 + 7 - d0 mod 3)>(%n)[%m]
    %1 = affine.min #two(%n)[%m]
    %2 = affine.max #two(%n)[%m]
    %3 = affine.for %k = max #two(%n)[%m] to %m step 2 iter_args(%sum = %f) -> (f32) {
      %x = affine.load %a[%k + symbol(%m), %k * 2 - %n] : memref<8x8xf32>
      affine.yield %x : f32
    }
    affine.for %k = 0 to 8 {
      affine.if #inside(%k)[%n] {
        affine.store %f, %a[%k, %k] : memref<8x8xf32>
      } else {
        affine.store %f, %a[%k, %n] : memref<8x8xf32>
      }
      %v = affine.vector_load %a[%k, 0] : memref<8x8xf32>, vector<4xf32>
      affine.vector_store %v, %a[%k, 4] : memref<8x8xf32>, vector<4xf32>
    }
    %4 = affine.parallel (%x, %y) = (0, max(%n, 1)) to (symbol(%m), 8) step (1, 2) reduce ("maximumf") -> f32 {
      affine.yield %f : f32
    }
    %5:2 = affine.delinearize_index %n into (4, %m) : index, index
    %6 = affine.linearize_index disjoint [%n, %m] by (8) : index
    gpu.return
  }
}
