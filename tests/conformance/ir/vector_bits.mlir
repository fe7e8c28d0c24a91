// vector.bitcast between lanes of different widths, vector.step, and constant vectors.
gpu.module @kernels {
  gpu.func @bitcasts(%in: memref<16x3xi32>, %floats: memref<16x4xf16>) kernel {
    %c0 = index.constant 0
    %t = gpu.thread_id x
    %words = vector.load %in[%t, %c0] : memref<16x3xi32>, vector<3xi32>
    %halves = vector.load %floats[%t, %c0] : memref<16x4xf16>, vector<4xf16>

    %bytes = vector.bitcast %words : vector<3xi32> to vector<12xi8>
    %signed = arith.extsi %bytes : vector<12xi8> to vector<12xi32>
    %squares = arith.muli %bytes, %bytes : vector<12xi8>
    %shorts = vector.bitcast %squares : vector<12xi8> to vector<6xi16>
    %rows = vector.shape_cast %shorts : vector<6xi16> to vector<3x2xi16>
    %column = vector.bitcast %rows : vector<3x2xi16> to vector<3x1xi32>
    vector.print %signed : vector<12xi32>
    vector.print %column : vector<3x1xi32>

    %singles = vector.bitcast %halves : vector<4xf16> to vector<2xf32>
    %brains = vector.bitcast %singles : vector<2xf32> to vector<4xbf16>
    %packed = vector.bitcast %halves : vector<4xf16> to vector<8xi8>
    vector.print %singles : vector<2xf32>
    vector.print %brains : vector<4xbf16>
    vector.print %packed : vector<8xi8>

    %first = vector.extract_strided_slice %bytes {offsets = [1], sizes = [1], strides = [1]}
        : vector<12xi8> to vector<1xi8>
    %flags = vector.bitcast %first : vector<1xi8> to vector<8xi1>
    %reversed = vector.shuffle %flags, %flags [7, 6, 5, 4, 3, 2, 1, 0] : vector<8xi1>, vector<8xi1>
    %nibbles = vector.bitcast %reversed : vector<8xi1> to vector<2xi4>
    vector.print %nibbles : vector<2xi4>

    %steps = vector.step : vector<5xindex>
    %offsets = arith.constant dense<[7, -1, 0, 100000, -9]> : vector<5xindex>
    %threads = vector.broadcast %t : index to vector<5xindex>
    %scaled = arith.muli %steps, %threads : vector<5xindex>
    %moved = arith.addi %scaled, %offsets : vector<5xindex>
    vector.print %moved : vector<5xindex>

    %table = arith.constant dense<[[1.5, -2.0], [0.1, 6.0e4]]> : vector<2x2xf16>
    %square = vector.shape_cast %halves : vector<4xf16> to vector<2x2xf16>
    %sum = arith.addf %table, %square : vector<2x2xf16>
    vector.print %sum : vector<2x2xf16>

    %below = affine.apply affine_map<(t) -> (t - 6)>(%t)
    %mask = vector.create_mask %below : vector<6xi1>
    vector.print %mask : vector<6xi1>
    gpu.return
  }
}
