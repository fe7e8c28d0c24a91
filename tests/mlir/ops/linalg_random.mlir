// MLIR gives this op a longer body, with the same values.
func.func @fill_rng_2d(%a: f64, %b: f64, %c: i32, %d: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %0 = linalg.fill_rng_2d
      ins(%a, %b, %c : f64, f64, i32) outs(%d : tensor<3x2xf32>) -> tensor<3x2xf32>
  return %0 : tensor<3x2xf32>
}
