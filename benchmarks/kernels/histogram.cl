__attribute__((reqd_work_group_size(256, 1, 1)))
kernel void run(global const uchar *pixels, INDEX n, global int *bins)
{
    local int own[256];
    INDEX t = get_local_id(0), stride = get_global_size(0);
    own[t] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (INDEX i = get_global_id(0); i < n; i += stride) atomic_add(&own[pixels[i]], 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&bins[t], own[t]);
}
