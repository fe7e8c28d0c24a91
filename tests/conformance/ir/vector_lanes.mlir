// Ops that move lanes, on vectors that are short, odd, long and of rank 0 to 3.
// types: i1 i8 f16 i32 f64
gpu.module @kernels {
  gpu.func @rank_one(%in: memref<16x6x!t>) kernel {
    %t = gpu.thread_id x
    %a = affine.load %in[symbol(%t), 0] : memref<16x6x!t>
    %b = affine.load %in[symbol(%t), 1] : memref<16x6x!t>
    %c = affine.load %in[symbol(%t), 2] : memref<16x6x!t>
    %d = affine.load %in[symbol(%t), 3] : memref<16x6x!t>
    %e = affine.load %in[symbol(%t), 4] : memref<16x6x!t>
    %f = affine.load %in[symbol(%t), 5] : memref<16x6x!t>
    %three = vector.from_elements %a, %b, %c : vector<3x!t>
    %five = vector.from_elements %d, %e, %f, %a, %c : vector<5x!t>
    %one = vector.broadcast %f : !t to vector<1x!t>

    %nine = vector.shuffle %three, %five [7, 0, 3, 3, 1, 6, 2, 5, 4] : vector<3x!t>, vector<5x!t>
    %holes = vector.shuffle %one, %nine [-1, 9, 0] : vector<1x!t>, vector<9x!t>
    %parts:3 = vector.to_elements %holes : vector<3x!t>
    vector.print %parts#1 : !t
    vector.print %parts#2 : !t

    %at = affine.apply affine_map<(t) -> (t mod 9)>(%t)
    %changed = vector.insert %b, %nine[%at] : !t into vector<9x!t>
    %long = vector.interleave %nine, %changed : vector<9x!t> -> vector<18x!t>
    %picked = vector.extract %long[%t] : !t from vector<18x!t>
    vector.print %picked : !t

    %middle = vector.extract_strided_slice %long {offsets = [3], sizes = [10], strides = [1]}
        : vector<18x!t> to vector<10x!t>
    %patched = vector.insert_strided_slice %three, %middle {offsets = [2], strides = [1]}
        : vector<3x!t> into vector<10x!t>
    %even, %odd = vector.deinterleave %patched : vector<10x!t> -> vector<5x!t>
    vector.print %even : vector<5x!t>
    vector.print %odd : vector<5x!t>

    %third = affine.apply affine_map<(t) -> (t mod 3)>(%t)
    %short = vector.insert %e, %three[%third] : !t into vector<3x!t>
    %stretched = vector.broadcast %one : vector<1x!t> to vector<3x!t>
    %mask = vector.create_mask %third : vector<3xi1>
    %blend = arith.select %mask, %stretched, %short : vector<3xi1>, vector<3x!t>
    %early = index.cmp ult(%t, %at)
    %whole = arith.select %early, %three, %blend : vector<3x!t>
    vector.print %whole : vector<3x!t>

    %point = vector.broadcast %d : !t to vector<!t>
    %pair = vector.interleave %point, %point : vector<!t> -> vector<2x!t>
    vector.print %point : vector<!t>
    vector.print %pair : vector<2x!t>
    gpu.return
  }

  gpu.func @rank_two(%in: memref<16x6x!t>) kernel {
    %t = gpu.thread_id x
    %a = affine.load %in[symbol(%t), 0] : memref<16x6x!t>
    %b = affine.load %in[symbol(%t), 1] : memref<16x6x!t>
    %c = affine.load %in[symbol(%t), 2] : memref<16x6x!t>
    %d = affine.load %in[symbol(%t), 3] : memref<16x6x!t>
    %e = affine.load %in[symbol(%t), 4] : memref<16x6x!t>
    %f = affine.load %in[symbol(%t), 5] : memref<16x6x!t>
    %tile = vector.from_elements %a, %b, %c, %d, %e, %f : vector<2x3x!t>
    %half = affine.apply affine_map<(t) -> (t mod 2)>(%t)
    %third = affine.apply affine_map<(t) -> (t mod 3)>(%t)

    %row = vector.extract %tile[1] : vector<3x!t> from vector<2x3x!t>
    %lane = vector.extract %tile[1, %third] : !t from vector<2x3x!t>
    %rows = vector.broadcast %row : vector<3x!t> to vector<2x3x!t>
    %changed = vector.insert %lane, %rows[0, %third] : !t into vector<2x3x!t>
    %wide = vector.interleave %tile, %changed : vector<2x3x!t> -> vector<2x6x!t>
    %tall = vector.shape_cast %wide : vector<2x6x!t> to vector<3x4x!t>
    %corner = vector.extract_strided_slice %tall {offsets = [1, 1], sizes = [2, 3], strides = [1, 1]}
        : vector<3x4x!t> to vector<2x3x!t>
    vector.print %corner : vector<2x3x!t>

    %lined = vector.insert_strided_slice %row, %tall {offsets = [2, 1], strides = [1]}
        : vector<3x!t> into vector<3x4x!t>
    %left, %right = vector.deinterleave %lined : vector<3x4x!t> -> vector<3x2x!t>
    %mixed = vector.shuffle %left, %right [5, 0, 2] : vector<3x2x!t>, vector<3x2x!t>
    %turned = vector.transpose %mixed, [1, 0] : vector<3x2x!t> to vector<2x3x!t>
    vector.print %turned : vector<2x3x!t>

    %column = vector.shape_cast %row : vector<3x!t> to vector<3x1x!t>
    %cube = vector.broadcast %column : vector<3x1x!t> to vector<2x3x2x!t>
    %filled = vector.insert %left, %cube[1] : vector<3x2x!t> into vector<2x3x2x!t>
    %rolled = vector.transpose %filled, [2, 0, 1] : vector<2x3x2x!t> to vector<2x2x3x!t>
    %plane = vector.extract %rolled[1] : vector<2x3x!t> from vector<2x2x3x!t>
    %mask = vector.create_mask %half, %t : vector<2x3xi1>
    %fixed = vector.constant_mask [2, 2] : vector<2x3xi1>
    %either = arith.xori %mask, %fixed : vector<2x3xi1>
    %blend = arith.select %either, %plane, %tile : vector<2x3xi1>, vector<2x3x!t>
    vector.print %blend : vector<2x3x!t>
    gpu.return
  }
}
