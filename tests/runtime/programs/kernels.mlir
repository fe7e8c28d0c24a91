gpu.module @k {
  // y = 2 * y + a * x, whose result depends on the order of the launches.
  gpu.func @step(%a: i32, %x: memref<?xi32>, %y: memref<?xi32>) kernel
      attributes {known_block_size = array<i32: 8, 1, 1>} {
    %c0 = arith.constant 0 : index
    %n = memref.dim %y, %c0 : memref<?xi32>
    %i = gpu.global_id x
    %inside = arith.cmpi ult, %i, %n : index
    scf.if %inside {
      %xi = memref.load %x[%i] : memref<?xi32>
      %yi = memref.load %y[%i] : memref<?xi32>
      %twice = arith.addi %yi, %yi : i32
      %scaled = arith.muli %a, %xi : i32
      %sum = arith.addi %twice, %scaled : i32
      memref.store %sum, %y[%i] : memref<?xi32>
    }
    gpu.return
  }

  // The launch chooses this one's block. It stores the block's size and an index.
  gpu.func @report(%value: index, %out: memref<2xi32>) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %size = gpu.block_dim x
    %first = arith.index_cast %size : index to i32
    %second = arith.index_cast %value : index to i32
    memref.store %first, %out[%c0] : memref<2xi32>
    memref.store %second, %out[%c1] : memref<2xi32>
    gpu.return
  }

  gpu.func @dense(%m: memref<?x?xi8>) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
    gpu.return
  }

  gpu.func @strided(%m: memref<?x?xi32, strided<[?, ?], offset: ?>>) kernel
      attributes {known_block_size = array<i32: 1, 1, 1>} {
    %c1 = arith.constant 1 : index
    %mark = arith.constant 7 : i32
    memref.store %mark, %m[%c1, %c1] : memref<?x?xi32, strided<[?, ?], offset: ?>>
    gpu.return
  }

  // These values do not fit the push constants. It adds the first and the last to %out.
  gpu.func @many(%a: vector<16xi32>, %b: vector<16xi32>, %c: vector<4xi32>, %out: memref<i32>)
      kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
    %first = vector.extract %a[0] : i32 from vector<16xi32>
    %last = vector.extract %c[3] : i32 from vector<4xi32>
    %old = memref.load %out[] : memref<i32>
    %both = arith.addi %first, %last : i32
    %new = arith.addi %old, %both : i32
    memref.store %new, %out[] : memref<i32>
    gpu.return
  }

  gpu.func @placed(
      %value: i32 {spirv.interface_var_abi = #spirv.interface_var_abi<(2, 5), StorageBuffer>},
      %out: memref<i32> {spirv.interface_var_abi = #spirv.interface_var_abi<(0, 3)>})
      kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
    memref.store %value, %out[] : memref<i32>
    gpu.return
  }

  // Passes the size of %scratch through its last element.
  gpu.func @scratch(%scratch: memref<?xi32, #gpu.address_space<workgroup>>, %out: memref<i32>)
      kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %n = memref.dim %scratch, %c0 : memref<?xi32, #gpu.address_space<workgroup>>
    %last = arith.subi %n, %c1 : index
    %size = arith.index_cast %n : index to i32
    memref.store %size, %scratch[%last] : memref<?xi32, #gpu.address_space<workgroup>>
    gpu.barrier
    %back = memref.load %scratch[%last] : memref<?xi32, #gpu.address_space<workgroup>>
    memref.store %back, %out[] : memref<i32>
    gpu.return
  }
}
