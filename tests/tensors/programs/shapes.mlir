// Dynamic shapes, and the ops that move elements.
!any = tensor<?x?xf32>
!line = tensor<?xf32>

// with: a = (5, 7), b = (7, 3)
// with: a = (1, 130), b = (130, 67)
// with: a = (2, 0), b = (0, 3)
// with: a = (0, 4), b = (4, 3)
// fails: a = (5, 7), b = (6, 3) -> sizes that do not agree
// gives: softmax(a @ b)
// launches: 2
func.func @dynamic_product(%a: !any, %b: !any) -> !any {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %rows = tensor.dim %a, %c0 : !any
  %columns = tensor.dim %b, %c1 : !any
  %zeros = tensor.splat %zero[%rows, %columns] : !any
  %c = linalg.matmul ins(%a, %b : !any, !any) outs(%zeros : !any) -> !any
  %p = linalg.softmax dimension(1) ins(%c : !any) outs(%c : !any) -> !any
  return %p : !any
}

// The sizes are worked out on the host.
// with: x = (4, 6), s = [1, 4]
// fails: x = (4, 6), s = [2, 4] -> sizes that do not agree
// gives: x.T.reshape(s * [3, 2])
// launches: 1
func.func @computed_shape(%x: !any, %s: tensor<2xi64>) -> !any {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %x, %c0 : !any
  %columns = tensor.dim %x, %c1 : !any
  %empty = tensor.empty(%columns, %rows) : !any
  %turned = linalg.transpose ins(%x : !any) outs(%empty : !any) permutation = [1, 0]
  %factors = arith.constant dense<[3, 2]> : tensor<2xi64>
  %shape = arith.muli %s, %factors : tensor<2xi64>
  %y = tensor.reshape %turned(%shape) : (!any, tensor<2xi64>) -> !any
  return %y : !any
}

// with: x = (9,), at = 7, count = 3, step = -3, low = 2
// with: x = (9,), at = 1, count = 4, step = 2, low = 0
// with: x = (9,), at = 9, count = 0, step = 1, low = 1
// fails: x = (9,), at = 7, count = 3, step = 1, low = 0 -> reaches outside
// fails: x = (9,), at = 1, count = -1, step = 1, low = 0 -> negative size
// gives: np.concatenate([np.arange(low), x[at::step][:count], [low + count], x])
// launches: 1
func.func @dynamic_slice(%x: !line, %at: index, %count: index, %step: index, %low: index) -> !line {
  %part = tensor.extract_slice %x[%at] [%count] [%step] : !line to !line
  %padded = tensor.pad %part low[%low] high[1] {
  ^bb0(%i: index):
    %n = arith.index_cast %i : index to i32
    %f = arith.sitofp %n : i32 to f32
    tensor.yield %f : f32
  } : !line to !line
  %joined = tensor.concat dim(0) %padded, %x : (!line, !line) -> !line
  return %joined : !line
}

// with: x = (6, 4), n = 3
// gives: x.reshape(n, 2, 4).sum(1), put(x, np.s_[1::2, 2], x[:n, 0])
func.func @dynamic_views(%x: tensor<?x4xf32>, %n: index) -> (tensor<?x4xf32>, tensor<?x4xf32>) {
  %split = tensor.expand_shape %x [[0, 1], [2]] output_shape [%n, 2, 4]
      : tensor<?x4xf32> into tensor<?x2x4xf32>
  %zero = arith.constant 0.0 : f32
  %zeros = tensor.splat %zero[%n] : tensor<?x4xf32>
  %sums = linalg.reduce { arith.addf } ins(%split : tensor<?x2x4xf32>) outs(%zeros : tensor<?x4xf32>)
      dimensions = [1]
  %column = tensor.extract_slice %x[0, 0] [%n, 1] [1, 1] : tensor<?x4xf32> to !line
  %put = tensor.insert_slice %column into %x[1, 2] [%n, 1] [2, 1] : !line into tensor<?x4xf32>
  return %sums, %put : tensor<?x4xf32>, tensor<?x4xf32>
}

// with: at = [[2], [0]]
// fails: at = [[2], [40]] -> out of bounds
// gives: x[at[:, 0]], put(x, np.s_[:, at[:, 0]], x[at[:, 0]].T)
func.func @gather_and_scatter(%x: tensor<3x3xf32>, %at: tensor<2x1xi32>)
    -> (tensor<2x3xf32>, tensor<3x3xf32>) {
  %rows = tensor.gather %x[%at] gather_dims([0]) : (tensor<3x3xf32>, tensor<2x1xi32>) -> tensor<2x3xf32>
  %columns = tensor.scatter %rows into %x[%at] scatter_dims([1]) unique
      : (tensor<2x3xf32>, tensor<3x3xf32>, tensor<2x1xi32>) -> tensor<3x3xf32>
  return %rows, %columns : tensor<2x3xf32>, tensor<3x3xf32>
}

