// The tensor, bufferization and ml_program dialects, and the linalg ops that are not named ones.
#rows = affine_map<(i, j) -> (i)>
#both = affine_map<(i, j) -> (i, j)>
#swapped = affine_map<(i, j) -> (j, i)>

ml_program.global private mutable @seed(dense<0> : tensor<i64>) : tensor<i64>
ml_program.global private @table(dense<[1, 2]> : tensor<2xi32>) : tensor<2xi32>

func.func @making(%x: f32, %n: index) -> (tensor<?xf32>, tensor<2xf32>, tensor<?x3xindex>) {
  %empty = tensor.empty(%n) : tensor<?xf32>
  %splat = tensor.splat %x[%n] : tensor<?xf32>
  %sum = arith.addf %empty, %splat : tensor<?xf32>
  %pair = tensor.from_elements %x, %x : tensor<2xf32>
  %changed = tensor.insert %x into %pair[%n] : tensor<2xf32>
  %made = tensor.generate %n {
  ^bb0(%i: index, %j: index):
    %k = arith.addi %i, %j : index
    tensor.yield %k : index
  } : tensor<?x3xindex>
  return %sum, %changed, %made : tensor<?xf32>, tensor<2xf32>, tensor<?x3xindex>
}

func.func @asking(%t: tensor<?x8xf32>, %u: tensor<*xf32>, %n: index) -> (index, index, f32) {
  %size = tensor.dim %t, %n : tensor<?x8xf32>
  %rank = tensor.rank %u : tensor<*xf32>
  %element = tensor.extract %t[%n, %n] : tensor<?x8xf32>
  return %size, %rank, %element : index, index, f32
}

func.func @reshaping(%t: tensor<?x8xf32>, %shape: tensor<2xi64>) -> tensor<?x?xi32> {
  %fixed = tensor.cast %t : tensor<?x8xf32> to tensor<4x8xf32>
  %wide = tensor.expand_shape %fixed [[0], [1, 2]] output_shape [4, 2, 4]
      : tensor<4x8xf32> into tensor<4x2x4xf32>
  %tall = tensor.collapse_shape %wide [[0, 1], [2]] : tensor<4x2x4xf32> into tensor<8x4xf32>
  %bits = tensor.bitcast %tall : tensor<8x4xf32> to tensor<8x4xi32>
  %any = tensor.reshape %bits(%shape) : (tensor<8x4xi32>, tensor<2xi64>) -> tensor<?x?xi32>
  return %any : tensor<?x?xi32>
}

func.func @slicing(%t: tensor<4x8xf32>, %at: tensor<3x1xindex>, %n: index, %x: f32)
    -> tensor<8x?xf32> {
  %row = tensor.extract_slice %t[%n, 0] [1, 4] [1, 2] : tensor<4x8xf32> to tensor<4xf32>
  %put = tensor.insert_slice %row into %t[0, 1] [4, 1] [1, 1] : tensor<4xf32> into tensor<4x8xf32>
  %some = tensor.gather %put[%at] gather_dims([0]) unique
      : (tensor<4x8xf32>, tensor<3x1xindex>) -> tensor<3x8xf32>
  %back = tensor.scatter %some into %t[%at] scatter_dims([0]) unique
      : (tensor<3x8xf32>, tensor<4x8xf32>, tensor<3x1xindex>) -> tensor<4x8xf32>
  %joined = tensor.concat dim(0) %back, %t : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<8x8xf32>
  %padded = tensor.pad %joined nofold low[0, %n] high[0, 2] {
  ^bb0(%i: index, %j: index):
    tensor.yield %x : f32
  } : tensor<8x8xf32> to tensor<8x?xf32>
  return %padded : tensor<8x?xf32>
}

