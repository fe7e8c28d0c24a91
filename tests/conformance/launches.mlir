// Kernels about arguments, launch sizes and workgroup memory; test_launches.py has the references.
!strided = memref<?x?xi16, strided<[?, ?], offset: ?>>
!bytes = memref<?xi8, #gpu.address_space<workgroup>>
gpu.module @kernels {
  gpu.func @ids(%out: memref<?x?x?x15xindex>) kernel {
    %tx = gpu.thread_id x
    %ty = gpu.thread_id y upper_bound 64
    %tz = gpu.thread_id z
    %bx = gpu.block_id x
    %by = gpu.block_id y
    %bz = gpu.block_id z
    %sx = gpu.block_dim x
    %sy = gpu.block_dim y
    %sz = gpu.block_dim z
    %nx = gpu.grid_dim x
    %ny = gpu.grid_dim y
    %nz = gpu.grid_dim z
    %x = gpu.global_id x
    %y = gpu.global_id y
    %z = gpu.global_id z
    %all = vector.from_elements %tx, %ty, %tz, %bx, %by, %bz, %sx, %sy, %sz, %nx, %ny, %nz, %x, %y, %z
        : vector<15xindex>
    %c0 = index.constant 0
    vector.store %all, %out[%x, %y, %z, %c0] : memref<?x?x?x15xindex>, vector<15xindex>
    gpu.return
  }

  gpu.func @strided_copy(%from: !strided, %to: !strided) kernel {
    %i = gpu.global_id x
    %j = gpu.global_id y
    %x = memref.load %from[%i, %j] : !strided
    memref.store %x, %to[%i, %j] : !strided
    gpu.return
  }

  gpu.func @mixed_layouts(
      %from: memref<?x3x?xf32>,
      %columns: memref<4x?xf32, strided<[1, ?], offset: 2>>,
      %mapped: memref<4x5xf32, affine_map<(i, j) -> (i * 10 + j * 2 + 1)>>) kernel {
    %i = gpu.global_id x
    %j = gpu.global_id y
    %c2 = index.constant 2
    %x = memref.load %from[%i, %c2, %j] : memref<?x3x?xf32>
    memref.store %x, %columns[%i, %j] : memref<4x?xf32, strided<[1, ?], offset: 2>>
    memref.store %x, %mapped[%i, %j] : memref<4x5xf32, affine_map<(i, j) -> (i * 10 + j * 2 + 1)>>
    gpu.return
  }

  gpu.func @aliases(%a: memref<?xi32>, %b: memref<?xi32>, %out: memref<?xi32>) kernel {
    %i = gpu.global_id x
    %before = memref.load %a[%i] : memref<?xi32>
    %square = arith.muli %before, %before : i32
    memref.store %square, %b[%i] : memref<?xi32>
    %after = memref.load %a[%i] : memref<?xi32>
    memref.store %after, %out[%i] : memref<?xi32>
    gpu.return
  }

  gpu.func @values(
      %flag: i1, %byte: i8, %short: i16, %half: f16, %brain: bf16, %place: index,
      %lanes: vector<3xi8>, %integers: memref<8xi32>, %floats: memref<2xf32>) kernel {
    %a = arith.extsi %flag : i1 to i32
    %b = arith.extsi %byte : i8 to i32
    %c = arith.extui %byte : i8 to i32
    %d = arith.extui %short : i16 to i32
    %e = arith.index_cast %place : index to i32
    %scalars = vector.from_elements %a, %b, %c, %d, %e : vector<5xi32>
    %wide = arith.extui %lanes : vector<3xi8> to vector<3xi32>
    %all = vector.shuffle %scalars, %wide [0, 1, 2, 3, 4, 5, 6, 7] : vector<5xi32>, vector<3xi32>
    %c0 = index.constant 0
    vector.store %all, %integers[%c0] : memref<8xi32>, vector<8xi32>
    %f = arith.extf %half : f16 to f32
    %g = arith.extf %brain : bf16 to f32
    affine.store %f, %floats[0] : memref<2xf32>
    affine.store %g, %floats[1] : memref<2xf32>
    gpu.return
  }

  func.func @floats_at(%shift: index, %count: index) -> memref<?xf32, #gpu.address_space<workgroup>> {
    %bytes = gpu.dynamic_shared_memory : !bytes
    %floats = memref.view %bytes[%shift][%count] : !bytes to memref<?xf32, #gpu.address_space<workgroup>>
    return %floats : memref<?xf32, #gpu.address_space<workgroup>>
  }

  // Reverses both buffers within each workgroup. The shared memory holds 6 bytes a thread.
  gpu.func @dynamic_shared(%floats: memref<?xf32>, %shorts: memref<?xi16>) kernel {
    %c0 = index.constant 0
    %t = gpu.thread_id x
    %i = gpu.global_id x
    %n = gpu.block_dim x
    %other = affine.apply affine_map<(t)[n] -> (n - 1 - t)>(%t)[%n]
    %shift = affine.apply affine_map<()[n] -> (4 * n)>()[%n]
    %bytes = gpu.dynamic_shared_memory : !bytes
    %first = func.call @floats_at(%c0, %n) : (index, index) -> memref<?xf32, #gpu.address_space<workgroup>>
    %second = memref.view %bytes[%shift][%n] : !bytes to memref<?xi16, #gpu.address_space<workgroup>>
    %x = memref.load %floats[%i] : memref<?xf32>
    %y = memref.load %shorts[%i] : memref<?xi16>
    memref.store %x, %first[%t] : memref<?xf32, #gpu.address_space<workgroup>>
    memref.store %y, %second[%t] : memref<?xi16, #gpu.address_space<workgroup>>
    gpu.barrier
    %their_x = memref.load %first[%other] : memref<?xf32, #gpu.address_space<workgroup>>
    %their_y = memref.load %second[%other] : memref<?xi16, #gpu.address_space<workgroup>>
    memref.store %their_x, %floats[%i] : memref<?xf32>
    memref.store %their_y, %shorts[%i] : memref<?xi16>
    gpu.return
  }

  // Each way to get workgroup memory moves the data along by one more place.
  gpu.func @workgroup_memory(%data: memref<?xi8>, %fixed: memref<8xi8, 3>, %sized: memref<?x2xi8, 3>)
      workgroup(%attributed: memref<8xi8, #gpu.address_space<workgroup>>)
      private(%own: memref<2xi8, #gpu.address_space<private>>) kernel {
    %c1 = index.constant 1
    %t = gpu.thread_id x
    %i = gpu.global_id x
    %next = affine.apply affine_map<(t) -> ((t + 1) mod 8)>(%t)
    %allocated = memref.alloc() : memref<8xi8, #spirv.storage_class<Workgroup>>
    %a = memref.load %data[%i] : memref<?xi8>
    memref.store %a, %fixed[%t] : memref<8xi8, 3>
    gpu.barrier
    %b = memref.load %fixed[%next] : memref<8xi8, 3>
    memref.store %b, %sized[%t, %c1] : memref<?x2xi8, 3>
    gpu.barrier
    %c = memref.load %sized[%next, %c1] : memref<?x2xi8, 3>
    memref.store %c, %attributed[%t] : memref<8xi8, #gpu.address_space<workgroup>>
    gpu.barrier
    %d = memref.load %attributed[%next] : memref<8xi8, #gpu.address_space<workgroup>>
    memref.store %d, %own[%c1] : memref<2xi8, #gpu.address_space<private>>
    %e = memref.load %own[%c1] : memref<2xi8, #gpu.address_space<private>>
    memref.store %e, %allocated[%t] : memref<8xi8, #spirv.storage_class<Workgroup>>
    gpu.barrier
    %f = memref.load %allocated[%next] : memref<8xi8, #spirv.storage_class<Workgroup>>
    memref.store %f, %data[%i] : memref<?xi8>
    memref.dealloc %allocated : memref<8xi8, #spirv.storage_class<Workgroup>>
    gpu.return
  }

  gpu.func @placed(
      %in: memref<?xf32> {spirv.interface_var_abi = #spirv.interface_var_abi<(2, 7)>},
      %gain: f32 {spirv.interface_var_abi = #spirv.interface_var_abi<(0, 3), StorageBuffer>},
      %out: memref<?xf32> {spirv.interface_var_abi = #spirv.interface_var_abi<(0, 0)>})
      kernel attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [3, 1, 1]>} {
    %i = gpu.global_id x
    %x = memref.load %in[%i] : memref<?xf32>
    %y = arith.mulf %x, %gain : f32
    memref.store %y, %out[%i] : memref<?xf32>
    gpu.return
  }

  // A second fixed size in a module whose other kernels leave theirs to the launch.
  gpu.func @fixed_size(%out: memref<?x?xindex>) kernel attributes {known_block_size = array<i32: 2, 5, 1>} {
    %x = gpu.global_id x
    %y = gpu.global_id y
    %size = gpu.block_dim y
    memref.store %size, %out[%x, %y] : memref<?x?xindex>
    gpu.return
  }

  // Upstream packs these as bits on the CPU. Here, as in scalar loads, each is a byte.
  gpu.func @mask_buffers(%in: memref<?xi1>, %out: memref<?xi1>) kernel {
    %t = gpu.global_id x
    %at = affine.apply affine_map<(t) -> (t * 3)>(%t)
    %true = arith.constant true
    %lanes = vector.transfer_read %in[%at], %true : memref<?xi1>, vector<3xi1>
    vector.store %lanes, %out[%at] : memref<?xi1>, vector<3xi1>
    gpu.return
  }

  gpu.func @nothing() kernel {
    gpu.return
  }
}