// with: v = 0.5
// gives: np.pad(x, ((0, 1), (0, 1)), constant_values=v).reshape(3, 2, 2, 4).transpose(2, 0, 3, 1), x
// launches: 2
func.func @packing(%x: tensor<5x7xf32>, %v: f32) -> (tensor<2x3x4x2xf32>, tensor<5x7xf32>) {
  %empty = tensor.empty() : tensor<2x3x4x2xf32>
  %packed = linalg.pack %x padding_value(%v : f32) outer_dims_perm = [1, 0] inner_dims_pos = [1, 0]
      inner_tiles = [4, 2] into %empty : tensor<5x7xf32> -> tensor<2x3x4x2xf32>
  %plain = linalg.unpack %packed outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [4, 2]
      into %x : tensor<2x3x4x2xf32> -> tensor<5x7xf32>
  return %packed, %plain : tensor<2x3x4x2xf32>, tensor<5x7xf32>
}

// with: u = (2, 3, 4)
// gives: 3, 4, -u
func.func @unknown_rank(%u: tensor<*xf32>) -> (index, index, tensor<*xf32>) {
  %c2 = arith.constant 2 : index
  %rank = tensor.rank %u : tensor<*xf32>
  %size = tensor.dim %u, %c2 : tensor<*xf32>
  %x = tensor.cast %u : tensor<*xf32> to tensor<2x?x?xf32>
  %y = arith.negf %x : tensor<2x?x?xf32>
  %any = tensor.cast %y : tensor<2x?x?xf32> to tensor<*xf32>
  return %rank, %size, %any : index, index, tensor<*xf32>
}

// An index that is only a number keeps its 64 bits.
// with: n = 3, big = 2**40, v = 7
// gives: big + np.arange(n), [[v, 2], [3, 4]], x.view("i4")
func.func @from_scalars(%n: index, %big: index, %v: i32, %x: tensor<3xf32>)
    -> (tensor<?xindex>, tensor<2x2xi32>, tensor<3xi32>) {
  %counted = tensor.generate %n {
  ^bb0(%i: index):
    %sum = arith.addi %i, %big : index
    tensor.yield %sum : index
  } : tensor<?xindex>
  %c0 = arith.constant 0 : index
  %two = arith.constant 2 : i32
  %three = arith.constant 3 : i32
  %four = arith.constant 4 : i32
  %square = tensor.from_elements %four, %two, %three, %four : tensor<2x2xi32>
  %changed = tensor.insert %v into %square[%c0, %c0] : tensor<2x2xi32>
  %bits = tensor.bitcast %x : tensor<3xf32> to tensor<3xi32>
  return %counted, %changed, %bits : tensor<?xindex>, tensor<2x2xi32>, tensor<3xi32>
}

// The way in which PyTorch's front end writes `x.reshape(n, -1, 4)` and a dynamic broadcast.
// with: x = (3, 8)
// with: x = (1, 8)
// gives: x.reshape(-1, 2, 4) - x.reshape(-1, 2, 4).sum(2, keepdims=True)
// launches: 1
func.func @sizes_worked_out_again(%x: tensor<?x8xf32>) -> tensor<?x?x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %none = arith.constant 0 : i64
  %four = arith.constant 4 : i64
  %eight = arith.constant 8 : i64
  %rows = tensor.dim %x, %c0 : tensor<?x8xf32>
  %n = arith.index_cast %rows : index to i64
  %is_inferred = arith.cmpi slt, %n, %none : i64
  %given = arith.select %is_inferred, %four, %n : i64
  %all = arith.muli %n, %eight : i64
  %others = arith.muli %given, %four : i64
  %inferred = arith.divsi %all, %others : i64
  %shape = tensor.from_elements %given, %inferred, %four : tensor<3xi64>
  %y = tensor.reshape %x(%shape) : (tensor<?x8xf32>, tensor<3xi64>) -> tensor<?x?x4xf32>
  %groups = arith.index_cast %inferred : i64 to index
  %zero = arith.constant 0.0 : f32
  %zeros = tensor.splat %zero[%rows, %groups] : !any
  %sums = linalg.reduce { arith.addf } ins(%y : tensor<?x?x4xf32>) outs(%zeros : !any) dimensions = [2]
  %wide = tensor.generate %rows, %groups {
  ^bb0(%i: index, %j: index, %k: index):
    %is_single = arith.cmpi eq, %rows, %c1 : index
    %row = arith.select %is_single, %c0, %i : index
    %sum = tensor.extract %sums[%row, %j] : !any
    tensor.yield %sum : f32
  } : tensor<?x?x4xf32>
  %z = arith.subf %y, %wide : tensor<?x?x4xf32>
  return %z : tensor<?x?x4xf32>
}

// with: a = (2,), b = (5,), c = 1
// with: a = (2,), b = (5,), c = 0
// gives: a if c else b
func.func @either_size(%a: !line, %b: !line, %c: i1) -> !line {
  %chosen = arith.select %c, %a, %b : !line
  return %chosen : !line
}
