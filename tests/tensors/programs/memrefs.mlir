// linalg on memrefs, the bufferization ops, and linalg inside a kernel.
!v = memref<6xf32>
!m = memref<6x6xf32>
!part = memref<?x6xf32, strided<[6, 1], offset: ?>>
!t = tensor<6xf32>

// leaves: y = np.tanh(m @ x)
// launches: 1
func.func @replaced_writes(%m: !m, %x: !v, %y: !v) {
  %zero = arith.constant 0.0 : f32
  %sums = memref.alloc() : !v
  linalg.fill ins(%zero : f32) outs(%sums : !v)
  linalg.matvec ins(%m, %x : !m, !v) outs(%sums : !v)
  linalg.tanh ins(%sums : !v) outs(%sums : !v)
  memref.copy %sums, %y : !v to !v
  memref.dealloc %sums : !v
  return
}

// A write that is held back must still see, and be seen by, the ops around it.
// leaves: x = np.full(6, 2), y = np.exp(x) + 2
// gives: np.exp(x[0])
func.func @order_of_writes(%x: !v, %y: !v) -> f32 {
  %c0 = arith.constant 0 : index
  %two = arith.constant 2.0 : f32
  %held = memref.alloc() : !v
  linalg.exp ins(%x : !v) outs(%held : !v)
  linalg.fill ins(%two : f32) outs(%x : !v)
  linalg.add ins(%held, %x : !v, !v) outs(%y : !v)
  %first = memref.load %held[%c0] : !v
  return %first : f32
}

// with: at = 1, n = 4
// leaves: m = put(m, np.s_[at : at + n], softmax(m[at : at + n])), y = y + softmax(m[at : at + n]).sum(0)
func.func @views_in_place(%m: !m, %y: !v, %at: index, %n: index) {
  %rows = memref.subview %m[%at, 0] [%n, 6] [1, 1] : !m to !part
  linalg.softmax dimension(1) ins(%rows : !part) outs(%rows : !part)
  linalg.reduce { arith.addf } ins(%rows : !part) outs(%y : !v) dimensions = [0]
  return
}

// A tensor keeps what its memref held.
// leaves: x = -x, y = x * x
// gives: x
func.func @between_both(%x: !v, %y: !v) -> !v {
  %before = bufferization.to_tensor %x restrict : !v to !t
  linalg.negf ins(%x : !v) outs(%x : !v)
  %squares = arith.mulf %before, %before : !t
  bufferization.materialize_in_destination %squares in writable %y : (!t, !v) -> ()
  %buffer = bufferization.to_buffer %before : !t to memref<6xf32, strided<[?], offset: ?>>
  %clone = bufferization.clone %buffer
      : memref<6xf32, strided<[?], offset: ?>> to memref<6xf32, strided<[?], offset: ?>>
  %result = memref.cast %clone : memref<6xf32, strided<[?], offset: ?>> to !v
  return %result : !v
}

// Memrefs that nothing writes are read where they are.
// leaves: y = m @ x
// launches: 1
func.func @no_copies(%m: !m, %x: !v, %y: !v) {
  %left = bufferization.to_tensor %m restrict : !m to tensor<6x6xf32>
  %right = bufferization.to_tensor %x restrict : !v to !t
  %zero = arith.constant dense<0.0> : !t
  %product = linalg.matvec ins(%left, %right : tensor<6x6xf32>, !t) outs(%zero : !t) -> !t
  bufferization.materialize_in_destination %product in writable %y : (!t, !v) -> ()
  return
}

// A memory is freed once, and not if it is retained.
// gives: True, False, x[0]
func.func @ownership(%x: !v) -> (i1, i1, f32) {
  %c0 = arith.constant 0 : index
  %true = arith.constant true
  %a = bufferization.clone %x : !v to !v
  %b = bufferization.clone %x : !v to !v
  %owned:2 = bufferization.dealloc (%a, %b, %a : !v, !v, !v) if (%true, %true, %true)
      retain (%b, %x : !v, !v)
  %first = memref.load %b[%c0] : !v
  return %owned#0, %owned#1, %first : i1, i1, f32
}

// Each thread works on a row, with memrefs and then with tensors.
// leaves: out = repeat(2, lambda i, t: softmax(t @ m.T), out + m @ m)
// launches: 2
func.func @in_each_thread(%m: !m, %out: !m) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c6 = arith.constant 6 : index
  %weights = bufferization.to_tensor %m restrict : !m to tensor<6x6xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%i, %ty, %tz) in (%sx = %c6, %sy = %c1, %sz = %c1) {
    %from = memref.subview %m[%i, 0] [1, 6] [1, 1] : !m to memref<6xf32, strided<[1], offset: ?>>
    %to = memref.subview %out[%i, 0] [1, 6] [1, 1] : !m to memref<6xf32, strided<[1], offset: ?>>
    linalg.vecmat ins(%from, %m : memref<6xf32, strided<[1], offset: ?>>, !m)
        outs(%to : memref<6xf32, strided<[1], offset: ?>>)
    %row = bufferization.to_tensor %to restrict : memref<6xf32, strided<[1], offset: ?>> to !t
    %last = scf.for %k = %c0 to %c2 step %c1 iter_args(%t = %row) -> !t {
      %zero = arith.constant dense<0.0> : !t
      %mixed = linalg.matvec ins(%weights, %t : tensor<6x6xf32>, !t) outs(%zero : !t) -> !t
      %next = linalg.softmax dimension(0) ins(%mixed : !t) outs(%t : !t) -> !t
      scf.yield %next : !t
    }
    bufferization.materialize_in_destination %last in writable %to
        : (!t, memref<6xf32, strided<[1], offset: ?>>) -> ()
    gpu.terminator
  }
  return
}

// gives: put(t * t, np.s_[3:], (t * t)[:3]), t * t, (t * t)[0]
func.func @vector_transfers(%t: !t) -> (!t, !t, f32) {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0.0 : f32
  %squares = arith.mulf %t, %t : !t
  %first = vector.transfer_read %squares[%c0], %zero : !t, vector<4xf32>
  %changed = vector.transfer_write %first, %squares[%c3] : vector<4xf32>, !t
  %lane = vector.extract %first[0] : f32 from vector<4xf32>
  return %changed, %squares, %lane : !t, !t, f32
}
