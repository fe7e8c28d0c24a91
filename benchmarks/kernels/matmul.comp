#version 450
layout(local_size_x = 16, local_size_y = 16) in;
layout(push_constant) uniform Scalars { uint a_rows, a_cols, b_rows, b_cols, c_rows, c_cols; };
layout(binding = 0) readonly buffer BufferA { float A[]; };
layout(binding = 1) readonly buffer BufferB { float B[]; };
layout(binding = 2) writeonly buffer BufferC { float C[]; };
shared float As[16][16], Bs[16][16];

void main()
{
    uint tx = gl_LocalInvocationID.x, ty = gl_LocalInvocationID.y;
    uint col = gl_GlobalInvocationID.x, row = gl_GlobalInvocationID.y;
    precise float sum = 0.0;
    for (uint k0 = 0; k0 < a_cols; k0 += 16) {
        As[ty][tx] = A[row * a_cols + k0 + tx];
        Bs[ty][tx] = B[(k0 + ty) * b_cols + col];
        barrier();
        for (uint k = 0; k < 16; ++k) sum += As[ty][k] * Bs[k][tx];
        barrier();
    }
    C[row * c_cols + col] = sum;
}
