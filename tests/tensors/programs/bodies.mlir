// What a linalg.generic can hold, and outputs that its loops do not simply cover.
#same = affine_map<(i) -> (i)>
#map = {indexing_maps = [#same, #same], iterator_types = ["parallel"]}
!v = tensor<9xf32>
!n = tensor<9xi32>

func.func private @cube(%a: f32) -> f32 {
  %square = arith.mulf %a, %a : f32
  %cube = arith.mulf %square, %a : f32
  return %cube : f32
}

// with: at = [0, 8, 3, -1, 2, 2, 700000000, 5, 1]
// gives: np.where((at >= 0) & (at < 9), x[at % 9], np.cumsum(x) ** 3)
// launches: 1
func.func @control_flow_inside(%x: !v, %at: !n) -> !v {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %y = linalg.generic #map ins(%at : !n) outs(%x : !v) {
  ^bb0(%place: i32, %own: f32):
    %j = arith.index_cast %place : i32 to index
    %i = linalg.index 0 : index
    %size = tensor.dim %x, %c0 : !v
    %is_inside = arith.cmpi ult, %j, %size : index
    %value = scf.if %is_inside -> f32 {
      %picked = tensor.extract %x[%j] : !v
      scf.yield %picked : f32
    } else {
      %sum = scf.for %k = %c0 to %i step %c1 iter_args(%total = %own) -> f32 {
        %term = tensor.extract %x[%k] : !v
        %next = arith.addf %total, %term : f32
        scf.yield %next : f32
      }
      %cube = func.call @cube(%sum) : (f32) -> f32
      scf.yield %cube : f32
    }
    linalg.yield %value : f32
  } -> !v
  return %y : !v
}

// An assertion holds for every element, also for those that are never used.
// with: n = np.arange(9) + 1
// fails: n = 8 - np.arange(9) -> not positive
// gives: 100 // n[:2]
func.func @assertion_inside(%n: !n) -> tensor<2xi32> {
  %y = linalg.generic #map ins(%n : !n) outs(%n : !n) {
  ^bb0(%a: i32, %old: i32):
    %zero = arith.constant 0 : i32
    %hundred = arith.constant 100 : i32
    %is_positive = arith.cmpi sgt, %a, %zero : i32
    cf.assert %is_positive, "not positive"
    %share = arith.divsi %hundred, %a : i32
    linalg.yield %share : i32
  } -> !n
  %part = tensor.extract_slice %y[0] [2] [1] : !n to tensor<2xi32>
  return %part : tensor<2xi32>
}

// gives: put(y, np.s_[1::2], x[:4] + y[1::2])
func.func @strided_output(%x: tensor<4xf32>, %y: !v) -> !v {
  %z = linalg.generic {indexing_maps = [#same, affine_map<(i) -> (2 * i + 1)>], iterator_types = ["parallel"]}
      ins(%x : tensor<4xf32>) outs(%y : !v) {
  ^bb0(%a: f32, %old: f32):
    %sum = arith.addf %a, %old : f32
    linalg.yield %sum : f32
  } -> !v
  return %z : !v
}

// Several points add to one element, as in a transposed convolution.
// gives: y + np.convolve(x, k)
func.func @overlapping_output(%x: tensor<7xf32>, %k: tensor<3xf32>, %y: !v) -> !v {
  %z = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i + j)>],
      iterator_types = ["parallel", "reduction"]
  } ins(%x, %k : tensor<7xf32>, tensor<3xf32>) outs(%y : !v) {
  ^bb0(%a: f32, %b: f32, %old: f32):
    %product = arith.mulf %a, %b : f32
    %sum = arith.addf %old, %product : f32
    linalg.yield %sum : f32
  } -> !v
  return %z : !v
}

