// Each kernel runs as four threads, and leaves its result in %out.
!words = memref<4xi32>
!shared = memref<4xi32, #gpu.address_space<workgroup>>
!own = memref<i32, #gpu.address_space<private>>
!thirds = memref<4xi32, strided<[3]>>

gpu.module @kernels {
  // Not marked `constant`, but never written.
  memref.global "private" @primes : !words = dense<[3, 5, 7, 11]>
  memref.global "private" constant @sevens : memref<8192x8192xindex> = dense<7>
  memref.global "private" @total : !own = uninitialized

  gpu.func @table_beside_buffer(%out: !words) kernel {
    %table = memref.get_global @primes : !words
    affine.for %i = 0 to 4 iter_args(%from = %table, %to = %out) -> (!words, !words) {
      %x = memref.load %from[%i] : !words
      memref.store %x, %to[%i] : !words
      affine.yield %from, %to : !words, !words
    }
    gpu.return
  }

  gpu.func @carries_two_buffers(%out: !words, %in: !words) kernel {
    %zero = index.constant 0
    %one = index.constant 1
    %t = gpu.thread_id x
    scf.for %i = %zero to %t step %one iter_args(%from = %in, %to = %out) -> (!words, !words) {
      memref.copy %from, %to : !words to !words
      scf.yield %from, %to : !words, !words
    }
    gpu.return
  }

  gpu.func @through_while_and_branches(%out: !words) kernel {
    %zero = index.constant 0
    %one = index.constant 1
    %t = gpu.thread_id x
    %table = memref.get_global @primes : !words
    %r:3 = scf.while (%i = %zero, %a = %table, %b = %out)
        : (index, !words, !words) -> (!words, !words, index) {
      %more = index.cmp slt(%i, %t)
      scf.condition(%more) %b, %a, %i : !words, !words, index
    } do {
    ^bb0(%b: !words, %a: !words, %i: index):
      %next = index.add %i, %one
      scf.yield %next, %a, %b : index, !words, !words
    }
    cf.br ^copy(%r#1, %r#0 : !words, !words)
  ^copy(%from: !words, %to: !words):
    %x = memref.load %from[%t] : !words
    memref.store %x, %to[%t] : !words
    gpu.return
  }

  func.func @second(%bytes: memref<4xi8>, %words: !words) -> !words {
    cf.br ^exit(%words : !words)
  ^exit(%result: !words):
    return %result : !words
  }

  gpu.func @returned_beside_others(%out: !words) kernel {
    %t = gpu.thread_id x
    %x = index.casts %t : index to i32
    %is_odd = arith.trunci %x : i32 to i1
    %bytes = memref.alloca() : memref<4xi8>
    %to = scf.if %is_odd -> !words {
      %same = func.call @second(%bytes, %out) : (memref<4xi8>, !words) -> !words
      scf.yield %same : !words
    } else {
      scf.yield %out : !words
    }
    memref.store %x, %to[%t] : !words
    gpu.return
  }

  func.func @new_shared() -> !shared {
    %memory = memref.alloc() : !shared
    return %memory : !shared
  }

  gpu.func @allocated_by_callee(%out: !words) kernel {
    %t = gpu.thread_id x
    %x = index.casts %t : index to i32
    %group = gpu.block_id x
    %shared = scf.index_switch %group -> !shared
    case 0 {
      %first = func.call @new_shared() : () -> !shared
      scf.yield %first : !shared
    }
    default {
      %other = func.call @new_shared() : () -> !shared
      scf.yield %other : !shared
    }
    memref.store %x, %shared[%t] : !shared
    gpu.barrier
    %theirs = affine.load %shared[3 - symbol(%t)] : !shared
    memref.store %theirs, %out[%t] : !words
    gpu.return
  }

  gpu.func @poison_on_one_side(%out: !words) kernel {
    %t = gpu.thread_id x
    %two = index.constant 2
    %x = index.casts %t : index to i32
    %inside = index.cmp slt(%t, %two)
    %to = scf.if %inside -> memref<?xi32> {
      %cast = memref.cast %out : !words to memref<?xi32>
      scf.yield %cast : memref<?xi32>
    } else {
      %poison = ub.poison : memref<?xi32>
      scf.yield %poison : memref<?xi32>
    }
    scf.if %inside {
      memref.store %x, %to[%t] : memref<?xi32>
    }
    gpu.return
  }

  gpu.func @attribution_without_space(%out: !words) workgroup(%sum: memref<f32>) kernel {
    %t = gpu.thread_id x
    %x = index.casts %t : index to i32
    %term = arith.sitofp %x : i32 to f32
    %zero = arith.constant 0.0 : f32
    memref.store %zero, %sum[] : memref<f32>
    gpu.barrier
    memref.atomic_rmw addf %term, %sum[] : (f32, memref<f32>) -> f32
    gpu.barrier
    %total = memref.load %sum[] : memref<f32>
    %whole = arith.fptosi %total : f32 to i32
    memref.store %whole, %out[%t] : !words
    gpu.return
  }

  func.func @add_to_total(%x: i32) {
    %total = memref.get_global @total : !own
    memref.atomic_rmw addi %x, %total[] : (i32, !own) -> i32
    return
  }

  gpu.func @private_global(%out: !words) kernel {
    %t = gpu.thread_id x
    %x = index.casts %t : index to i32
    %total = memref.get_global @total : !own
    memref.store %x, %total[] : !own
    func.call @add_to_total(%x) : (i32) -> ()
    %sum = memref.load %total[] : !own
    memref.store %sum, %out[%t] : !words
    gpu.return
  }

  gpu.func @branch_on_private_memory(%out: !words) private(%own: memref<i32>) kernel {
    %t = gpu.thread_id x
    %x = index.casts %t : index to i32
    %total = memref.get_global @total : !own
    memref.store %x, %total[] : !own
    memref.store %x, %own[] : memref<i32>
    %first = memref.load %total[] : !own
    %is_odd = arith.trunci %first : i32 to i1
    scf.if %is_odd {
      %sum = gpu.all_reduce add %x {} : (i32) -> i32
      memref.store %sum, %out[%t] : !words
    }
    %second = memref.load %own[] : memref<i32>
    %two = arith.constant 2 : i32
    %is_two = arith.cmpi eq, %second, %two : i32
    scf.if %is_two {
      %sum = gpu.all_reduce add %x {} : (i32) -> i32
      memref.store %sum, %out[%t] : !words
    }
    gpu.return
  }

  gpu.func @reduced_under_affine_if(%out: !words) kernel {
    %t = gpu.thread_id x
    %group = gpu.block_id x
    affine.if affine_set<()[group, t] : (group >= 0, t - 2 >= 0)>()[%group, %t] {
      %window = memref.subview %out[%t] [1] [1] : !words to memref<i32, strided<[], offset: ?>>
      %x = index.casts %t : index to i32
      %sum = gpu.all_reduce add %x {} : (i32) -> i32
      memref.store %sum, %window[] : memref<i32, strided<[], offset: ?>>
    }
    gpu.return
  }

  gpu.func @huge_splat(%out: !words) kernel {
    %t = gpu.thread_id x
    %table = memref.get_global @sevens : memref<8192x8192xindex>
    %seven = affine.load %table[8191 - symbol(%t), symbol(%t)] : memref<8192x8192xindex>
    %x = index.casts %seven : index to i32
    memref.store %x, %out[%t] : !words
    gpu.return
  }

  gpu.func @rows_as_vectors(%out: !words) kernel {
    %table = memref.get_global @primes : !words
    %from, %to = memref.distinct_objects %table, %out : !words, !words
    %whole = vector.type_cast %from : !words to memref<vector<4xi32>>
    %row = memref.load %whole[] : memref<vector<4xi32>>
    %reversed = vector.shuffle %row, %row [3, 2, 1, 0] : vector<4xi32>, vector<4xi32>
    affine.vector_store %reversed, %to[0] : !words, vector<4xi32>
    gpu.return
  }

  gpu.func @folded_size(%out: !words) kernel {
    %zero = index.constant 0
    %t = gpu.thread_id x
    %length = memref.dim %out, %zero : !words
    %size = affine.min affine_map<()[n] -> (n - 1, 8)>()[%length]
    %own = memref.alloca(%size) : memref<?xi32>
    %found = memref.dim %own, %zero : memref<?xi32>
    %x = index.casts %found : index to i32
    memref.store %x, %out[%t] : !words
    gpu.return
  }

  gpu.func @strided_lanes(%out: !words, %in: memref<12xi32>) kernel {
    %zero = index.constant 0
    %thirds = memref.subview %in[0] [4] [3] : memref<12xi32> to !thirds
    %mask = arith.constant dense<[true, true, false, true]> : vector<4xi1>
    %offsets = arith.constant dense<[3, 0, 1, 2]> : vector<4xi32>
    %none = arith.constant dense<0> : vector<4xi32>
    %ten = arith.constant dense<10> : vector<4xi32>
    %gathered = vector.gather %thirds[%zero] [%offsets], %mask, %none
        : !thirds, vector<4xi32>, vector<4xi1>, vector<4xi32> into vector<4xi32>
    %expanded = vector.expandload %thirds[%zero], %mask, %none
        : !thirds, vector<4xi1>, vector<4xi32> into vector<4xi32>
    %masked = vector.maskedload %thirds[%zero], %mask, %none
        : !thirds, vector<4xi1>, vector<4xi32> into vector<4xi32>
    %0 = arith.muli %masked, %ten : vector<4xi32>
    %1 = arith.addi %0, %expanded : vector<4xi32>
    %2 = arith.muli %1, %ten : vector<4xi32>
    %3 = arith.addi %2, %gathered : vector<4xi32>
    vector.store %3, %out[%zero] : !words, vector<4xi32>
    gpu.return
  }

  gpu.func @rank_0(%out: !words, %term: vector<i32>, %in: memref<4xvector<i32>>) kernel {
    %t = gpu.thread_id x
    %element = memref.load %in[%t] : memref<4xvector<i32>>
    %sum = arith.addi %element, %term : vector<i32>
    vector.store %sum, %out[%t] : !words, vector<i32>
    gpu.return
  }

  gpu.func @signedness(%out: !words, %in: memref<4xui8>) kernel {
    %t = gpu.thread_id x
    %word = builtin.unrealized_conversion_cast %t : index to i32
    %at = builtin.unrealized_conversion_cast %word : i32 to index
    %signed = builtin.unrealized_conversion_cast %in : memref<4xui8> to memref<4xsi8>
    %byte = memref.load %signed[%at] : memref<4xsi8>
    %signless = builtin.unrealized_conversion_cast %byte : si8 to i8
    %x = arith.extsi %signless : i8 to i32
    memref.store %x, %out[%t] : !words
    gpu.return
  }

  gpu.func @index_bits(%out: !words, %in: memref<2xindex>) kernel {
    %indices = affine.vector_load %in[0] : memref<2xindex>, vector<2xindex>
    %words = vector.bitcast %indices : vector<2xindex> to vector<4xi32>
    %back = vector.bitcast %words : vector<4xi32> to vector<2xindex>
    %again = vector.bitcast %back : vector<2xindex> to vector<4xi32>
    affine.vector_store %again, %out[0] : !words, vector<4xi32>
    gpu.return
  }

  gpu.func @constant_space(%out: !words, %in: memref<4xi32, 4>) kernel {
    memref.copy %in, %out : memref<4xi32, 4> to !words
    gpu.return
  }
}
