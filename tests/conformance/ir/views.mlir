// Views of buffers, and views of views, at offsets that are not whole words.
// types: i8 f16 f32
!dynamic = memref<?x?x!t, strided<[?, ?], offset: ?>>
!row = memref<?x!t, strided<[?], offset: ?>>
gpu.module @kernels {
  gpu.func @subviews(%in: memref<40x23x!t>, %out: memref<16x7x!t>) kernel {
    %c0 = index.constant 0
    %c1 = index.constant 1
    %c2 = index.constant 2
    %c3 = index.constant 3
    %t = gpu.thread_id x
    %step = affine.apply affine_map<(t) -> (t mod 3 + 1)>(%t)
    %count = affine.apply affine_map<(t) -> (t mod 2 + 5)>(%t)

    %outer = memref.subview %in[%t, %step] [%count, 6] [2, %step]
        : memref<40x23x!t> to memref<?x6x!t, strided<[46, ?], offset: ?>>
    %erased = memref.cast %outer : memref<?x6x!t, strided<[46, ?], offset: ?>> to !dynamic
    %inner = memref.subview %erased[1, 1] [%c2, %c3] [%step, %c2] : !dynamic to !dynamic
    %column = memref.subview %inner[0, 2] [%c2, 1] [1, 1] : !dynamic to !row
    %point = memref.subview %column[1] [1] [1] : !row to memref<!t, strided<[], offset: ?>>
    %a = memref.load %outer[%c3, %c2] : memref<?x6x!t, strided<[46, ?], offset: ?>>
    %b = memref.load %inner[%c1, %c1] : !dynamic
    %c = memref.load %column[%c0] : !row
    %d = memref.load %point[] : memref<!t, strided<[], offset: ?>>
    vector.print %a : !t
    vector.print %b : !t
    vector.print %c : !t
    vector.print %d : !t

    %which = index.remu %t, %c2
    %size = memref.dim %erased, %which : !dynamic
    %rank = memref.rank %erased : !dynamic
    vector.print %size : index
    vector.print %rank : index

    %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %inner
        : !dynamic -> memref<!t>, index, index, index, index, index
    vector.print %offset : index
    vector.print %sizes#1 : index
    vector.print %strides#0 : index
    vector.print %strides#1 : index
    %rebuilt = memref.reinterpret_cast %base to offset: [%offset], sizes: [%c2], strides: [%strides#0]
        : memref<!t> to !row
    %e = memref.load %rebuilt[%c1] : !row
    vector.print %e : !t

    // The offset of a reinterpret_cast counts from the buffer's start, not from its source's.
    %restarted = memref.reinterpret_cast %inner to offset: [%t], sizes: [%c3], strides: [%c3]
        : !dynamic to !row
    %f = memref.load %restarted[%c2] : !row
    vector.print %f : !t

    %backwards = memref.subview %out[%t, 6] [1, 3] [1, -2]
        : memref<16x7x!t> to memref<3x!t, strided<[-2], offset: ?>>
    memref.store %a, %backwards[%c0] : memref<3x!t, strided<[-2], offset: ?>>
    memref.store %b, %backwards[%c2] : memref<3x!t, strided<[-2], offset: ?>>
    gpu.return
  }

  gpu.func @reshapes(%in: memref<16x6x4x!t>, %out: memref<16x2x3x!t>, %one: memref<!t>) kernel {
    %c1 = index.constant 1
    %c2 = index.constant 2
    %c3 = index.constant 3
    %c7 = index.constant 7
    %t = gpu.thread_id x
    %aligned = memref.assume_alignment %in, 4 : memref<16x6x4x!t>
    %flat = memref.collapse_shape %aligned [[0, 1, 2]] : memref<16x6x4x!t> into memref<384x!t>
    %square = memref.expand_shape %flat [[0, 1]] output_shape [16, 24]
        : memref<384x!t> into memref<16x24x!t>
    %a = memref.load %square[%t, %c7] : memref<16x24x!t>
    vector.print %a : !t

    %any = memref.cast %in : memref<16x6x4x!t> to memref<?x?x?x!t>
    %rows = memref.collapse_shape %any [[0], [1, 2]] : memref<?x?x?x!t> into memref<?x?x!t>
    %height = memref.dim %rows, %c1 : memref<?x?x!t>
    %third = index.divu %height, %c3
    %c16 = index.constant 16
    %cube = memref.expand_shape %rows [[0], [1, 2]] output_shape [%c16, %third, 3]
        : memref<?x?x!t> into memref<?x?x3x!t>
    %b = memref.load %cube[%t, %c7, %c1] : memref<?x?x3x!t>
    vector.print %height : index
    vector.print %b : !t

    %odd = memref.subview %flat[%t] [12] [5] : memref<384x!t> to memref<12x!t, strided<[5], offset: ?>>
    %grid = memref.expand_shape %odd [[0, 1, 2]] output_shape [3, 1, 4]
        : memref<12x!t, strided<[5], offset: ?>> into memref<3x1x4x!t, strided<[20, 20, 5], offset: ?>>
    %c = affine.load %grid[2, 0, 3] : memref<3x1x4x!t, strided<[20, 20, 5], offset: ?>>
    vector.print %c : !t

    // A trailing dimension of size 1 does not give the collapsed stride.
    %thin = memref.subview %square[1, %t] [5, 1] [2, 1]
        : memref<16x24x!t> to memref<5x1x!t, strided<[48, 1], offset: ?>>
    %line = memref.collapse_shape %thin [[0, 1]]
        : memref<5x1x!t, strided<[48, 1], offset: ?>> into memref<5x!t, strided<[48], offset: ?>>
    %d = memref.load %line[%c3] : memref<5x!t, strided<[48], offset: ?>>
    vector.print %d : !t

    %turned = memref.transpose %square (i, j) -> (j, i)
        : memref<16x24x!t> to memref<24x16x!t, strided<[1, 24]>>
    %e = memref.load %turned[%c2, %t] : memref<24x16x!t, strided<[1, 24]>>
    vector.print %e : !t

    %boxed = memref.expand_shape %one [] output_shape [1, 1] : memref<!t> into memref<1x1x!t>
    %unboxed = memref.collapse_shape %boxed [] : memref<1x1x!t> into memref<!t>
    %f = memref.load %unboxed[] : memref<!t>
    vector.print %f : !t

    %from = memref.subview %in[%t, 1, 0] [1, 2, 3] [1, 3, 1]
        : memref<16x6x4x!t> to memref<2x3x!t, strided<[12, 1], offset: ?>>
    %to = memref.subview %out[%t, 0, 0] [1, 2, 3] [1, 1, 1]
        : memref<16x2x3x!t> to memref<2x3x!t, strided<[3, 1], offset: ?>>
    %staging = memref.alloca() : memref<2x3x!t>
    memref.copy %from, %staging : memref<2x3x!t, strided<[12, 1], offset: ?>> to memref<2x3x!t>
    %sized = memref.cast %to : memref<2x3x!t, strided<[3, 1], offset: ?>> to !dynamic
    memref.copy %staging, %sized : memref<2x3x!t> to !dynamic
    gpu.return
  }
}
