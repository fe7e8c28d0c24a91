typedef struct { char tag; double weight; float3 shift; short counts[3]; } options;
typedef struct __attribute__((packed)) { char tag; int number; } tight;

kernel void saxpy(float a, global const float *x, global float *y, int n)
{
    int i = get_global_id(0);
    if (i < n) y[i] += a * x[i];
}

__attribute__((reqd_work_group_size(16, 1, 1)))
kernel void reverse(global int *values, constant int *factors, local int *tile)
{
    int lane = get_local_id(0);
    tile[lane] = values[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    values[get_global_id(0)] = tile[15 - lane] * factors[lane % 2];
}

kernel void echo(global double *out, uchar small, options o, int3 v, tight t, long last)
{
    out[0] = small;
    out[1] = o.tag;
    out[2] = o.weight;
    out[3] = o.shift.x;
    out[4] = o.shift.z;
    out[5] = o.counts[0];
    out[6] = o.counts[2];
    out[7] = v.x;
    out[8] = v.z;
    out[9] = t.tag;
    out[10] = t.number;
    out[11] = last;
}
