// memref.view reads and writes bytes as other types, in every memory space.
// types: i16 bf16 f32 f64
!shared = memref<512xi8, #gpu.address_space<workgroup>>
gpu.module @kernels {
  memref.global "private" @pool : !shared = uninitialized

  gpu.func @views_of_bytes(%in: memref<16x2x!t>, %bytes: memref<512xi8>) kernel {
    %c0 = index.constant 0
    %c1 = index.constant 1
    %c8 = index.constant 8
    %c16 = index.constant 16
    %t = gpu.thread_id x
    %other = affine.apply affine_map<(t) -> (15 - t)>(%t)
    %x = memref.load %in[%t, %c0] : memref<16x2x!t>
    %y = memref.load %in[%t, %c1] : memref<16x2x!t>

    %shift = affine.apply affine_map<(t) -> (t * 24 + 8)>(%t)
    %mine = memref.view %bytes[%shift][] : memref<512xi8> to memref<2x!t>
    memref.store %x, %mine[%c1] : memref<2x!t>
    memref.store %y, %mine[%c0] : memref<2x!t>
    %byte = affine.load %bytes[symbol(%shift) + 1] : memref<512xi8>
    %words = memref.view %bytes[%shift][] : memref<512xi8> to memref<2xi32>
    %word = memref.load %words[%c0] : memref<2xi32>
    vector.print %byte : i8
    vector.print %word : i32

    %pool = memref.get_global @pool : !shared
    %tile = memref.view %pool[%c8][%c16] : !shared to memref<?x2x!t, #gpu.address_space<workgroup>>
    %c320 = index.constant 320
    %counts = memref.view %pool[%c320][] : !shared to memref<16xi32, #gpu.address_space<workgroup>>
    memref.store %x, %tile[%t, %c0] : memref<?x2x!t, #gpu.address_space<workgroup>>
    memref.store %y, %tile[%t, %c1] : memref<?x2x!t, #gpu.address_space<workgroup>>
    memref.store %word, %counts[%t] : memref<16xi32, #gpu.address_space<workgroup>>
    gpu.barrier
    %theirs = memref.load %tile[%other, %c1] : memref<?x2x!t, #gpu.address_space<workgroup>>
    %count = memref.load %counts[%other] : memref<16xi32, #gpu.address_space<workgroup>>
    %raw = affine.load %pool[symbol(%t) + 8] : !shared
    vector.print %theirs : !t
    vector.print %count : i32
    vector.print %raw : i8

    %scratch = memref.alloca() {alignment = 8} : memref<32xi8>
    %typed = memref.view %scratch[%c8][] : memref<32xi8> to memref<2x!t>
    memref.store %x, %typed[%c0] : memref<2x!t>
    memref.store %y, %typed[%c1] : memref<2x!t>
    %part = affine.load %scratch[symbol(%t) mod 4 + 8] : memref<32xi8>
    vector.print %part : i8
    gpu.return
  }
}
