// What fuses into one kernel, and what must not.
#both = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
#column = affine_map<(i, j) -> (j)>
#map = {indexing_maps = [#both, #both], iterator_types = ["parallel", "parallel"]}
#by_row = {indexing_maps = [#both, #row, #both], iterator_types = ["parallel", "parallel"]}
#by_column = {indexing_maps = [#both, #column, #both], iterator_types = ["parallel", "parallel"]}
!x = tensor<5x70xf32>
!rows = tensor<5xf32>
!w = tensor<70x6xf32>
!y = tensor<5x6xf32>

func.func private @product(%x: !x, %w: !w) -> !y {
  %zero = arith.constant dense<0.0> : !y
  %y = linalg.matmul ins(%x, %w : !x, !w) outs(%zero : !y) -> !y
  return %y : !y
}

func.func private @means(%x: !x) -> !x {
  %zero = arith.constant dense<0.0> : !rows
  %count = arith.constant dense<70.0> : !rows
  %sums = linalg.reduce { arith.addf } ins(%x : !x) outs(%zero : !rows) dimensions = [1]
  %means = arith.divf %sums, %count : !rows
  %wide = linalg.broadcast ins(%means : !rows) outs(%x : !x) dimensions = [1]
  return %wide : !x
}

// gives: np.maximum(np.tanh(x) @ w + b, 0).reshape(5, 2, 3).transpose(1, 0, 2).reshape(2, 15)
// launches: 1
func.func @prologue_and_epilogue(%x: !x, %w: !w, %b: tensor<6xf32>) -> tensor<2x15xf32> {
  %squashed = math.tanh %x : !x
  %y = call @product(%squashed, %w) : (!x, !w) -> !y
  %active = linalg.generic #by_column ins(%y, %b : !y, tensor<6xf32>) outs(%y : !y) {
  ^bb0(%a: f32, %c: f32, %old: f32):
    %zero = arith.constant 0.0 : f32
    %sum = arith.addf %a, %c : f32
    %most = arith.maximumf %sum, %zero : f32
    linalg.yield %most : f32
  } -> !y
  %split = tensor.expand_shape %active [[0], [1, 2]] output_shape [5, 2, 3] : !y into tensor<5x2x3xf32>
  %empty = tensor.empty() : tensor<2x5x3xf32>
  %heads = linalg.transpose ins(%split : tensor<5x2x3xf32>) outs(%empty : tensor<2x5x3xf32>)
      permutation = [1, 0, 2]
  %joined = tensor.collapse_shape %heads [[0], [1, 2]] : tensor<2x5x3xf32> into tensor<2x15xf32>
  return %joined : tensor<2x15xf32>
}

// gives: softmax(x).ravel()
// launches: 1
func.func @flat_softmax(%x: !x) -> tensor<350xf32> {
  %y = linalg.softmax dimension(1) ins(%x : !x) outs(%x : !x) -> !x
  %flat = tensor.collapse_shape %y [[0, 1]] : !x into tensor<350xf32>
  return %flat : tensor<350xf32>
}

// gives: softmax(x, 0)
// launches: 1
func.func @softmax_of_columns(%x: !x) -> !x {
  %y = linalg.softmax dimension(0) ins(%x : !x) outs(%x : !x) -> !x
  return %y : !x
}

// gives: normalized(x + r)
// launches: 1
func.func @layer_norm(%x: !x, %r: !x) -> !x {
  %small = arith.constant dense<1.0e-5> : !x
  %sum = arith.addf %x, %r : !x
  %mean = call @means(%sum) : (!x) -> !x
  %centred = arith.subf %sum, %mean : !x
  %squares = arith.mulf %centred, %centred : !x
  %variance = call @means(%squares) : (!x) -> !x
  %safe = arith.addf %variance, %small : !x
  %scale = math.rsqrt %safe : !x
  %y = arith.mulf %centred, %scale : !x
  return %y : !x
}

// A product is not computed again for each pass of a softmax, nor a softmax for each column.
// gives: softmax(softmax(x) @ w)
// launches: 3
func.func @no_repeated_work(%x: !x, %w: !w) -> !y {
  %p = linalg.softmax dimension(1) ins(%x : !x) outs(%x : !x) -> !x
  %y = call @product(%p, %w) : (!x, !w) -> !y
  %q = linalg.softmax dimension(1) ins(%y : !y) outs(%y : !y) -> !y
  return %q : !y
}

