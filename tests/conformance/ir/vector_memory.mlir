// Vector loads and stores at unaligned places. Lanes that are masked off may lie out of bounds.
// types: i8 f16 f32
gpu.module @kernels {
  gpu.func @masked(%in: memref<21x!t>, %grid: memref<5x7x!t>, %out: memref<16x23x!t>) kernel {
    %c0 = index.constant 0
    %c1 = index.constant 1
    %c6 = index.constant 6
    %c11 = index.constant 11
    %c17 = index.constant 17
    %t = gpu.thread_id x
    %five = vector.load %in[%t] : memref<21x!t>, vector<5x!t>
    vector.store %five, %out[%t, %c1] : memref<16x23x!t>, vector<5x!t>

    %from = affine.apply affine_map<(t) -> (t + 5)>(%t)
    %left = affine.apply affine_map<(t) -> (16 - t)>(%t)
    %tail = vector.create_mask %left : vector<5xi1>
    %loaded = vector.maskedload %in[%from], %tail, %five
        : memref<21x!t>, vector<5xi1>, vector<5x!t> into vector<5x!t>
    vector.print %loaded : vector<5x!t>

    %number = index.casts %t : index to i32
    %numbers = vector.broadcast %number : i32 to vector<5xi32>
    %weights = arith.constant dense<[1, 2, 4, 8, 3]> : vector<5xi32>
    %zeros = arith.constant dense<0> : vector<5xi32>
    %bits = arith.andi %numbers, %weights : vector<5xi32>
    %mask = arith.cmpi ne, %bits, %zeros : vector<5xi32>
    vector.maskedstore %out[%t, %c6], %mask, %loaded : memref<16x23x!t>, vector<5xi1>, vector<5x!t>

    %far = arith.constant dense<100000000> : vector<5xi32>
    %places = arith.select %mask, %bits, %far : vector<5xi1>, vector<5xi32>
    %gathered = vector.gather %grid[%c1, %c6] [%places], %mask, %five
        : memref<5x7x!t>, vector<5xi32>, vector<5xi1>, vector<5x!t> into vector<5x!t>
    vector.print %gathered : vector<5x!t>

    %around = arith.constant dense<[-2, 3, 0, -1, 1]> : vector<5xi8>
    %c13 = index.constant 13
    vector.scatter %out[%t, %c13] [%around], %mask, %five
        : memref<16x23x!t>, vector<5xi8>, vector<5xi1>, vector<5x!t>

    %expanded = vector.expandload %in[%t], %mask, %loaded
        : memref<21x!t>, vector<5xi1>, vector<5x!t> into vector<5x!t>
    vector.print %expanded : vector<5x!t>
    vector.compressstore %out[%t, %c17], %mask, %five : memref<16x23x!t>, vector<5xi1>, vector<5x!t>
    gpu.return
  }

  gpu.func @reads(%in: memref<4x5x6x!t>, %one: memref<!t>) kernel {
    %c0 = index.constant 0
    %c1 = index.constant 1
    %t = gpu.thread_id x
    %i = affine.apply affine_map<(t) -> (t mod 4)>(%t)
    %j = affine.apply affine_map<(t) -> (t mod 5)>(%t)
    %k = affine.apply affine_map<(t) -> (t mod 6)>(%t)
    %pad = memref.load %one[] : memref<!t>
    %any = memref.cast %in : memref<4x5x6x!t> to memref<?x?x?x!t>

    %tile = vector.transfer_read %any[%i, %j, %k], %pad : memref<?x?x?x!t>, vector<2x3x!t>
    vector.print %tile : vector<2x3x!t>
    %column = vector.transfer_read %in[%i, %j, %k], %pad
        {permutation_map = affine_map<(i, j, k) -> (i)>} : memref<4x5x6x!t>, vector<3x!t>
    vector.print %column : vector<3x!t>
    %repeated = vector.transfer_read %in[%i, %j, %k], %pad
        {in_bounds = [false, true], permutation_map = affine_map<(i, j, k) -> (j, 0)>}
        : memref<4x5x6x!t>, vector<2x2x!t>
    vector.print %repeated : vector<2x2x!t>

    // The mask is laid out as the memref is, not as the vector is.
    %mask = vector.create_mask %i, %j : vector<3x2xi1>
    %turned = vector.transfer_read %in[%c1, %j, %k], %pad, %mask
        {permutation_map = affine_map<(i, j, k) -> (k, j)>} : memref<4x5x6x!t>, vector<2x3x!t>
    vector.print %turned : vector<2x3x!t>

    %sparse = memref.subview %in[%i, 1, 0] [1, 1, 3] [1, 1, 2]
        : memref<4x5x6x!t> to memref<3x!t, strided<[2], offset: ?>>
    %spaced = vector.transfer_read %sparse[%i], %pad
        : memref<3x!t, strided<[2], offset: ?>>, vector<2x!t>
    vector.print %spaced : vector<2x!t>
    %point = vector.transfer_read %one[], %pad : memref<!t>, vector<!t>
    vector.print %point : vector<!t>
    gpu.return
  }

  gpu.func @writes(%in: memref<16x6x!t>, %a: memref<16x3x4x!t>, %b: memref<16x3x4x!t>) kernel {
    %c0 = index.constant 0
    %t = gpu.thread_id x
    %j = affine.apply affine_map<(t) -> (t mod 3)>(%t)
    %k = affine.apply affine_map<(t) -> (t mod 4)>(%t)
    %six = vector.load %in[%t, %c0] : memref<16x6x!t>, vector<6x!t>
    %tile = vector.shape_cast %six : vector<6x!t> to vector<2x3x!t>
    vector.transfer_write %tile, %a[%t, %j, %k] : vector<2x3x!t>, memref<16x3x4x!t>

    %rows = affine.apply affine_map<(t) -> (t floordiv 4)>(%t)
    %columns = affine.apply affine_map<(t) -> (t mod 2 + 1)>(%t)
    %mask = vector.create_mask %rows, %columns : vector<3x2xi1>
    vector.transfer_write %tile, %b[%t, %j, %k], %mask
        {permutation_map = affine_map<(i, j, k) -> (k, j)>} : vector<2x3x!t>, memref<16x3x4x!t>

    %three = vector.extract %tile[1] : vector<3x!t> from vector<2x3x!t>
    %some = vector.create_mask %k : vector<3xi1>
    vector.mask %some {
      vector.transfer_write %three, %in[%t, %j] : vector<3x!t>, memref<16x6x!t>
    } : vector<3xi1>
    gpu.return
  }
}
