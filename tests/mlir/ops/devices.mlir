// Every op of gpu and async, and the attributes that say how kernels are built.
#limits = #spirv.resource_limits<max_compute_workgroup_invocations = 256>
#env = #spirv.target_env<#spirv.vce<v1.3, [Shader], []>, #limits>
!a = !gpu.mma_matrix<8x16xf16, "AOp">
!b = !gpu.mma_matrix<16x8xf16, "BOp">
!c = !gpu.mma_matrix<8x8xf32, "COp">
module @program attributes {gpu.container_module, test.list = [unit, {a = @b::@c}, array<i8: 1, -2>, "s", f32]} {
  gpu.module @device [#nvvm.target<chip = "sm_90">, #env] attributes {spirv.target_env = #env} {
    gpu.func @threads(%f: f32 {spirv.interface_var_abi = #spirv.interface_var_abi<(1, 2), Uniform>}, %i: i32) kernel
        attributes {known_block_size = array<i32: 8, 1, 1>,
                    spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [8, 1, 1], subgroup_size = 8>} {
      %0 = gpu.thread_id x upper_bound 8
      %1 = gpu.block_id y
      %2 = gpu.block_dim z
      %3 = gpu.grid_dim x
      %4 = gpu.global_id y
      %5 = gpu.cluster_id x
      %6 = gpu.cluster_dim x
      %7 = gpu.cluster_block_id x
      %8 = gpu.cluster_dim_blocks x
      %9 = gpu.lane_id
      %10 = gpu.subgroup_id : index
      %11 = gpu.subgroup_size upper_bound 64 : index
      %12 = gpu.num_subgroups : index
      gpu.barrier
      gpu.printf "plain\n"
      %13 = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
      gpu.printf "%d and %f // not a comment\n", %i, %f : i32, f32
      %14 = gpu.all_reduce maxsi %i uniform {} : (i32) -> i32
      %15 = gpu.all_reduce %f {
      ^bb0(%x: f32, %y: f32):
        gpu.yield %x : f32
      } : (f32) -> (f32)
      %16 = gpu.subgroup_reduce add %f cluster(size = 4, stride = 2) : (f32) -> f32
      %17, %18 = gpu.shuffle down %f, %i, %i : f32
      %19:2 = gpu.rotate %f, 1, 16 : f32
      %20 = gpu.subgroup_broadcast %f, specific_lane %i : f32
      %21 = gpu.subgroup_broadcast %f, first_active_lane : f32
      gpu.return
    }
    gpu.func @matrices(%halves: memref<16x16xf16>, %floats: memref<8x8xf32>, %n: index, %f: f32) kernel {
      %a = gpu.subgroup_mma_load_matrix %halves[%n, %n] {leadDimension = 16 : index} : memref<16x16xf16> -> !a
      %b = gpu.subgroup_mma_load_matrix %halves[%n, %n] {leadDimension = 16 : index, transpose} : memref<16x16xf16> -> !b
      %c = gpu.subgroup_mma_constant_matrix %f : !c
      %0 = gpu.subgroup_mma_compute %a, %b, %c : !a, !b -> !c
      %1 = gpu.subgroup_mma_elementwise addf %0, %c : (!c, !c) -> !c
      %2 = gpu.subgroup_mma_extract_thread_local %1[%n] : !c -> f32
      %3 = gpu.subgroup_mma_insert_thread_local %2, %1[%n] : f32, !c -> !c
      gpu.subgroup_mma_store_matrix %3, %floats[%n, %n] {leadDimension = 8 : index} : !c, memref<8x8xf32>
      gpu.return
    }
  }
  gpu.binary @built [#gpu.object<#nvvm.target, "\03\02">]
  func.func private @declared(memref<*xf32>) attributes {llvm.emit_c_interface}
  func.func @host(%host: memref<?xf32>, %n: index, %i: i32, %f: f32) {
    gpu.set_default_device %i
    %any = memref.cast %host : memref<?xf32> to memref<*xf32>
    gpu.host_register %any : memref<*xf32>
    %start = gpu.wait async
    %buffer, %0 = gpu.alloc async [%start] (%n) : memref<?xf32>
    %shared = gpu.alloc host_shared () : memref<4xf32>
    %1 = gpu.memcpy async [%0] %buffer, %host : memref<?xf32>, memref<?xf32>
    gpu.memset %shared, %f : memref<4xf32>, f32
    %2 = gpu.launch_func async [%0, %1] @device::@threads blocks in (%n, %n, %n) threads in (%n, %n, %n)
        dynamic_shared_memory_size %i args(%f : f32, %i : i32)
    gpu.launch_func @built::@any clusters in (%i, %i, %i) blocks in (%i, %i, %i) threads in (%i, %i, %i) : i32
    gpu.wait [%2]
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %n, %gz = %n)
               threads(%tx, %ty, %tz) in (%sx = %n, %sy = %n, %sz = %n) module(@named) function(@inline)
               workgroup(%w: memref<4xf32, 3>) private(%p: memref<1xf32, 5>) {
      memref.store %f, %w[%tx] : memref<4xf32, 3>
      memref.store %f, %p[%gz] : memref<1xf32, 5>
      gpu.terminator
    }
    %token, %value = async.execute -> !async.value<f32> {
      async.yield %f : f32
    }
    %done = async.execute [%token] (%value as %x: !async.value<f32>) {
      async.yield
    }
    %3 = async.await %value : !async.value<f32>
    async.await %done : !async.token
    gpu.dealloc %buffer : memref<?xf32>
    gpu.host_unregister %any : memref<*xf32>
    call @declared(%any) : (memref<*xf32>) -> ()
    return
  }
  func.func @ral(%context: !disc_ral.context, %n: index) {
    %0 = "disc_ral.recv_input"(%context, %n) : (!disc_ral.context, index) -> memref<?xf32>
    %1 = "disc_ral.dispatch"(%context, %0) {backend_config = "cpu", call_target_name = "t", has_side_effect = false} : (!disc_ral.context, memref<?xf32>) -> f32
    "disc_ral.send_output"(%context, %n, %1) : (!disc_ral.context, index, f32) -> ()
    return
  }
}
