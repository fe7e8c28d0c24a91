#version 450
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) writeonly buffer Sums { float sums[]; };
shared float partials[256];

void main()
{
    uint t = gl_LocalInvocationID.x;
    partials[t] = x[gl_GlobalInvocationID.x];
    barrier();
    for (uint span = 128; span > 0; span >>= 1) {
        if (t < span) {
            precise float sum = partials[t] + partials[t + span];
            partials[t] = sum;
        }
        barrier();
    }
    if (t == 0) sums[gl_WorkGroupID.x] = partials[0];
}
