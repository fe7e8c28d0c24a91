// scf and affine control flow, with trip counts that differ between invocations.
gpu.module @kernels {
  gpu.func @loops(%in: memref<16xi32>) kernel {
    %c0 = index.constant 0
    %c1 = index.constant 1
    %c3 = index.constant 3
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %t = gpu.thread_id x
    %x = memref.load %in[%t] : memref<16xi32>

    // Carried values change places all at once.
    %swap:3 = scf.for %i = %c0 to %t step %c1 iter_args(%a = %zero, %b = %one, %c = %x) -> (i32, i32, i32) {
      %sum = arith.addi %a, %b : i32
      scf.yield %c, %a, %sum : i32, i32, i32
    }
    vector.print %swap#0 : i32
    vector.print %swap#1 : i32

    %below = affine.apply affine_map<(t) -> (t * 2 - 20)>(%t)
    %negative = scf.for %i = %below to %c3 step %c3 iter_args(%sum = %c1) -> index {
      %next = index.add %sum, %i
      scf.yield %next : index
    }
    vector.print %negative : index

    %t8 = index.casts %t : index to i8
    %low = arith.constant -9 : i8
    %high = arith.constant -120 : i8
    %step = arith.constant 5 : i8
    %narrow = scf.for %i = %low to %t8 step %step iter_args(%sum = %low) -> i8 : i8 {
      %next = arith.addi %sum, %i : i8
      scf.yield %next : i8
    }
    %unsigned = scf.for unsigned %i = %t8 to %high step %step iter_args(%sum = %low) -> i8 : i8 {
      %next = arith.xori %sum, %i : i8
      scf.yield %next : i8
    }
    vector.print %narrow : i8
    vector.print %unsigned : i8

    // The two regions of a while carry different values, and its first one holds a loop.
    %half = arith.constant 0.5 : f16
    %while:2 = scf.while (%n = %t, %odd = %half) : (index, f16) -> (f16, index) {
      %grown = scf.for %i = %c0 to %n step %c3 iter_args(%f = %odd) -> f16 {
        %next = arith.addf %f, %half : f16
        scf.yield %next : f16
      }
      %more = index.cmp sgt(%n, %c1)
      scf.condition(%more) %grown, %n : f16, index
    } do {
    ^bb0(%f: f16, %n: index):
      %halved = index.shru %n, %c1
      scf.yield %halved, %f : index, f16
    }
    vector.print %while#0 : f16
    vector.print %while#1 : index

    %undefined = ub.poison : vector<2xi32>
    %first = vector.insert %x, %undefined[0] : i32 into vector<2xi32>
    %both = vector.insert %one, %first[1] : i32 into vector<2xi32>
    %chosen:2 = scf.index_switch %below -> vector<2xi32>, i1
    case -20 {
      %true = arith.constant true
      scf.yield %both, %true : vector<2xi32>, i1
    }
    case 4 {
      %inner = scf.execute_region -> vector<2xi32> {
        %twice = arith.addi %both, %both : vector<2xi32>
        scf.yield %twice : vector<2xi32>
      }
      %false = arith.constant false
      scf.yield %inner, %false : vector<2xi32>, i1
    }
    default {
      %spread = vector.broadcast %swap#2 : i32 to vector<2xi32>
      %positive = arith.cmpi sgt, %x, %zero : i32
      scf.yield %spread, %positive : vector<2xi32>, i1
    }
    vector.print %chosen#0 : vector<2xi32>
    vector.print %chosen#1 : i1

    scf.index_switch %t
    default {
      memref.store %swap#2, %in[%t] : memref<16xi32>
      scf.yield
    }
    scf.for %i = %c0 to %t step %c1 {
    }
    gpu.return
  }

  gpu.func @affine(%in: memref<8x40xi32>, %out: memref<16x40xi32>) kernel {
    %t = gpu.thread_id x
    %signed = affine.apply affine_map<(t) -> (t * 3 - 22)>(%t)
    %divisor = affine.apply affine_map<()[t] -> (t mod 5 + 1)>()[%t]
    %mod = affine.apply affine_map<(d) -> (d mod 4 + (d mod 7) * 10)>(%signed)
    %floor = affine.apply affine_map<(d) -> (d floordiv 4 + (d floordiv 3) * 100)>(%signed)
    %ceil = affine.apply affine_map<(d) -> (d ceildiv 4 - (-d ceildiv 3) * 100)>(%signed)
    %symbolic = affine.apply
        affine_map<(d)[s] -> (d mod s + (d floordiv s) * 10 + (d ceildiv s) * s * 1000)>(%signed)[%divisor]
    %min = affine.min affine_map<(d)[s] -> (d, s, 3)>(%signed)[%divisor]
    %max = affine.max affine_map<(d)[s] -> (d, -s, -3)>(%signed)[%divisor]
    vector.print %mod : index
    vector.print %floor : index
    vector.print %ceil : index
    vector.print %symbolic : index
    vector.print %min : index
    vector.print %max : index

    %zero = arith.constant 0 : i32
    %total = affine.for %i = max affine_map<()[s] -> (s, 2)>()[%signed]
        to min affine_map<()[t] -> (t * 2 + 3, 30)>()[%t] step 3 iter_args(%sum = %zero) -> i32 {
      %x = affine.load %in[%i mod 8, %i + symbol(%divisor)] : memref<8x40xi32>
      %next = affine.if affine_set<(i)[t] : (i mod 2 == 0, t - i + 6 >= 0)>(%i)[%t] -> i32 {
        %added = arith.addi %sum, %x : i32
        affine.yield %added : i32
      } else {
        affine.yield %sum : i32
      }
      affine.for %j = affine_map<(i) -> (i)>(%i) to affine_map<(i) -> (i + 2)>(%i) {
        affine.if affine_set<(j) : (j - 5 >= 0)>(%j) {
          affine.store %next, %out[symbol(%t), %j] : memref<16x40xi32>
        }
      }
      affine.yield %next : i32
    }
    vector.print %total : i32
    gpu.return
  }

  memref.global "private" @ring : memref<16xi32, #gpu.address_space<workgroup>> = uninitialized

  func.func @pass_on(%value: i32, %t: index) -> i32 {
    %ring = memref.get_global @ring : memref<16xi32, #gpu.address_space<workgroup>>
    memref.store %value, %ring[%t] : memref<16xi32, #gpu.address_space<workgroup>>
    gpu.barrier
    %next = affine.load %ring[(symbol(%t) + 5) mod 16] : memref<16xi32, #gpu.address_space<workgroup>>
    gpu.barrier
    return %next : i32
  }

  gpu.func @barriers_in_loops(%in: memref<16xi32>, %rounds: memref<i8>) kernel {
    %c0 = index.constant 0
    %c1 = index.constant 1
    %t = gpu.thread_id x
    %x = memref.load %in[%t] : memref<16xi32>
    %byte = memref.load %rounds[] : memref<i8>
    %any = index.castu %byte : i8 to index
    %count = affine.apply affine_map<(n) -> (n mod 3 + 2)>(%any)
    %last = scf.for %i = %c0 to %count step %c1 iter_args(%value = %x) -> i32 {
      %theirs = func.call @pass_on(%value, %t) : (i32, index) -> i32
      %mixed = scf.for %j = %c0 to %t step %c1 iter_args(%sum = %theirs) -> i32 {
        %next = arith.addi %sum, %x : i32
        scf.yield %next : i32
      }
      scf.yield %mixed : i32
    }
    vector.print %last : i32
    gpu.return
  }
}
