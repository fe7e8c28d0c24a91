// The vector ops that matrix kernels are written with.
gpu.module @kernels {
  gpu.func @products(%in: memref<17x6xf32>) kernel {
    %c0 = index.constant 0
    %t = gpu.thread_id x
    %pad = ub.poison : f32
    %a = vector.transfer_read %in[%t, %c0], %pad {in_bounds = [true, true]}
        : memref<17x6xf32>, vector<2x3xf32>
    %row = vector.load %in[%t, %c0] : memref<17x6xf32>, vector<6xf32>
    %b = vector.shape_cast %row : vector<6xf32> to vector<3x2xf32>
    %pair = vector.extract %b[2] : vector<2xf32> from vector<3x2xf32>
    %triple = vector.extract %a[1] : vector<3xf32> from vector<2x3xf32>

    %square = vector.outerproduct %pair, %pair : vector<2xf32>, vector<2xf32>
    %updated = vector.outerproduct %pair, %triple, %a : vector<2xf32>, vector<3xf32>
    %product = vector.contract {
      indexing_maps = [
        affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>],
      iterator_types = ["parallel", "parallel", "reduction"]
    } %updated, %b, %square : vector<2x3xf32>, vector<3x2xf32> into vector<2x2xf32>
    vector.print %product : vector<2x2xf32>

    %largest = vector.multi_reduction <maximumf>, %updated, %triple [0] : vector<2x3xf32> to vector<3xf32>
    vector.print %largest : vector<3xf32>

    %mask = vector.create_mask %t : vector<6xi1>
    %partial = vector.mask %mask {
      vector.reduction <add>, %row : vector<6xf32> into f32
    } : vector<6xi1> -> f32
    %one = arith.constant 1.0 : f32
    %total = arith.addf %partial, %one : f32
    vector.print %total : f32
    gpu.return
  }
}
