#pragma OPENCL FP_CONTRACT OFF

__attribute__((reqd_work_group_size(16, 16, 1)))
kernel void run(global const float *A, INDEX a_rows, INDEX a_cols,
                global const float *B, INDEX b_rows, INDEX b_cols,
                global float *C, INDEX c_rows, INDEX c_cols)
{
    local float As[16][16], Bs[16][16];
    INDEX tx = get_local_id(0), ty = get_local_id(1);
    INDEX col = get_global_id(0), row = get_global_id(1);
    float sum = 0.0f;
    for (INDEX k0 = 0; k0 < a_cols; k0 += 16) {
        As[ty][tx] = A[row * a_cols + k0 + tx];
        Bs[ty][tx] = B[(k0 + ty) * b_cols + col];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (INDEX k = 0; k < 16; ++k) sum += As[ty][k] * Bs[k][tx];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    C[row * c_cols + col] = sum;
}
