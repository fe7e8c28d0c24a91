// The weight format, which the other sources import. A word holds eight weights, the first in its
// lowest four bits. Each names one of sixteen levels, and a row's levels share a scale.

memref.global "private" constant @levels : memref<16xf32> = dense<[
  -64.0, -44.0, -30.0, -20.0, -12.0, -6.0, -2.0, 0.0, 2.0, 5.0, 9.0, 15.0, 23.0, 33.0, 46.0, 64.0]>

func.func @unpack(%word: i32) -> vector<8xf32> {
  %c0 = arith.constant 0 : index
  %shifts = arith.constant dense<[0, 4, 8, 12, 16, 20, 24, 28]> : vector<8xi32>
  %mask = arith.constant dense<15> : vector<8xi32>
  %all = arith.constant dense<true> : vector<8xi1>
  %zeros = arith.constant dense<0.0> : vector<8xf32>
  %words = vector.broadcast %word : i32 to vector<8xi32>
  %shifted = arith.shrui %words, %shifts : vector<8xi32>
  %codes = arith.andi %shifted, %mask : vector<8xi32>
  %levels = memref.get_global @levels : memref<16xf32>
  %weights = vector.gather %levels[%c0] [%codes], %all, %zeros
      : memref<16xf32>, vector<8xi32>, vector<8xi1>, vector<8xf32> into vector<8xf32>
  return %weights : vector<8xf32>
}
