gpu.module @kernels {
  gpu.func @saxpy(%a: f32, %x: memref<?xf32>, %y: memref<?xf32>) kernel
      attributes {known_block_size = array<i32: 4, 1, 1>} {
    %i = gpu.global_id x
    %xi = memref.load %x[%i] : memref<?xf32>
    %yi = memref.load %y[%i] : memref<?xf32>
    %sum = math.fma %a, %xi, %yi : f32
    memref.store %sum, %y[%i] : memref<?xf32>
    gpu.return
  }
}

gpu.module @tiles {
  // Reverses each row through both kinds of workgroup memory that a launch sizes, and adds a lane.
  gpu.func @reverse(%m: memref<?x?xi32>, %tile: memref<?xi32, #gpu.address_space<workgroup>>,
                    %lanes: vector<2xi32>) kernel {
    %c0 = arith.constant 0 : index
    %row = gpu.block_id y
    %i = gpu.thread_id x
    %n = gpu.block_dim x
    %j = affine.apply affine_map<()[n, i] -> (n - 1 - i)>()[%n, %i]
    %bytes = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
    %shared = memref.view %bytes[%c0][%n]
        : memref<?xi8, #gpu.address_space<workgroup>> to memref<?xi32, #gpu.address_space<workgroup>>
    %x = memref.load %m[%row, %i] : memref<?x?xi32>
    memref.store %x, %tile[%i] : memref<?xi32, #gpu.address_space<workgroup>>
    gpu.barrier
    %y = memref.load %tile[%j] : memref<?xi32, #gpu.address_space<workgroup>>
    memref.store %y, %shared[%i] : memref<?xi32, #gpu.address_space<workgroup>>
    %z = memref.load %shared[%i] : memref<?xi32, #gpu.address_space<workgroup>>
    %lane = vector.extract %lanes[1] : i32 from vector<2xi32>
    %sum = arith.addi %z, %lane : i32
    memref.store %sum, %m[%row, %i] : memref<?x?xi32>
    gpu.return
  }
}

gpu.module @numbers {
  gpu.func @rotate(%z: memref<?xcomplex<f32>>, %by: complex<f32>) kernel {
    %i = gpu.block_id x
    %old = memref.load %z[%i] : memref<?xcomplex<f32>>
    %new = complex.mul %old, %by : complex<f32>
    memref.store %new, %z[%i] : memref<?xcomplex<f32>>
    gpu.return
  }
}

gpu.module @bases {
  gpu.func @mark(%m: memref<?xi32>, %at: index) kernel {
    %one = arith.constant 1 : i32
    %cell = memref.reinterpret_cast %m to offset: [%at], sizes: [], strides: []
        : memref<?xi32> to memref<i32, strided<[], offset: ?>>
    memref.store %one, %cell[] : memref<i32, strided<[], offset: ?>>
    gpu.return
  }
}