// gives: total + x.sum(), total + np.cumsum(x)
func.func @running_total(%x: !v, %total: tensor<f32>) -> (tensor<f32>, !v) {
  %r:2 = linalg.generic {indexing_maps = [#same, affine_map<(i) -> ()>, #same], iterator_types = ["reduction"]}
      ins(%x : !v) outs(%total, %x : tensor<f32>, !v) {
  ^bb0(%a: f32, %sum: f32, %old: f32):
    %next = arith.addf %sum, %a : f32
    linalg.yield %next, %next : f32, f32
  } -> (tensor<f32>, !v)
  return %r#0, %r#1 : tensor<f32>, !v
}

// leaves: counts = counts + np.bincount(n & 3, minlength=4)
func.func @store_inside(%n: memref<9xi32>, %counts: memref<4xi32>) {
  linalg.generic {indexing_maps = [#same], iterator_types = ["reduction"]} ins(%n : memref<9xi32>) {
  ^bb0(%a: i32):
    %one = arith.constant 1 : i32
    %three = arith.constant 3 : i32
    %low = arith.andi %a, %three : i32
    %bin = arith.index_cast %low : i32 to index
    %old = memref.load %counts[%bin] : memref<4xi32>
    %new = arith.addi %old, %one : i32
    memref.store %new, %counts[%bin] : memref<4xi32>
    linalg.yield
  }
  return
}

// gives: a @ b + (1 - 2j)
func.func @complex_product(%a: tensor<2x3xcomplex<f32>>, %b: tensor<3xcomplex<f32>>)
    -> tensor<2xcomplex<f32>> {
  %start = arith.constant dense<(1.0, -2.0)> : tensor<2xcomplex<f32>>
  %c = linalg.matvec ins(%a, %b : tensor<2x3xcomplex<f32>>, tensor<3xcomplex<f32>>)
      outs(%start : tensor<2xcomplex<f32>>) -> tensor<2xcomplex<f32>>
  return %c : tensor<2xcomplex<f32>>
}

// Narrow elements share words, and a hex constant of i1 has bits or bytes.
// gives: np.where(c ^ (np.arange(9) % 3 == 0), a + a, a), c & (np.arange(9) % 3 == 0), c.any()
func.func @narrow_elements(%a: tensor<9xi8>, %c: tensor<9xi1>) -> (tensor<9xi8>, tensor<9xi1>, tensor<i1>) {
  %bits = arith.constant dense<"0x4900"> : tensor<9xi1>
  %bytes = arith.constant dense<"0x010000010000010000"> : tensor<9xi1>
  %either = arith.xori %c, %bits : tensor<9xi1>
  %both = arith.andi %c, %bytes : tensor<9xi1>
  %twice = arith.addi %a, %a : tensor<9xi8>
  %chosen = arith.select %either, %twice, %a : tensor<9xi1>, tensor<9xi8>
  %none = arith.constant dense<false> : tensor<i1>
  %any = linalg.reduce { arith.ori } ins(%c : tensor<9xi1>) outs(%none : tensor<i1>) dimensions = [0]
  return %chosen, %both, %any : tensor<9xi8>, tensor<9xi1>, tensor<i1>
}

// with: x = [0, 1.5, -1.5, 127, 128, 153, 255, -128, 256]
// gives: x.astype("i4").astype("i1")
func.func @wrapping_conversion(%x: !v) -> tensor<9xi8> {
  %n = arith.fptosi %x : !v to tensor<9xi8>
  return %n : tensor<9xi8>
}

// with: a = [-8] * 9, n = [0, 1, 31, 32, 33, 64, -1, 2, 3]
// gives: a << n, a >> n, a.view("u4") >> n.view("u4")
// launches: 1
func.func @long_shifts(%a: !n, %n: !n) -> (!n, !n, !n) {
  %left = arith.shli %a, %n : !n
  %right = arith.shrsi %a, %n : !n
  %unsigned = arith.shrui %a, %n : !n
  return %left, %right, %unsigned : !n, !n, !n
}

// A constant that is written as an f64 needs no f64 of the device.
// gives: x + 0.1
func.func @narrowed_constant(%x: !v) -> !v {
  %wide = arith.constant dense<0.1> : tensor<9xf64>
  %narrow = arith.truncf %wide : tensor<9xf64> to !v
  %sum = arith.addf %x, %narrow : !v
  return %sum : !v
}

// An element that is dropped is never read.
// with: at = [0, 8, 9, -1, 2, 2, 700000000, 5, 1]
// gives: np.where((at >= 0) & (at < 9), x[at % 9], x)
func.func @dropped_element(%x: !v, %at: !n) -> !v {
  %size = arith.constant 9 : index
  %y = linalg.generic #map ins(%at : !n) outs(%x : !v) {
  ^bb0(%place: i32, %own: f32):
    %j = arith.index_cast %place : i32 to index
    %picked = tensor.extract %x[%j] : !v
    %is_inside = arith.cmpi ult, %j, %size : index
    %value = arith.select %is_inside, %picked, %own : f32
    linalg.yield %value : f32
  } -> !v
  return %y : !v
}
