// Every op of vector.
!row = vector<4xf32>
!tile = vector<2x4xf32>
!mask = vector<4xi1>
!matrix = memref<8x8xf32>
#product = {
  indexing_maps = [affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (i)>],
  iterator_types = ["parallel", "reduction"]
}
gpu.module @vectors {
  gpu.func @all(%a: !matrix, %v: !row, %t: !tile, %p: vector<2xf32>, %n: index, %f: f32) kernel {
    %m = vector.create_mask %n : !mask
    %m2 = vector.constant_mask [1, 2] : vector<4x2xi1>
    %steps = vector.step : vector<4xindex>
    %0 = vector.broadcast %f : f32 to !row
    %1 = vector.broadcast %v : !row to !tile
    %2 = vector.extract %t[1, %n] : f32 from !tile
    %3 = vector.insert %v, %t[0] : !row into !tile
    %4 = vector.shuffle %v, %p [5, -1, 0] : !row, vector<2xf32>
    %5 = vector.interleave %v, %v : !row -> vector<8xf32>
    %6:2 = vector.deinterleave %v : !row -> vector<2xf32>
    %7 = vector.from_elements %f, %2 : vector<2xf32>
    %8, %9 = vector.to_elements %p : vector<2xf32>
    %10 = vector.shape_cast %t : !tile to vector<8xf32>
    %11 = vector.bitcast %t : !tile to vector<2x8xi16>
    %12 = vector.extract_strided_slice %t {offsets = [1], sizes = [1], strides = [1]} : !tile to vector<1x4xf32>
    %13 = vector.insert_strided_slice %p, %t {offsets = [1, 2], strides = [1]} : vector<2xf32> into !tile
    %14 = vector.transpose %t, [1, 0] : !tile to vector<4x2xf32>
    %15 = vector.fma %v, %v, %v : !row
    %16 = vector.reduction <maxnumf>, %v, %f fastmath<reassoc> : !row into f32
    %17 = vector.outerproduct %p, %v, %t {kind = #vector.kind<mul>} : vector<2xf32>, !row
    %18 = vector.outerproduct %v, %f : !row, f32
    %19 = vector.multi_reduction <add>, %t, %p [1] : !tile to vector<2xf32>
    %20:2 = vector.scan <add>, %t, %v {inclusive = true, reduction_dim = 0} : !tile, !row
    %21 = vector.contract #product %t, %v, %p : !tile, !row into vector<2xf32>
    %22 = vector.load %a[%n, %n] : !matrix, !row
    vector.store %t, %a[%n, %n] : !matrix, !tile
    %23 = vector.maskedload %a[%n, %n], %m, %v : !matrix, !mask, !row into !row
    vector.maskedstore %a[%n, %n], %m, %v : !matrix, !mask, !row
    %24 = vector.expandload %a[%n, %n], %m, %v : !matrix, !mask, !row into !row
    vector.compressstore %a[%n, %n], %m, %v : !matrix, !mask, !row
    %25 = vector.gather %a[%n, %n] [%steps], %m, %v : !matrix, vector<4xindex>, !mask, !row into !row
    vector.scatter %a[%n, %n] [%steps], %m, %v : !matrix, vector<4xindex>, !mask, !row
    %26 = vector.transfer_read %a[%n, %n], %f, %m2 {permutation_map = affine_map<(i, j) -> (j, i)>} : !matrix, !tile
    %27 = vector.transfer_read %a[%n, %n], %f {in_bounds = [true, false], permutation_map = affine_map<(i, j) -> (0, j)>} : !matrix, !tile
    vector.transfer_write %v, %a[%n, %n], %m : !row, !matrix
    %28 = vector.mask %m, %v { vector.transfer_read %a[%n, %n], %f : !matrix, !row } : !mask -> !row
    vector.mask %m { vector.transfer_write %v, %a[%n, %n] : !row, !matrix } : !mask
    %four_bytes = arith.constant dense<[1, -2, 3, 4]> : vector<4xi8>
    %signed_dot = spirv.SDot %four_bytes, %four_bytes : vector<4xi8> -> i32
    %unsigned_dot = spirv.UDot %four_bytes, %four_bytes : vector<4xi8> -> i32
    %mixed_dot = spirv.SUDot %four_bytes, %four_bytes : vector<4xi8> -> i32
    vector.print %v : !row
    vector.print %f : f32 punctuation <comma>
    vector.print str "100% \22done\22\n"
    vector.print punctuation <open>
    gpu.return
  }
}
