// Control flow of cf ops that has no direct structured form.
gpu.module @kernels {
  // Three nested loops. The innermost continues or leaves each of them, or returns.
  gpu.func @multi_level_exits(%in: memref<16xi32>) kernel {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c3 = arith.constant 3 : i32
    %c23 = arith.constant 23 : i32
    %factor = arith.constant 1664525 : i32
    %t = gpu.thread_id x
    %seed = memref.load %in[%t] : memref<16xi32>
    cf.br ^outer(%c0, %seed : i32, i32)
  ^outer(%i: i32, %a: i32):
    %next_i = arith.addi %i, %c1 : i32
    %more_i = arith.cmpi slt, %i, %c3 : i32
    cf.cond_br %more_i, ^middle(%c0, %a : i32, i32), ^done(%a : i32)
  ^middle(%j: i32, %b: i32):
    %next_j = arith.addi %j, %c1 : i32
    %more_j = arith.cmpi slt, %j, %c3 : i32
    cf.cond_br %more_j, ^inner(%c0, %b : i32, i32), ^outer(%next_i, %b : i32, i32)
  ^inner(%k: i32, %c: i32):
    %next_k = arith.addi %k, %c1 : i32
    %scaled = arith.muli %c, %factor : i32
    %state = arith.addi %scaled, %next_j : i32
    %more_k = arith.cmpi slt, %k, %c3 : i32
    cf.cond_br %more_k, ^decide, ^middle(%next_j, %state : i32, i32)
  ^decide:
    %way = arith.remui %state, %c23 : i32
    cf.switch %way : i32, [
      default: ^inner(%next_k, %state : i32, i32),
      1: ^middle(%next_j, %scaled : i32, i32),
      2: ^outer(%next_i, %state : i32, i32),
      3: ^outer(%next_i, %scaled : i32, i32),
      4: ^found,
      5: ^quit
    ]
  ^found:
    // Values of all three loops, used after leaving them.
    vector.print %j : i32
    vector.print %next_k : i32
    cf.br ^done(%state : i32)
  ^quit:
    vector.print %scaled : i32
    gpu.return
  ^done(%result: i32):
    vector.print %result : i32
    vector.print %i : i32
    gpu.return
  }

  // Short-circuit conditions share their targets, and cases fall through in no lexical order.
  gpu.func @shared_targets(%in: memref<16x3xi1>) kernel {
    %t = gpu.thread_id x
    %p = affine.load %in[symbol(%t), 0] : memref<16x3xi1>
    %q = affine.load %in[symbol(%t), 1] : memref<16x3xi1>
    %r = affine.load %in[symbol(%t), 2] : memref<16x3xi1>
    %t8 = index.casts %t : index to i8
    %c5 = arith.constant 5 : i8
    cf.cond_br %p, ^test_q, ^test_r
  ^join(%key: i8):
    cf.switch %key : i8, [default: ^end(%key : i8), -5: ^second(%t8 : i8), -3: ^first, 35: ^first, 0: ^third]
  ^test_r:
    cf.cond_br %r, ^then, ^else
  ^test_q:
    cf.cond_br %q, ^then, ^test_r
  ^then:
    %product = arith.muli %t8, %c5 : i8
    cf.br ^join(%product : i8)
  ^else:
    %difference = arith.subi %t8, %c5 : i8
    cf.br ^join(%difference : i8)
  ^unreachable:
    %unused = arith.addi %t8, %t8 : i8
    cf.cond_br %p, ^unreachable, ^end(%unused : i8)
  ^third:
    cf.cond_br %q, ^end(%c5 : i8), ^end(%t8 : i8)
  ^first:
    vector.print %p : i1
    cf.br ^second(%key : i8)
  ^second(%kept: i8):
    vector.print %kept : i8
    cf.cond_br %r, ^third, ^end(%kept : i8)
  ^end(%result: i8):
    vector.print %result : i8
    cf.switch %p : i1, [default: ^last]
  ^last:
    gpu.return
  }

  func.func @find(%in: memref<16x8xi32>, %from: index, %limit: i32) -> (index, i32) {
    %c0 = index.constant 0
    %c1 = index.constant 1
    %c8 = index.constant 8
    %c16 = index.constant 16
    cf.br ^rows(%from : index)
  ^rows(%row: index):
    %inside = index.cmp ult(%row, %c16)
    cf.cond_br %inside, ^columns(%c0 : index), ^missing
  ^columns(%column: index):
    %x = memref.load %in[%row, %column] : memref<16x8xi32>
    %hit = arith.cmpi sgt, %x, %limit : i32
    cf.cond_br %hit, ^hit, ^advance
  ^hit:
    return %column, %x : index, i32
  ^advance:
    %next = index.add %column, %c1
    %wraps = index.cmp eq(%next, %c8)
    %below = index.add %row, %c1
    cf.cond_br %wraps, ^rows(%below : index), ^columns(%next : index)
  ^missing:
    %none = index.constant -1
    return %none, %limit : index, i32
  }

  // A return leaves only its function, and a yield only its region, also inside a loop.
  gpu.func @returns_inside_loops(%in: memref<16x8xi32>) kernel {
    %c0 = index.constant 0
    %c1 = index.constant 1
    %c3 = index.constant 3
    %start = arith.constant 1000000000 : i32
    %t = gpu.thread_id x
    %last:2 = scf.for %i = %c0 to %c3 step %c1 iter_args(%sum = %c0, %limit = %start) -> (index, i32) {
      %column, %x = func.call @find(%in, %t, %limit) : (memref<16x8xi32>, index, i32) -> (index, i32)
      %steps = scf.execute_region -> index {
        %absent = index.cmp slt(%column, %c0)
        cf.cond_br %absent, ^early, ^count(%column, %sum : index, index)
      ^early:
        scf.yield %i : index
      ^count(%n: index, %total: index):
        %less = index.sub %n, %c3
        %more = index.add %total, %n
        %again = index.cmp sgt(%less, %c0)
        cf.cond_br %again, ^count(%less, %more : index, index), ^late
      ^late:
        scf.yield %more : index
      }
      scf.yield %steps, %x : index, i32
    }
    vector.print %last#0 : index
    vector.print %last#1 : i32

    // A loop whose only way out is a return.
    cf.br ^forever(%t : index)
  ^forever(%n: index):
    %smaller = index.sub %n, %c3
    %below = index.cmp slt(%smaller, %c0)
    cf.cond_br %below, ^leave, ^forever(%smaller : index)
  ^leave:
    vector.print %n : index
    gpu.return
  }
}
