// Runs a table of steps on views of five memories, so that one build serves any number of tests.
// A step is (kind, count, value), then (memory, byte, first, stride) for each of three views.
!bytes = memref<?xi8>
!dense = memref<?xi32>
!halves = memref<?xi16>
!strided = memref<?xi32, strided<[?], offset: ?>>
!shifted = memref<?xi32, strided<[1], offset: 5>>
!steps = memref<?x15xindex>

module attributes {gpu.container_module} {
  memref.global "private" @variable : memref<12000xi8> = dense<1>
  memref.global "private" constant @constant : memref<12000xi8> = dense<"0xCONSTANT">

  // One thread, which reads each element after it wrote the one before: aliases must be exact.
  gpu.module @kernels {
    gpu.func @three(%a: !dense, %b: !strided, %c: !halves) kernel {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %n = memref.dim %b, %c0 : !strided
      scf.for %i = %c0 to %n step %c1 {
        %x = memref.load %a[%i] : !dense
        %y = memref.load %b[%i] : !strided
        %sum = arith.addi %x, %y : i32
        memref.store %sum, %b[%i] : !strided
        %again = memref.load %a[%i] : !dense
        %low = arith.trunci %again : i32 to i16
        %z = memref.load %c[%i] : !halves
        %mixed = arith.subi %low, %z : i16
        memref.store %mixed, %c[%i] : !halves
      }
      gpu.return
    }
    gpu.func @two(%from: !strided, %to: !shifted) kernel {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %three = arith.constant 3 : i32
      %n = memref.dim %to, %c0 : !shifted
      scf.for %i = %c0 to %n step %c1 {
        %x = memref.load %from[%i] : !strided
        %y = memref.load %to[%i] : !shifted
        %scaled = arith.muli %x, %three : i32
        %sum = arith.addi %scaled, %y : i32
        memref.store %sum, %to[%i] : !shifted
      }
      gpu.return
    }
  }

  func.func private @pick(%which: index, %left: !bytes, %right: !bytes, %arena: !bytes) -> !bytes {
    %picked = scf.index_switch %which -> !bytes
    case 0 { scf.yield %left : !bytes }
    case 1 { scf.yield %right : !bytes }
    case 2 { scf.yield %arena : !bytes }
    case 3 {
      %variable = memref.get_global @variable : memref<12000xi8>
      %any = memref.cast %variable : memref<12000xi8> to !bytes
      scf.yield %any : !bytes
    }
    default {
      %constant = memref.get_global @constant : memref<12000xi8>
      %any = memref.cast %constant : memref<12000xi8> to !bytes
      scf.yield %any : !bytes
    }
    return %picked : !bytes
  }

  func.func private @views(%steps: !steps, %step: index, %column: index, %count: index,
                           %left: !bytes, %right: !bytes, %arena: !bytes)
      -> (!dense, !strided, !shifted, !halves) {
    %which = affine.load %steps[symbol(%step), symbol(%column)] : !steps
    %byte = affine.load %steps[symbol(%step), symbol(%column) + 1] : !steps
    %first = affine.load %steps[symbol(%step), symbol(%column) + 2] : !steps
    %stride = affine.load %steps[symbol(%step), symbol(%column) + 3] : !steps
    %memory = call @pick(%which, %left, %right, %arena) : (index, !bytes, !bytes, !bytes) -> !bytes
    %reach = affine.apply affine_map<()[n, f, s] -> (n * s + f + 5)>()[%count, %first, %stride]
    %base = memref.view %memory[%byte][%reach] : !bytes to !dense
    %dense = memref.view %memory[%byte][%count] : !bytes to !dense
    %halves = memref.view %memory[%byte][%count] : !bytes to !halves
    %strided = memref.subview %base[%first][%count][%stride] : !dense to !strided
    %shifted = memref.subview %base[5][%count][1] : !dense to !shifted
    return %dense, %strided, %shifted, %halves : !dense, !strided, !shifted, !halves
  }

  func.func @interpret(%steps: !steps, %left: !bytes, %right: !bytes, %sums: !dense)
      -> (!bytes, memref<12000xi8>) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c3 = arith.constant 3 : index
    %c7 = arith.constant 7 : index
    %c11 = arith.constant 11 : index
    %size = arith.constant 12000 : index
    %zero = arith.constant 0 : i32
    %prime = arith.constant 31 : i32
    %arena = memref.alloc(%size) : !bytes
    %length = memref.dim %steps, %c0 : !steps
    scf.for %step = %c0 to %length step %c1 {
      %kind = memref.load %steps[%step, %c0] : !steps
      %count = memref.load %steps[%step, %c1] : !steps
      %number = memref.load %steps[%step, %c2] : !steps
      %value = arith.index_cast %number : index to i32
      %a:4 = func.call @views(%steps, %step, %c3, %count, %left, %right, %arena)
          : (!steps, index, index, index, !bytes, !bytes, !bytes)
          -> (!dense, !strided, !shifted, !halves)
      %b:4 = func.call @views(%steps, %step, %c7, %count, %left, %right, %arena)
          : (!steps, index, index, index, !bytes, !bytes, !bytes)
          -> (!dense, !strided, !shifted, !halves)
      %c:4 = func.call @views(%steps, %step, %c11, %count, %left, %right, %arena)
          : (!steps, index, index, index, !bytes, !bytes, !bytes)
          -> (!dense, !strided, !shifted, !halves)
      scf.index_switch %kind
      case 0 {
        gpu.launch_func @kernels::@three blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
            args(%a#0 : !dense, %b#1 : !strided, %c#3 : !halves)
        scf.yield
      }
      case 1 {
        gpu.launch_func @kernels::@two blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
            args(%a#1 : !strided, %b#2 : !shifted)
        scf.yield
      }
      case 2 {
        memref.copy %a#1, %b#1 : !strided to !strided
        scf.yield
      }
      case 3 {
        gpu.memset %b#1, %value : !strided, i32
        scf.yield
      }
      case 4 {
        scf.for %i = %c0 to %count step %c1 {
          %more = arith.index_cast %i : index to i32
          %stored = arith.addi %value, %more : i32
          memref.store %stored, %b#1[%i] : !strided
        }
        scf.yield
      }
      case 5 {
        %sum = scf.for %i = %c0 to %count step %c1 iter_args(%before = %zero) -> i32 {
          %loaded = memref.load %a#1[%i] : !strided
          %scaled = arith.muli %before, %prime : i32
          %after = arith.addi %scaled, %loaded : i32
          scf.yield %after : i32
        }
        memref.store %sum, %sums[%step] : !dense
        scf.yield
      }
      default {
        %longer = affine.apply affine_map<()[n] -> (n + 5)>()[%count]
        %temporary = memref.alloc(%longer) : !dense
        %tail = memref.subview %temporary[5][%count][1] : !dense to !shifted
        gpu.launch_func @kernels::@two blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
            args(%a#1 : !strided, %tail : !shifted)
        memref.copy %tail, %b#1 : !shifted to !strided
        memref.dealloc %temporary : !dense
        scf.yield
      }
    }
    %variable = memref.get_global @variable : memref<12000xi8>
    return %arena, %variable : !bytes, memref<12000xi8>
  }
}
