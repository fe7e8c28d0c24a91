// Every kind of loop and branch. Each `// > ` line is one line of the output.
func.func private @fibonacci(%n: i32) -> i32 {
  %one = arith.constant 1 : i32
  %small = arith.cmpi sle, %n, %one : i32
  cf.cond_br %small, ^done(%n : i32), ^recurse
^done(%result: i32):
  return %result : i32
^add:
  %sum = arith.addi %a, %b : i32
  cf.br ^done(%sum : i32)
^unreachable:
  cf.br ^done(%one : i32)
^recurse:
  %n1 = arith.subi %n, %one : i32
  %n2 = arith.subi %n1, %one : i32
  %a = call @fibonacci(%n1) : (i32) -> i32
  %b = call @fibonacci(%n2) : (i32) -> i32
  cf.br ^add
}

func.func private @gcd_and_steps(%x: i64, %y: i64) -> (i64, i8) {
  %zero = arith.constant 0 : i64
  %none = arith.constant 0 : i8
  %one = arith.constant 1 : i8
  cf.br ^loop(%x, %y, %none : i64, i64, i8)
^loop(%a: i64, %b: i64, %steps: i8):
  %done = arith.cmpi eq, %b, %zero : i64
  cf.cond_br %done, ^exit, ^step
^step:
  %rest = arith.remsi %a, %b : i64
  %more = arith.addi %steps, %one : i8
  cf.br ^loop(%b, %rest, %more : i64, i64, i8)
^exit:
  return %a, %steps : i64, i8
}

func.func private @name_of(%code: i8) -> i8 {
  %ten = arith.constant 10 : i8
  %twenty = arith.constant 20 : i8
  cf.switch %code : i8, [default: ^out(%code : i8), -1: ^out(%ten : i8), 3: ^out(%twenty : i8)]
^out(%name: i8):
  return %name : i8
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c5 = arith.constant 5 : index
  %i10 = arith.constant 10 : i32
  %fib = call @fibonacci(%i10) : (i32) -> i32
  vector.print %fib : i32
  // > 55
  %x = arith.constant 1071 : i64
  %y = arith.constant 462 : i64
  %gcd, %steps = call @gcd_and_steps(%x, %y) : (i64, i64) -> (i64, i8)
  vector.print %gcd : i64 punctuation <comma>
  vector.print %steps : i8
  // > 21, 3
  %minus = arith.constant -1 : i8
  %ten = call @name_of(%minus) : (i8) -> i8
  %twenty = call @name_of(%steps) : (i8) -> i8
  %same = call @name_of(%twenty) : (i8) -> i8
  vector.print %ten : i8 punctuation <comma>
  vector.print %same : i8
  // > 10, 20

  // Carried values change all at once.
  %r:3 = scf.for %i = %c0 to %c5 step %c1 iter_args(%a = %c1, %b = %c2, %c = %c3) -> (index, index, index) {
    scf.yield %b, %c, %a : index, index, index
  }
  %rotated = vector.from_elements %r#0, %r#1, %r#2 : vector<3xindex>
  vector.print %rotated : vector<3xindex>
  // > ( 3, 1, 2 )
  %empty = scf.for %i = %c5 to %c2 step %c1 iter_args(%a = %c3) -> index {
    scf.yield %i : index
  }
  vector.print %empty : index
  // > 3
  %low = arith.constant 100 : i8
  %high = arith.constant 200 : i8
  %fifty = arith.constant 50 : i8
  scf.for unsigned %i = %low to %high step %fifty : i8 {
    vector.print %i : i8
  }
  // > 100
  // > -106

  %c27 = arith.constant 27 : index
  %collatz:2 = scf.while (%n = %c27, %count = %c0) : (index, index) -> (index, index) {
    %again = index.cmp ne(%n, %c1)
    scf.condition(%again) %count, %n : index, index
  } do {
  ^bb0(%count: index, %n: index):
    %parity = index.remu %n, %c2
    %next = scf.index_switch %parity -> index
    case 0 {
      %half = index.shru %n, %c1
      scf.yield %half : index
    }
    default {
      %grown = affine.apply affine_map<(n) -> (n * 3 + 1)>(%n)
      scf.yield %grown : index
    }
    %more = index.add %count, %c1
    scf.yield %next, %more : index, index
  }
  vector.print %collatz#0 : index
  // > 111

  %early = scf.execute_region -> index {
    %large = arith.cmpi ugt, %collatz#0, %c27 : index
    cf.cond_br %large, ^yes, ^no
  ^yes:
    scf.yield %c5 : index
  ^no:
    scf.yield %c0 : index
  }
  vector.print %early : index
  // > 5

  %totals:2 = scf.parallel (%i, %j) = (%c0, %c1) to (%c3, %c5) step (%c1, %c2) init (%c0, %c1) -> (index, index) {
    %product = arith.muli %i, %j : index
    scf.reduce(%product, %j : index, index) {
    ^bb0(%a: index, %b: index):
      %sum = arith.addi %a, %b : index
      scf.reduce.return %sum : index
    }, {
    ^bb0(%a: index, %b: index):
      %times = arith.muli %a, %b : index
      scf.reduce.return %times : index
    }
  }
  vector.print %totals#0 : index punctuation <comma>
  vector.print %totals#1 : index
  // > 12, 27

  %table = memref.alloca() : memref<2x3xindex>
  scf.forall (%i, %j) in (2, %c3) {
    %at = affine.linearize_index [%i, %j] by (2, 3) : index
    memref.store %at, %table[%i, %j] : memref<2x3xindex>
  }
  %sum = affine.for %i = 0 to 2 iter_args(%outer = %c0) -> index {
    %row = affine.for %j = max affine_map<(i) -> (i, 0)>(%i) to min affine_map<()[n] -> (n, 3)>()[%c5]
        iter_args(%inner = %outer) -> index {
      %term = affine.if affine_set<(i, j) : (i + j - 1 >= 0, j mod 2 == 0)>(%i, %j) -> index {
        %value = affine.load %table[1 - %i, %j] : memref<2x3xindex>
        affine.yield %value : index
      } else {
        affine.yield %c0 : index
      }
      %total = arith.addi %inner, %term : index
      affine.yield %total : index
    }
    affine.yield %row : index
  }
  vector.print %sum : index
  // > 7
  %reduced:2 = affine.parallel (%i, %j) = (0, 1) to (2, 3) reduce ("muli", "addi") -> (i32, i32) {
    %value = affine.load %table[%i, %j] : memref<2x3xindex>
    %narrow = arith.index_cast %value : index to i32
    affine.yield %narrow, %narrow : i32, i32
  }
  vector.print %reduced#0 : i32 punctuation <comma>
  vector.print %reduced#1 : i32
  // > 40, 12

  %minus7 = arith.constant -7 : index
  %mixed = affine.apply affine_map<(n) -> ((n floordiv 2) * -100 + (n ceildiv 2) * -10 + n mod 4)>(%minus7)
  vector.print %mixed : index
  // > 431
  %d:3 = affine.delinearize_index %c27 into (%c5, 2, %c5) : index, index, index
  %digits = vector.from_elements %d#0, %d#1, %d#2 : vector<3xindex>
  vector.print %digits : vector<3xindex>
  // > ( 2, 1, 2 )
  return
}
