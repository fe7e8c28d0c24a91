// Loops that are mapped to the GPU. Each step adds to its element, so none may run twice.
#block_x = #gpu.loop_dim_map<processor = block_x, map = (d0) -> (d0), bound = (d0) -> (d0)>
#thread_x = #gpu.loop_dim_map<processor = thread_x, map = (d0) -> (d0), bound = (d0) -> (d0)>
#thread_y = #gpu.loop_dim_map<processor = thread_y, map = (d0) -> (d0), bound = (d0) -> (d0)>
#in_order = #gpu.loop_dim_map<processor = sequential, map = (d0) -> (d0), bound = (d0) -> (d0)>
!m = memref<?x?xi32>

func.func private @count(%m: !m, %i: index, %j: index) {
  %one = arith.constant 1 : i32
  %old = memref.atomic_rmw addi %one, %m[%i, %j] : (i32, !m) -> i32
  return
}

// with: m = (7, 300), n = 7
// with: m = (7, 300), n = -2
// leaves: m = put(m, np.s_[1 : max(n, 0) : 2], m[1 : max(n, 0) : 2] + 1)
// launches: 1
func.func @blocks_of_threads(%m: !m, %n: index) {
  scf.forall (%i) = (1) to (%n) step (2) {
    scf.forall (%j) in (300) {
      func.call @count(%m, %i, %j) : (!m, index, index) -> ()
    } {mapping = [#gpu.thread<x>]}
  } {mapping = [#gpu.block<y>]}
  return
}

// with: m = (6, 35)
// leaves: m = m + 1
// launches: 1
func.func @linear_ids(%m: !m) {
  scf.forall (%a, %b) in (2, 3) {
    scf.forall (%c, %d) in (5, 7) {
      %i = affine.apply affine_map<(a, b) -> (a * 3 + b)>(%a, %b)
      %j = affine.apply affine_map<(c, d) -> (c * 7 + d)>(%c, %d)
      func.call @count(%m, %i, %j) : (!m, index, index) -> ()
    } {mapping = [#gpu.warp<linear_dim_0>, #gpu.warp<linear_dim_1>]}
  } {mapping = [#gpu.block<linear_dim_1>, #gpu.block<linear_dim_0>]}
  return
}

// with: m = (5, 70)
// leaves: m = m + 3 * np.tri(5, 70, -1)
// launches: 1
func.func @parallel_loops(%m: !m) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %rows = memref.dim %m, %c0 : !m
  scf.parallel (%i, %again) = (%c0, %c0) to (%rows, %c3) step (%c1, %c1) {
    scf.parallel (%j) = (%c0) to (%i) step (%c1) {
      func.call @count(%m, %i, %j) : (!m, index, index) -> ()
    } {mapping = [#thread_y]}
  } {mapping = [#block_x, #in_order]}
  return
}

// The launch has more threads than one loop has steps, and fewer than the other.
// with: m = (2, 50)
// leaves: m = m + [[1] * 3 + [0] * 47, [1] * 50]
// launches: 1
func.func @inside_a_launch(%m: !m) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c8 = arith.constant 8 : index
  %c50 = arith.constant 50 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c8, %sy = %c2, %sz = %c1) {
    scf.forall (%j) in (3) {
      func.call @count(%m, %c0, %j) : (!m, index, index) -> ()
    } {mapping = [#gpu.thread<x>]}
    scf.parallel (%j) = (%c0) to (%c50) step (%c1) {
      func.call @count(%m, %c1, %j) : (!m, index, index) -> ()
    } {mapping = [#thread_x]}
    gpu.terminator
  }
  return
}

// What stands between the loops of a block runs once, and its memory is the block's.
// with: m = (4, 10)
// leaves: m = 2 * m[:, ::-1] + 1
// launches: 1
func.func @shared_by_a_block(%m: !m) {
  %c9 = arith.constant 9 : index
  scf.forall (%i) in (4) {
    %row = memref.alloc() : memref<10xi32>
    scf.forall (%j) in (10) {
      %a = memref.load %m[%i, %j] : !m
      %twice = arith.addi %a, %a : i32
      memref.store %twice, %row[%j] : memref<10xi32>
    } {mapping = [#gpu.thread<x>]}
    scf.forall (%j) in (10) {
      %other = arith.subi %c9, %j : index
      %a = memref.load %row[%other] : memref<10xi32>
      memref.store %a, %m[%i, %j] : !m
    } {mapping = [#gpu.thread<y>]}
    affine.for %j = 0 to 10 {
      func.call @count(%m, %i, %j) : (!m, index, index) -> ()
    }
    memref.dealloc %row : memref<10xi32>
  } {mapping = [#gpu.block<x>]}
  return
}

// A product as tiling leaves it: tiles for blocks, the last of them short, and rows for threads.
// gives: c + a @ b
// launches: 2
func.func @tiled_product(%a: tensor<8x5xf32>, %b: tensor<5x7xf32>, %c: tensor<8x7xf32>) -> tensor<8x7xf32> {
  %r = scf.forall (%i, %j) = (0, 0) to (8, 7) step (4, 3) shared_outs(%out = %c) -> tensor<8x7xf32> {
    %n = affine.min affine_map<(j) -> (3, 7 - j)>(%j)
    %right = tensor.extract_slice %b[0, %j] [5, %n] [1, 1] : tensor<5x7xf32> to tensor<5x?xf32>
    %tile = tensor.extract_slice %out[%i, %j] [4, %n] [1, 1] : tensor<8x7xf32> to tensor<4x?xf32>
    %done = scf.forall (%k) in (4) shared_outs(%t = %tile) -> tensor<4x?xf32> {
      %at = arith.addi %i, %k : index
      %left = tensor.extract_slice %a[%at, 0] [1, 5] [1, 1] : tensor<8x5xf32> to tensor<5xf32>
      %old = tensor.extract_slice %t[%k, 0] [1, %n] [1, 1] : tensor<4x?xf32> to tensor<?xf32>
      %new = linalg.vecmat ins(%left, %right : tensor<5xf32>, tensor<5x?xf32>)
          outs(%old : tensor<?xf32>) -> tensor<?xf32>
      scf.forall.in_parallel {
        tensor.parallel_insert_slice %new into %t[%k, 0] [1, %n] [1, 1] : tensor<?xf32> into tensor<4x?xf32>
      }
    } {mapping = [#gpu.thread<x>]}
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %done into %out[%i, %j] [4, %n] [1, 1]
          : tensor<4x?xf32> into tensor<8x7xf32>
    }
  } {mapping = [#gpu.block<y>, #gpu.block<x>]}
  return %r : tensor<8x7xf32>
}

// with: m = (9, 70), n = 9
// with: m = (9, 70), n = 0
// gives: 5 + m[1:n:2].sum(), m[1:n:2].max(initial=5)
// leaves: m = put(m, np.s_[1:n:2], m[1:n:2] + 1)
// launches: 5
func.func @parallel_reduction(%m: !m, %n: index) -> (i32, i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c70 = arith.constant 70 : index
  %five = arith.constant 5 : i32
  %r:2 = scf.parallel (%i, %j) = (%c1, %c0) to (%n, %c70) step (%c2, %c1) init (%five, %five) -> (i32, i32) {
    %a = memref.load %m[%i, %j] : !m
    func.call @count(%m, %i, %j) : (!m, index, index) -> ()
    scf.reduce(%a, %a : i32, i32) {
    ^bb0(%x: i32, %y: i32):
      %sum = arith.addi %x, %y : i32
      scf.reduce.return %sum : i32
    }, {
    ^bb0(%x: i32, %y: i32):
      %most = arith.maxsi %x, %y : i32
      scf.reduce.return %most : i32
    }
  } {mapping = [#block_x, #thread_x]}
  return %r#0, %r#1 : i32, i32
}
