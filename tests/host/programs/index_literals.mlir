// Small index constants are literals in the C, where they must draw no warning and keep 64 bits.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c40 = arith.constant 40 : index
  %most = arith.constant 2147483647 : index
  %wide = arith.shli %c1, %c40 : index
  %square = arith.muli %most, %most : index
  %never = arith.cmpi ult, %wide, %c0 : index
  %always = arith.cmpi ule, %c0, %square : index
  %narrow = arith.index_cast %most : index to i8
  vector.print %wide : index
  // > 1099511627776
  vector.print %square : index
  // > 4611686014132420609
  vector.print %never : i1
  // > 0
  vector.print %always : i1
  // > 1
  vector.print %narrow : i8
  // > -1
  scf.for unsigned %i = %c1 to %c0 step %c1 {
    vector.print %i : index
  }
  return
}
