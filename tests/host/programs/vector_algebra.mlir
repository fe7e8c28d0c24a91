// Products, gathers and bit casts, and vectors that are too large to write out.
#matrix = affine_map<(i, k) -> (i, k)>
#column = affine_map<(i, k) -> (k)>
#result = affine_map<(i, k) -> (i)>

func.func @small() {
  %c0 = arith.constant 0 : index
  %a = arith.constant dense<[[1, -2, 3], [4, 5, -6]]> : vector<2x3xi32>
  %x = arith.constant dense<[100, 10, 1]> : vector<3xi8>
  %wide = arith.extsi %x : vector<3xi8> to vector<3xi32>
  %zeros = arith.constant dense<0> : vector<2xi32>
  %product = vector.contract {indexing_maps = [#matrix, #column, #result],
                              iterator_types = ["parallel", "reduction"]}
      %a, %wide, %zeros : vector<2x3xi32>, vector<3xi32> into vector<2xi32>
  vector.print %product : vector<2xi32>
  // > ( 83, 444 )
  %outer = vector.outerproduct %product, %product : vector<2xi32>, vector<2xi32>
  vector.print %outer : vector<2x2xi32>
  // > ( ( 6889, 36852 ), ( 36852, 197136 ) )
  %bytes = vector.bitcast %product : vector<2xi32> to vector<8xi8>
  vector.print %bytes : vector<8xi8>
  // > ( 83, 0, 0, 0, -68, 1, 0, 0 )

  %memory = memref.alloca() : memref<8xi8>
  vector.store %bytes, %memory[%c0] : memref<8xi8>, vector<8xi8>
  %offsets = arith.constant dense<[5, 1000, 0]> : vector<3xi32>
  %mask = arith.constant dense<[true, false, true]> : vector<3xi1>
  %gathered = vector.gather %memory[%c0] [%offsets], %mask, %x
      : memref<8xi8>, vector<3xi32>, vector<3xi1>, vector<3xi8> into vector<3xi8>
  vector.print %gathered : vector<3xi8>
  // > ( 1, 10, 83 )
  %whole = vector.type_cast %memory : memref<8xi8> to memref<vector<8xi8>>
  %again = memref.load %whole[] : memref<vector<8xi8>>
  %sum = vector.reduction <add>, %again : vector<8xi8> into i8
  vector.print %sum : i8
  // > 16
  return
}

func.func @large() {
  %steps = vector.step : vector<2000xindex>
  %numbers = arith.index_cast %steps : vector<2000xindex> to vector<2000xi32>
  %total = affine.for %i = 0 to 3 iter_args(%sum = %numbers) -> vector<2000xi32> {
    %next = arith.addi %sum, %numbers : vector<2000xi32>
    affine.yield %next : vector<2000xi32>
  }
  %sum = vector.reduction <add>, %total : vector<2000xi32> into i32
  vector.print %sum : i32
  // > 7996000
  %some = vector.shuffle %total, %numbers [1999, 2007, 3] : vector<2000xi32>, vector<2000xi32>
  vector.print %some : vector<3xi32>
  // > ( 7996, 7, 12 )
  return
}

func.func @main() {
  call @small() : () -> ()
  call @large() : () -> ()
  return
}
