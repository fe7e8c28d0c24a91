// Memrefs as run-time values. Vulkan has no pointers, so the choice must be carried another way.
// types: i8 f32
!buffer = memref<16x4x!t>
!row = memref<?x!t, strided<[?], offset: ?>>
gpu.module @kernels {
  func.func @row(%of: !buffer, %i: index, %size: index, %step: index) -> !row {
    %row = memref.subview %of[%i, 0] [1, %size] [1, %step] : !buffer to !row
    return %row : !row
  }

  func.func @longer(%a: !row, %b: !row) -> (!row, index) {
    %c0 = index.constant 0
    %size_a = memref.dim %a, %c0 : !row
    %size_b = memref.dim %b, %c0 : !row
    %first = index.cmp ugt(%size_a, %size_b)
    cf.cond_br %first, ^done(%a, %size_a : !row, index), ^done(%b, %size_b : !row, index)
  ^done(%row: !row, %size: index):
    return %row, %size : !row, index
  }

  gpu.func @chosen(%a: memref<16x4x!t>, %b: memref<16x4x!t>, %pick: memref<16xi1>) kernel {
    %c0 = index.constant 0
    %c1 = index.constant 1
    %c2 = index.constant 2
    %c3 = index.constant 3
    %t = gpu.thread_id x
    %condition = memref.load %pick[%t] : memref<16xi1>
    %own = memref.alloca() : !buffer

    %source = arith.select %condition, %a, %b : !buffer
    %x = memref.load %source[%t, %c1] : !buffer
    %sink = scf.if %condition -> !buffer {
      scf.yield %b : !buffer
    } else {
      scf.yield %own : !buffer
    }
    memref.store %x, %sink[%t, %c0] : !buffer
    %back = memref.load %sink[%t, %c0] : !buffer
    vector.print %back : !t

    %third = index.remu %t, %c3
    %row = scf.index_switch %third -> !row
    case 0 {
      %r = func.call @row(%a, %t, %c2, %c3) : (!buffer, index, index, index) -> !row
      scf.yield %r : !row
    }
    default {
      %size = index.add %third, %c2
      %r = func.call @row(%b, %t, %size, %c1) : (!buffer, index, index, index) -> !row
      scf.yield %r : !row
    }
    %rival = func.call @row(%source, %t, %c3, %c1) : (!buffer, index, index, index) -> !row
    %winner, %size = func.call @longer(%row, %rival) : (!row, !row) -> (!row, index)
    %last = index.sub %size, %c1
    %y = memref.load %winner[%last] : !row
    memref.store %y, %row[%c1] : !row
    vector.print %size : index
    gpu.return
  }

  gpu.func @swapped(%a: memref<16x4x!t>, %b: memref<16x4x!t>, %c: memref<16x4x!t>) kernel {
    %c0 = index.constant 0
    %c1 = index.constant 1
    %c4 = index.constant 4
    %t = gpu.thread_id x
    %rotated:3 = scf.for %i = %c0 to %t step %c1
        iter_args(%from = %a, %to = %b, %spare = %c) -> (!buffer, !buffer, !buffer) {
      %at = index.remu %i, %c4
      %x = memref.load %from[%t, %c0] : !buffer
      memref.store %x, %to[%t, %at] : !buffer
      scf.yield %to, %spare, %from : !buffer, !buffer, !buffer
    }
    %x = memref.load %rotated#2[%t, %c1] : !buffer
    vector.print %x : !t

    // A view that moves along its buffer.
    %whole = func.call @row(%rotated#0, %t, %c4, %c1) : (!buffer, index, index, index) -> !row
    %wanted = affine.apply affine_map<(t) -> (t mod 4 + 1)>(%t)
    %tail = scf.while (%rest = %whole) : (!row) -> !row {
      %size = memref.dim %rest, %c0 : !row
      %more = index.cmp ugt(%size, %wanted)
      scf.condition(%more) %rest : !row
    } do {
    ^bb0(%rest: !row):
      %size = memref.dim %rest, %c0 : !row
      %less = index.sub %size, %c1
      %next = memref.subview %rest[1] [%less] [1] : !row to !row
      scf.yield %next : !row
    }
    %y = memref.load %tail[%c0] : !row
    vector.print %y : !t

    cf.br ^loop(%c0, %a, %b : index, !buffer, !buffer)
  ^loop(%i: index, %front: !buffer, %back: !buffer):
    %next = index.add %i, %c1
    %again = index.cmp ult(%next, %t)
    cf.cond_br %again, ^loop(%next, %back, %front : index, !buffer, !buffer), ^exit
  ^exit:
    memref.store %y, %front[%t, %c1] : !buffer
    gpu.return
  }
}
