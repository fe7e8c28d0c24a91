// Both launches pass the same %n, but not the same %x.
gpu.module @m {
  gpu.func @k(%m: memref<?xindex>, %n: index, %x: index) kernel {
    memref.store %x, %m[%n] : memref<?xindex>
    gpu.return
  }
}
func.func @main(%m: memref<?xindex>) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  gpu.launch_func @m::@k blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
      args(%m : memref<?xindex>, %c2 : index, %c1 : index)
  gpu.launch_func @m::@k blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
      args(%m : memref<?xindex>, %c2 : index, %c2 : index)
  return
}

// -----

gpu.module @m {
  gpu.func @k(%m: memref<?xindex>, %n: index, %x: index) kernel {
    memref.store %x, %m[%n] : memref<?xindex>
    gpu.return
  }
  gpu.func @k_specialized(%m: memref<?xindex>, %n: index, %x: index)
      kernel attributes {gpuspv.specializes = @k, gpuspv.constants = [[1, 2 : index]]} {
    %c2 = arith.constant 2 : index
    memref.store %x, %m[%c2] : memref<?xindex>
    gpu.return
  }
}
func.func @main(%m: memref<?xindex>) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  gpu.launch_func @m::@k blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
      args(%m : memref<?xindex>, %c2 : index, %c1 : index)
  gpu.launch_func @m::@k blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
      args(%m : memref<?xindex>, %c2 : index, %c2 : index)
  return
}
