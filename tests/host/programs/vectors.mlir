// Vectors in host code, and every form of vector.print.
func.func private @twice(%v: vector<2x2xf32>) -> vector<2x2xf32> {
  %sum = arith.addf %v, %v : vector<2x2xf32>
  return %sum : vector<2x2xf32>
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %square = arith.constant dense<[[1.0, 2.0], [3.0, 4.5]]> : vector<2x2xf32>
  %doubled = call @twice(%square) : (vector<2x2xf32>) -> vector<2x2xf32>
  %turned = vector.transpose %doubled, [1, 0] : vector<2x2xf32> to vector<2x2xf32>
  vector.print %turned : vector<2x2xf32>
  // > ( ( 2, 6 ), ( 4, 9 ) )
  %flat = vector.shape_cast %turned : vector<2x2xf32> to vector<4xf32>
  %picked = vector.extract %flat[%c3] : f32 from vector<4xf32>
  %put = vector.insert %picked, %flat[%c1] : f32 into vector<4xf32>
  %mixed = vector.shuffle %flat, %put [5, 1, 0] : vector<4xf32>, vector<4xf32>
  %fused = vector.fma %mixed, %mixed, %mixed : vector<3xf32>
  vector.print %fused : vector<3xf32>
  // > ( 90, 42, 6 )
  %total = vector.reduction <add>, %fused, %picked : vector<3xf32> into f32
  %alone = vector.broadcast %total : f32 to vector<f32>
  vector.print %alone : vector<f32>
  // > ( 147 )
  %row = vector.extract %square[1] : vector<2xf32> from vector<2x2xf32>
  %rows = vector.broadcast %row : vector<2xf32> to vector<2x2xf32>
  %larger = arith.cmpf ogt, %rows, %square : vector<2x2xf32>
  vector.print %larger : vector<2x2xi1>
  // > ( ( 1, 1 ), ( 0, 0 ) )
  %woven = vector.interleave %row, %row : vector<2xf32> -> vector<4xf32>
  %middle = vector.extract_strided_slice %woven {offsets = [1], sizes = [2], strides = [1]} : vector<4xf32> to vector<2xf32>
  %patched = vector.insert_strided_slice %middle, %flat {offsets = [2], strides = [1]} : vector<2xf32> into vector<4xf32>
  vector.print %patched : vector<4xf32>
  // > ( 2, 6, 3, 4.5 )

  %memory = memref.alloca() : memref<5xf32>
  %minus = arith.constant -1.0 : f32
  memref.store %minus, %memory[%c0] : memref<5xf32>
  vector.store %flat, %memory[%c1] : memref<5xf32>, vector<4xf32>
  %edge = vector.transfer_read %memory[%c3], %minus : memref<5xf32>, vector<4xf32>
  vector.print %edge : vector<4xf32>
  // > ( 4, 9, -1, -1 )
  vector.transfer_write %fused, %memory[%c3] : vector<3xf32>, memref<5xf32>
  %mask = vector.create_mask %c1 : vector<4xi1>
  vector.maskedstore %memory[%c1], %mask, %edge : memref<5xf32>, vector<4xi1>, vector<4xf32>
  %whole = vector.load %memory[%c0] : memref<5xf32>, vector<5xf32>
  vector.print %whole : vector<5xf32>
  // > ( -1, 4, 6, 90, 42 )

  %triples = memref.alloca() : memref<2xvector<3xf32>>
  memref.store %fused, %triples[%c1] : memref<2xvector<3xf32>>
  memref.store %mixed, %triples[%c0] : memref<2xvector<3xf32>>
  %kept = memref.load %triples[%c1] : memref<2xvector<3xf32>>
  vector.print str "kept \"%s\" ??/ */ "
  vector.print punctuation <open>
  vector.print %kept : vector<3xf32> punctuation <close>
  vector.print punctuation <newline>
  // > kept "%s" ??/ */ ( ( 90, 42, 6 ) )
  %negative = arith.constant -1 : index
  %narrow = arith.constant 1.1 : f16
  vector.print %negative : index punctuation <comma>
  vector.print %narrow : f16
  // > 18446744073709551615, 1.09961
  return
}