// gives: windows(np.pad(x[1:, ::2], ((1, 1), (2, 0)), constant_values=0.5), (3, 3)).reshape(4, 35, 9) @ k.ravel()
// launches: 1
func.func @padded_convolution(%x: !x, %k: tensor<3x3xf32>) -> tensor<4x35xf32> {
  %half = arith.constant 0.5 : f32
  %part = tensor.extract_slice %x[1, 0] [4, 35] [1, 2] : !x to tensor<4x35xf32>
  %padded = tensor.pad %part low[1, 2] high[1, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %half : f32
  } : tensor<4x35xf32> to tensor<6x37xf32>
  %zero = arith.constant dense<0.0> : tensor<4x35xf32>
  %y = linalg.conv_2d ins(%padded, %k : tensor<6x37xf32>, tensor<3x3xf32>)
      outs(%zero : tensor<4x35xf32>) -> tensor<4x35xf32>
  return %y : tensor<4x35xf32>
}

// gives: x.max(1), x.argmax(1)
// launches: 1
func.func @arg_max(%x: !x) -> (!rows, tensor<5xi64>) {
  %lowest = arith.constant dense<0xFF800000> : !rows
  %first = arith.constant dense<0> : tensor<5xi64>
  %r:2 = linalg.generic {indexing_maps = [#both, #row, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x : !x) outs(%lowest, %first : !rows, tensor<5xi64>) {
  ^bb0(%a: f32, %most: f32, %at: i64):
    %j = linalg.index 1 : index
    %here = arith.index_cast %j : index to i64
    %larger = arith.maximumf %a, %most : f32
    %is_larger = arith.cmpf ogt, %a, %most : f32
    %place = arith.select %is_larger, %here, %at : i64
    linalg.yield %larger, %place : f32, i64
  } -> (!rows, tensor<5xi64>)
  return %r#0, %r#1 : !rows, tensor<5xi64>
}

// Only an associative op may be reordered.
// gives: repeat(70, lambda j, total: x[:, j] - total, v)
func.func @reduction_in_order(%x: !x, %v: !rows) -> !rows {
  %y = linalg.reduce ins(%x : !x) outs(%v : !rows) dimensions = [1] (%a: f32, %total: f32) {
    %next = arith.subf %a, %total : f32
    linalg.yield %next : f32
  }
  return %y : !rows
}

// A multiply of another op is not fused with the add, which would leave its rounding error.
// with: a = [1 + 2**-12], b = [-1 - 2**-11]
// gives: [0]
// launches: 1
func.func @separate_roundings(%a: tensor<1xf32>, %b: tensor<1xf32>) -> tensor<1xf32> {
  %large = arith.constant dense<1.0e9> : tensor<1xf32>
  %square = arith.mulf %a, %a : tensor<1xf32>
  %sum = arith.addf %square, %b : tensor<1xf32>
  %seen = arith.mulf %sum, %large : tensor<1xf32>
  return %seen : tensor<1xf32>
}

// Results are new, even where they are an argument or each other.
// gives: x, -x, -x
func.func @new_results(%x: !x) -> (!x, !x, !x) {
  %y = arith.negf %x : !x
  return %x, %y, %y : !x, !x, !x
}

// gives: np.concatenate([a, b, c, d, e, f, g, h, i, j, k, l, m, n, a])
// launches: 2
func.func @many_buffers(%a: !rows, %b: !rows, %c: !rows, %d: !rows, %e: !rows, %f: !rows, %g: !rows,
    %h: !rows, %i: !rows, %j: !rows, %k: !rows, %l: !rows, %m: !rows, %n: !rows) -> tensor<75xf32> {
  %all = tensor.concat dim(0) %a, %b, %c, %d, %e, %f, %g, %h, %i, %j, %k, %l, %m, %n, %a
      : (!rows, !rows, !rows, !rows, !rows, !rows, !rows, !rows, !rows, !rows, !rows, !rows, !rows,
         !rows, !rows) -> tensor<75xf32>
  return %all : tensor<75xf32>
}
