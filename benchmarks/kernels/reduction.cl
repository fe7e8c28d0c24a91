#pragma OPENCL FP_CONTRACT OFF

__attribute__((reqd_work_group_size(256, 1, 1)))
kernel void run(global const float *x, INDEX n, global float *sums, INDEX count)
{
    local float partials[256];
    INDEX t = get_local_id(0);
    partials[t] = x[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (INDEX span = 128; span > 0; span >>= 1) {
        if (t < span) partials[t] += partials[t + span];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (t == 0) sums[get_group_id(0)] = partials[0];
}
