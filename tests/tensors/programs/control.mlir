// Tensors through calls, loops, branches and globals.
!v = tensor<6xf32>
!m = tensor<6x6xf32>
!line = tensor<?xf32>

ml_program.global private mutable @state(dense<1.0> : !v) : !v

// with: n = 0
// with: n = 5
// gives: *repeat(n, lambda i, a, b: (b, np.tanh(w @ a + b)), a, b)
// launches: 3
func.func @swapping_loop(%a: !v, %b: !v, %w: !m, %n: index) -> (!v, !v) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%x = %a, %y = %b) -> (!v, !v) {
    %sum = linalg.matvec ins(%w, %x : !m, !v) outs(%y : !v) -> !v
    %next = math.tanh %sum : !v
    scf.yield %y, %next : !v, !v
  }
  return %r#0, %r#1 : !v, !v
}

// Each step writes one row in place, from the row before it.
// gives: np.cumsum(m, 0)
// launches: 3
func.func @scan(%m: !m) -> !m {
  %c1 = arith.constant 1 : index
  %c6 = arith.constant 6 : index
  %r = scf.for %i = %c1 to %c6 step %c1 iter_args(%x = %m) -> !m {
    %before = arith.subi %i, %c1 : index
    %total = tensor.extract_slice %x[%before, 0] [1, 6] [1, 1] : !m to !v
    %row = tensor.extract_slice %x[%i, 0] [1, 6] [1, 1] : !m to !v
    %sum = arith.addf %total, %row : !v
    %next = tensor.insert_slice %sum into %x[%i, 0] [1, 6] [1, 1] : !v into !m
    scf.yield %next : !m
  }
  return %r : !m
}

// An update in place must not show in the tensor that it started from.
// gives: put(m @ m, 0, (m @ m)[:, 1]), m @ m
func.func @old_value_stays(%m: !m) -> (!m, !m) {
  %square = call @square(%m) : (!m) -> !m
  %column = tensor.extract_slice %square[0, 1] [6, 1] [1, 1] : !m to !v
  %changed = tensor.insert_slice %column into %square[0, 0] [1, 6] [1, 1] : !v into !m
  return %changed, %square : !m, !m
}

// gives: m @ m
func.func @square(%m: !m) -> !m {
  %zero = arith.constant dense<0.0> : !m
  %square = linalg.matmul ins(%m, %m : !m, !m) outs(%zero : !m) -> !m
  return %square : !m
}

// gives: np.maximum.accumulate(x)
func.func @scalar_loop(%x: !v) -> !v {
  %r = affine.for %i = 1 to 6 iter_args(%t = %x) -> !v {
    %before = affine.apply affine_map<(i) -> (i - 1)>(%i)
    %a = tensor.extract %t[%before] : !v
    %b = tensor.extract %t[%i] : !v
    %most = arith.maximumf %a, %b : f32
    %next = tensor.insert %most into %t[%i] : !v
    affine.yield %next : !v
  }
  return %r : !v
}

// with: x = (3,)
// gives: np.concatenate([x, -x, -x, x, -x, x, x, -x])
func.func @growing(%x: !line) -> !line {
  %c0 = arith.constant 0 : index
  %c20 = arith.constant 20 : index
  %r = scf.while (%t = %x) : (!line) -> !line {
    %size = tensor.dim %t, %c0 : !line
    %is_short = arith.cmpi ult, %size, %c20 : index
    scf.condition(%is_short) %t : !line
  } do {
  ^bb0(%t: !line):
    %other = arith.negf %t : !line
    %longer = tensor.concat dim(0) %t, %other : (!line, !line) -> !line
    scf.yield %longer : !line
  }
  return %r : !line
}

// The host waits for a value from the device, and then chooses.
// with: x = [1, 2, 3, 4, 5, 6]
// with: x = [1, 2, 3, 4, -50, 6]
// gives: np.abs(x) if x.sum() > 0 else x * np.abs(x)
func.func @branch_on_a_result(%x: !v) -> !v {
  %zero = arith.constant 0.0 : f32
  %start = tensor.from_elements %zero : tensor<f32>
  %total = linalg.reduce { arith.addf } ins(%x : !v) outs(%start : tensor<f32>) dimensions = [0]
  %sum = tensor.extract %total[] : tensor<f32>
  %is_positive = arith.cmpf ogt, %sum, %zero : f32
  %sizes = math.absf %x : !v
  %r = scf.if %is_positive -> !v {
    scf.yield %sizes : !v
  } else {
    %squares = arith.mulf %x, %sizes : !v
    scf.yield %squares : !v
  }
  return %r : !v
}

// with: n = 3
// gives: x + n * x * x
func.func @branching_blocks(%x: !v, %n: i32) -> !v {
  %one = arith.constant 1 : i32
  %squares = arith.mulf %x, %x : !v
  cf.br ^head(%x, %n : !v, i32)
^done:
  return %t : !v
^head(%t: !v, %left: i32):
  %more = arith.cmpi sge, %left, %one : i32
  cf.cond_br %more, ^step, ^done
^step:
  %next = arith.addf %t, %squares : !v
  %less = arith.subi %left, %one : i32
  cf.br ^head(%next, %less : !v, i32)
}

// A tensor that is updated in place in one block, and used only in others.
// with: which = 0
// with: which = 1
// with: which = 2
// gives: [put(m @ m, 0, x), m, -put(m @ m, 0, x)][which]
func.func @switching(%m: !m, %x: !v, %which: i32) -> !m {
  %square = call @square(%m) : (!m) -> !m
  %changed = tensor.insert_slice %x into %square[0, 0] [1, 6] [1, 1] : !v into !m
  cf.switch %which : i32, [default: ^negate, 0: ^done(%changed : !m), 1: ^done(%m : !m)]
^negate:
  %negative = arith.negf %changed : !m
  return %negative : !m
^done(%result: !m):
  return %result : !m
}

func.func private @doubled(%x: !v, %n: index) -> !v {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %is_done = arith.cmpi eq, %n, %c0 : index
  %r = scf.if %is_done -> !v {
    scf.yield %x : !v
  } else {
    %twice = arith.addf %x, %x : !v
    %less = arith.subi %n, %c1 : index
    %rest = func.call @doubled(%twice, %less) : (!v, index) -> !v
    scf.yield %rest : !v
  }
  return %r : !v
}

// with: n = 4
// gives: x * 2**n
func.func @recursion(%x: !v, %n: index) -> !v {
  %r = call @doubled(%x, %n) : (!v, index) -> !v
  return %r : !v
}

// A load sees the global as it was then.
// gives: np.ones(6), x + 1
func.func @global_state(%x: !v) -> (!v, !v) {
  %old = ml_program.global_load @state : !v
  %sum = arith.addf %old, %x : !v
  ml_program.global_store @state = %sum : !v
  %new = ml_program.global_load @state : !v
  return %old, %new : !v, !v
}

// gives: m * v
func.func @shared_outputs(%m: !m, %v: !v) -> !m {
  %r = scf.forall (%i) in (6) shared_outs(%out = %m) -> !m {
    %row = tensor.extract_slice %out[%i, 0] [1, 6] [1, 1] : !m to !v
    %scaled = arith.mulf %row, %v : !v
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %scaled into %out[%i, 0] [1, 6] [1, 1] : !v into !m
    }
  }
  return %r : !m
}
