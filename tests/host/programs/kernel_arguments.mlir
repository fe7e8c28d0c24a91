// Every kind of thing that a launch can pass, to kernels whose joined names are the same.
module attributes {gpu.container_module} {
  memref.global "private" @total : memref<f32> = dense<100.0>

  gpu.module @a_b {
    gpu.func @c(%out: memref<?x?xf32, strided<[?, 2], offset: ?>>, %lanes: vector<3xf32>, %half: f16,
                %byte: i8, %negate: i1, %local: memref<?xf32, #gpu.address_space<workgroup>>) kernel {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %t = gpu.thread_id x
      %shared = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
      %more = memref.view %shared[%c0][] : memref<?xi8, #gpu.address_space<workgroup>> to memref<2xf32, #gpu.address_space<workgroup>>
      %lane = vector.extract %lanes[%t] : f32 from vector<3xf32>
      %wide = arith.extf %half : f16 to f32
      %whole = arith.sitofp %byte : i8 to f32
      %product = arith.mulf %lane, %whole : f32
      memref.store %product, %local[%t] : memref<?xf32, #gpu.address_space<workgroup>>
      memref.store %wide, %more[%t] : memref<2xf32, #gpu.address_space<workgroup>>
      gpu.barrier
      %other = arith.subi %c1, %t : index
      %first = memref.load %local[%other] : memref<?xf32, #gpu.address_space<workgroup>>
      %second = memref.load %more[%other] : memref<2xf32, #gpu.address_space<workgroup>>
      %sum = arith.addf %first, %second : f32
      %negated = arith.negf %sum : f32
      %value = arith.select %negate, %negated, %sum : f32
      memref.store %value, %out[%t, %c1] : memref<?x?xf32, strided<[?, 2], offset: ?>>
      gpu.return
    }
  }
  gpu.module @a {
    gpu.func @b_c() kernel { gpu.return }
  }

  func.func @main() {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %bytes = arith.constant 8 : i32
    %lanes = arith.constant dense<[1.0, 2.0, 3.0]> : vector<3xf32>
    %half = arith.constant 0.5 : f16
    %byte = arith.constant -3 : i8
    %true = arith.constant true
    %grid = memref.alloc() : memref<3x4xf32>
    %part = memref.subview %grid[%c1, %c1][%c2, %c2][%c1, 2] : memref<3x4xf32> to memref<?x?xf32, strided<[?, 2], offset: ?>>
    %local = memref.alloc(%c2) : memref<?xf32, #gpu.address_space<workgroup>>
    gpu.launch_func @a_b::@c blocks in (%c1, %c1, %c1) threads in (%c2, %c1, %c1) dynamic_shared_memory_size %bytes
        args(%part : memref<?x?xf32, strided<[?, 2], offset: ?>>, %lanes : vector<3xf32>, %half : f16,
             %byte : i8, %true : i1, %local : memref<?xf32, #gpu.address_space<workgroup>>)
    gpu.launch_func @a::@b_c blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
    %rows = vector.load %grid[%c1, %c0] : memref<3x4xf32>, vector<2x4xf32>
    vector.print %rows : vector<2x4xf32>
    // > ( ( 0, 0, 0, 5.5 ), ( 0, 0, 0, 2.5 ) )

    // The second launch has an empty grid.
    affine.for %skip = 0 to 2 {
      %blocks = arith.subi %c1, %skip : index
      gpu.launch blocks(%bx, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
                 threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
        %total = memref.get_global @total : memref<f32>
        %old = memref.load %total[] : memref<f32>
        %term = memref.load %part[%c0, %c1] : memref<?x?xf32, strided<[?, 2], offset: ?>>
        %new = arith.addf %old, %term : f32
        memref.store %new, %total[] : memref<f32>
        gpu.terminator
      }
    }
    %total = memref.get_global @total : memref<f32>
    %sum = memref.load %total[] : memref<f32>
    vector.print %sum : f32
    // > 105.5
    return
  }
}
