// Every kind of reduction on integers, with and without a starting value.
// types: i8 i32 i64
gpu.module @kernels {
  gpu.func @reductions(%in: memref<16x7x!t>) kernel {
    %c0 = index.constant 0
    %t = gpu.thread_id x
    %seven = vector.load %in[%t, %c0] : memref<16x7x!t>, vector<7x!t>
    %start = vector.extract %seven[6] : !t from vector<7x!t>
    %two = vector.shuffle %seven, %seven [0, 3] : vector<7x!t>, vector<7x!t>
    %starts = vector.broadcast %start : !t to vector<2x!t>
    %less = arith.cmpi slt, %two, %starts : vector<2x!t>

    %add = vector.reduction <add>, %seven : vector<7x!t> into !t
    %add_from = vector.reduction <add>, %two, %start : vector<2x!t> into !t
    %add_flag = vector.reduction <add>, %less : vector<2xi1> into i1
    vector.print %add : !t
    vector.print %add_from : !t
    vector.print %add_flag : i1

    %mul = vector.reduction <mul>, %seven : vector<7x!t> into !t
    %mul_from = vector.reduction <mul>, %two, %start : vector<2x!t> into !t
    %mul_flag = vector.reduction <mul>, %less : vector<2xi1> into i1
    vector.print %mul : !t
    vector.print %mul_from : !t
    vector.print %mul_flag : i1

    %minsi = vector.reduction <minsi>, %seven : vector<7x!t> into !t
    %minsi_from = vector.reduction <minsi>, %two, %start : vector<2x!t> into !t
    %minsi_flag = vector.reduction <minsi>, %less : vector<2xi1> into i1
    vector.print %minsi : !t
    vector.print %minsi_from : !t
    vector.print %minsi_flag : i1

    %minui = vector.reduction <minui>, %seven : vector<7x!t> into !t
    %minui_from = vector.reduction <minui>, %two, %start : vector<2x!t> into !t
    %minui_flag = vector.reduction <minui>, %less : vector<2xi1> into i1
    vector.print %minui : !t
    vector.print %minui_from : !t
    vector.print %minui_flag : i1

    %maxsi = vector.reduction <maxsi>, %seven : vector<7x!t> into !t
    %maxsi_from = vector.reduction <maxsi>, %two, %start : vector<2x!t> into !t
    %maxsi_flag = vector.reduction <maxsi>, %less : vector<2xi1> into i1
    vector.print %maxsi : !t
    vector.print %maxsi_from : !t
    vector.print %maxsi_flag : i1

    %maxui = vector.reduction <maxui>, %seven : vector<7x!t> into !t
    %maxui_from = vector.reduction <maxui>, %two, %start : vector<2x!t> into !t
    %maxui_flag = vector.reduction <maxui>, %less : vector<2xi1> into i1
    vector.print %maxui : !t
    vector.print %maxui_from : !t
    vector.print %maxui_flag : i1

    %and = vector.reduction <and>, %seven : vector<7x!t> into !t
    %and_from = vector.reduction <and>, %two, %start : vector<2x!t> into !t
    %and_flag = vector.reduction <and>, %less : vector<2xi1> into i1
    vector.print %and : !t
    vector.print %and_from : !t
    vector.print %and_flag : i1

    %or = vector.reduction <or>, %seven : vector<7x!t> into !t
    %or_from = vector.reduction <or>, %two, %start : vector<2x!t> into !t
    %or_flag = vector.reduction <or>, %less : vector<2xi1> into i1
    vector.print %or : !t
    vector.print %or_from : !t
    vector.print %or_flag : i1

    %xor = vector.reduction <xor>, %seven : vector<7x!t> into !t
    %xor_from = vector.reduction <xor>, %two, %start : vector<2x!t> into !t
    %xor_flag = vector.reduction <xor>, %less : vector<2xi1> into i1
    vector.print %xor : !t
    vector.print %xor_from : !t
    vector.print %xor_flag : i1
    gpu.return
  }
}
