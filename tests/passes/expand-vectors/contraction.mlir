// One multiply and one add of whole vectors for each step of the reduction.
#matrix = affine_map<(i, k) -> (i, k)>
#column = affine_map<(i, k) -> (k)>
#result = affine_map<(i, k) -> (i)>
gpu.module @m {
  gpu.func @k() kernel { gpu.return }
  func.func @f(%a: vector<3x2xf32>, %x: vector<2xf32>, %y: vector<3xf32>) -> vector<3xf32> {
    %r = vector.contract {indexing_maps = [#matrix, #column, #result],
                          iterator_types = ["parallel", "reduction"]}
        %a, %x, %y : vector<3x2xf32>, vector<2xf32> into vector<3xf32>
    return %r : vector<3xf32>
  }
}

// -----

gpu.module @m {
  gpu.func @k() kernel { gpu.return }
  func.func @f(%a: vector<3x2xf32>, %x: vector<2xf32>, %y: vector<3xf32>) -> vector<3xf32> {
    %flat = vector.shape_cast %a : vector<3x2xf32> to vector<6xf32>
    %a0 = vector.shuffle %flat, %flat [0, 2, 4] : vector<6xf32>, vector<6xf32>
    %x0 = vector.shuffle %x, %x [0, 0, 0] : vector<2xf32>, vector<2xf32>
    %p0 = arith.mulf %a0, %x0 : vector<3xf32>
    %s0 = arith.addf %y, %p0 : vector<3xf32>
    %a1 = vector.shuffle %flat, %flat [1, 3, 5] : vector<6xf32>, vector<6xf32>
    %x1 = vector.shuffle %x, %x [1, 1, 1] : vector<2xf32>, vector<2xf32>
    %p1 = arith.mulf %a1, %x1 : vector<3xf32>
    %s1 = arith.addf %s0, %p1 : vector<3xf32>
    return %s1 : vector<3xf32>
  }
}