func.func @structured(%t: tensor<4x4xf32>, %v: tensor<4xf32>) -> tensor<4x4xf32> {
  %sums = linalg.generic {indexing_maps = [#both, #rows], iterator_types = ["parallel", "reduction"]}
      ins(%t : tensor<4x4xf32>) outs(%v : tensor<4xf32>) attrs = {note = "sums"} {
  ^bb0(%a: f32, %b: f32):
    %j = linalg.index 1 : index
    %weight = tensor.extract %v[%j] : tensor<4xf32>
    %c = arith.mulf %a, %weight : f32
    %d = arith.addf %b, %c : f32
    linalg.yield %d : f32
  } -> tensor<4xf32>
  %most = linalg.reduce { arith.maximumf } ins(%t : tensor<4x4xf32>) outs(%sums : tensor<4xf32>)
      dimensions = [0]
  %wide = linalg.broadcast ins(%most : tensor<4xf32>) outs(%t : tensor<4x4xf32>) dimensions = [1]
  %turned = linalg.transpose ins(%wide : tensor<4x4xf32>) outs(%t : tensor<4x4xf32>)
      permutation = [1, 0]
  %less = linalg.map { arith.subf } ins(%turned, %t : tensor<4x4xf32>, tensor<4x4xf32>)
      outs(%t : tensor<4x4xf32>)
  %twice = linalg.map ins(%less : tensor<4x4xf32>) outs(%t : tensor<4x4xf32>) (%a: f32, %old: f32) {
    %b = arith.addf %a, %a : f32
    linalg.yield %b : f32
  }
  %both = linalg.elementwise kind=#linalg.elementwise_kind<add> indexing_maps = [#swapped, #rows, #both]
      ins(%twice, %v : tensor<4x4xf32>, tensor<4xf32>) outs(%t : tensor<4x4xf32>) -> tensor<4x4xf32>
  %product = linalg.matmul {cast = #linalg.type_fn<cast_unsigned>}
      ins(%both, %t : tensor<4x4xf32>, tensor<4x4xf32>) outs(%t : tensor<4x4xf32>) -> tensor<4x4xf32>
  %soft = linalg.softmax dimension(1) ins(%product : tensor<4x4xf32>) outs(%t : tensor<4x4xf32>)
      -> tensor<4x4xf32>
  return %soft : tensor<4x4xf32>
}

func.func @packing(%t: tensor<3x8xf32>, %p: tensor<2x2x2x4xf32>, %x: f32) -> tensor<3x8xf32> {
  %packed = linalg.pack %t padding_value(%x : f32) outer_dims_perm = [1, 0]
      inner_dims_pos = [0, 1] inner_tiles = [2, 4] into %p : tensor<3x8xf32> -> tensor<2x2x2x4xf32>
  %plain = linalg.unpack %packed inner_dims_pos = [0, 1] inner_tiles = [2, 4] into %t
      : tensor<2x2x2x4xf32> -> tensor<3x8xf32>
  return %plain : tensor<3x8xf32>
}

func.func @winograd(%filter: tensor<2x3x3x5xf32>, %image: tensor<2x6x6x5xf32>,
                    %f: tensor<6x6x5x2xf32>, %tiles: tensor<6x6x1x1x2x5xf32>,
                    %out: tensor<2x4x4x5xf32>) -> (tensor<6x6x5x2xf32>, tensor<2x4x4x5xf32>) {
  %0 = linalg.winograd_filter_transform fmr(F_4_3) ins(%filter : tensor<2x3x3x5xf32>)
      outs(%f : tensor<6x6x5x2xf32>) -> tensor<6x6x5x2xf32>
  %1 = linalg.winograd_input_transform fmr(F_4_3) ins(%image : tensor<2x6x6x5xf32>)
      outs(%tiles : tensor<6x6x1x1x2x5xf32>) -> tensor<6x6x1x1x2x5xf32>
  %2 = linalg.winograd_output_transform fmr(F_4_3) ins(%1 : tensor<6x6x1x1x2x5xf32>)
      outs(%out : tensor<2x4x4x5xf32>) -> tensor<2x4x4x5xf32>
  return %0, %2 : tensor<6x6x5x2xf32>, tensor<2x4x4x5xf32>
}

func.func @memory(%m: memref<4xf32>, %n: index, %owned: i1) -> i1 {
  %t = bufferization.to_tensor %m restrict writable : memref<4xf32> to tensor<4xf32>
  %new = bufferization.alloc_tensor(%n) size_hint=%n : tensor<?xf32>
  %copy = bufferization.alloc_tensor() copy(%t) : tensor<4xf32>
  bufferization.materialize_in_destination %copy in restrict writable %m
      : (tensor<4xf32>, memref<4xf32>) -> ()
  bufferization.dealloc_tensor %copy : tensor<4xf32>
  %buffer = bufferization.to_buffer %new read_only : tensor<?xf32> to memref<?xf32>
  %clone = bufferization.clone %m : memref<4xf32> to memref<4xf32>
  %kept = bufferization.dealloc (%clone : memref<4xf32>) if (%owned) retain (%buffer : memref<?xf32>)
  return %kept : i1
}

func.func @globals() -> tensor<2xi32> {
  %old = ml_program.global_load @seed : tensor<i64>
  %new = arith.addi %old, %old : tensor<i64>
  ml_program.global_store @seed = %new : tensor<i64>
  %table = ml_program.global_load_const @table : tensor<2xi32>
  return %table : tensor<2xi32>
}

func.func @loops(%t: tensor<4x4xf32>, %v: tensor<4xf32>, %n: index, %c: i1) -> tensor<4x4xf32> {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %rows = scf.forall (%i) in (4) shared_outs(%out = %t) -> (tensor<4x4xf32>) {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %v into %out[%i, 0] [1, 4] [1, 1]
          : tensor<4xf32> into tensor<4x4xf32>
    }
  } {mapping = [#gpu.block<x>]}
  %last = scf.for %i = %zero to %n step %one iter_args(%x = %rows) -> (tensor<4x4xf32>) {
    %next = scf.if %c -> (tensor<4x4xf32>) {
      %root = math.sqrt %x : tensor<4x4xf32>
      scf.yield %root : tensor<4x4xf32>
    } else {
      scf.yield %t : tensor<4x4xf32>
    }
    scf.yield %next : tensor<4x4xf32>
  }
  return %last : tensor<4x4xf32>
}
