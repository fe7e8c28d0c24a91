// Parallel loops, which each invocation runs in full, and the index ops that tiling leaves behind.
gpu.module @kernels {
  gpu.func @parallel(%in: memref<20x6xi32>, %out: memref<16x3x4xi32>) kernel {
    %c0 = index.constant 0
    %c1 = index.constant 1
    %c2 = index.constant 2
    %c6 = index.constant 6
    %one = arith.constant 1 : i32
    %t = gpu.thread_id x
    %folded:2 = scf.parallel (%i, %j) = (%c0, %c1) to (%t, %c6) step (%c2, %c2) init (%one, %c1) -> (i32, index) {
      %x = memref.load %in[%i, %j] : memref<20x6xi32>
      scf.reduce(%x, %i : i32, index) {
      ^bb0(%a: i32, %b: i32):
        %bits = arith.xori %a, %b : i32
        scf.reduce.return %bits : i32
      }, {
      ^bb0(%a: index, %b: index):
        %sum = index.add %a, %b
        scf.reduce.return %sum : index
      }
    }
    vector.print %folded#0 : i32
    vector.print %folded#1 : index

    %total = affine.parallel (%i, %j) = (0, 1) to (symbol(%t), 6) step (1, 2) reduce ("addi") -> i32 {
      %x = affine.load %in[%i, %j] : memref<20x6xi32>
      affine.yield %x : i32
    }
    vector.print %total : i32

    %rows = affine.apply affine_map<(t) -> (t mod 4)>(%t)
    scf.forall (%i, %j) in (%rows, 2) {
      %x = memref.load %in[%i, %j] : memref<20x6xi32>
      memref.store %x, %out[%t, %i, %j] : memref<16x3x4xi32>
    }
    %pair = affine.vector_load %in[symbol(%t) + 2, 3] : memref<20x6xi32>, vector<2xi32>
    affine.vector_store %pair, %out[symbol(%t), 1, 2] : memref<16x3x4xi32>, vector<2xi32>

    %basis = affine.apply affine_map<(t) -> (t mod 3 + 2)>(%t)
    %number = affine.apply affine_map<(t) -> (t * 7 - 20)>(%t)
    %digits:3 = affine.delinearize_index %number into (%basis, 3) : index, index, index
    %linear = affine.linearize_index [%digits#2, %digits#0, %digits#1] by (3, 100, %basis) : index
    vector.print %digits#0 : index
    vector.print %digits#1 : index
    vector.print %linear : index

    %shape = memref.alloca() : memref<2xindex>
    %height = index.constant 24
    %width = index.constant 5
    memref.store %height, %shape[%c0] : memref<2xindex>
    memref.store %width, %shape[%c1] : memref<2xindex>
    %reshaped = memref.reshape %in(%shape) : (memref<20x6xi32>, memref<2xindex>) -> memref<?x?xi32>
    %y = memref.load %reshaped[%t, %c2] : memref<?x?xi32>
    vector.print %y : i32
    gpu.return
  }
}
