#pragma OPENCL FP_CONTRACT OFF

__attribute__((reqd_work_group_size(256, 1, 1)))
kernel void run(float a, global const float *x, INDEX n, global float *y, INDEX y_size)
{
    INDEX i = get_global_id(0);
    if (i < n) y[i] = a * x[i] + y[i];
}
