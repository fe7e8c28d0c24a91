// Control flow on 64-bit values whose low words alone would mislead.
gpu.module @kernels {
  memref.global "private" constant @keys : memref<4xi64> = dense<[1, 4294967297, -1, 4294967295]>
  memref.global "private" constant @doubles : memref<3xf64> = dense<[0.1, -1.0e300, 4.9e-324]>

  gpu.func @wide(%seed: memref<i64>) kernel {
    %t = gpu.thread_id x
    %keys = memref.get_global @keys : memref<4xi64>
    %doubles = memref.get_global @doubles : memref<3xf64>
    %key = affine.load %keys[symbol(%t) mod 4] : memref<4xi64>
    %double = affine.load %doubles[symbol(%t) mod 3] : memref<3xf64>
    vector.print %double : f64

    %start = memref.load %seed[] : memref<i64>
    %stop = arith.constant 8589934592 : i64
    %step = arith.constant 3000000000 : i64
    %sum = scf.for %i = %key to %stop step %step iter_args(%total = %start) -> i64 : i64 {
      %next = arith.addi %total, %i : i64
      scf.yield %next : i64
    }
    %pair = vector.from_elements %sum, %key : vector<2xi64>
    %shorts = vector.bitcast %pair : vector<2xi64> to vector<8xi16>
    %turned = vector.shuffle %shorts, %shorts [3, 6, 0, 5] : vector<8xi16>, vector<8xi16>
    %joined = vector.bitcast %turned : vector<4xi16> to vector<1xi64>
    vector.print %joined : vector<1xi64>
    cf.switch %key : i64, [default: ^end(%sum : i64), 1: ^end(%stop : i64), -1: ^end(%step : i64)]
  ^end(%result: i64):
    vector.print %result : i64
    gpu.return
  }
}
