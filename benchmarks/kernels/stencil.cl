#pragma OPENCL FP_CONTRACT OFF

__attribute__((reqd_work_group_size(32, 8, 1)))
kernel void run(global const float *u, INDEX rows, INDEX cols,
                global float *out, INDEX out_rows, INDEX out_cols)
{
    INDEX x = get_global_id(0) + 1, y = get_global_id(1) + 1;
    if (x + 1 < cols && y + 1 < rows) {
        INDEX i = y * cols + x;
        out[i] = (u[i] + u[i - 1] + u[i + 1] + u[i - cols] + u[i + cols]) * 0.2f;
    }
}
