#version 450
layout(local_size_x = 256) in;
layout(push_constant) uniform Scalars { uint n; };
layout(binding = 0) readonly buffer Pixels { uint words[]; };
layout(binding = 1) buffer Bins { uint bins[]; };
shared uint own[256];

void main()
{
    uint t = gl_LocalInvocationID.x, stride = gl_NumWorkGroups.x * 256;
    own[t] = 0;
    barrier();
    for (uint i = gl_GlobalInvocationID.x; i < n; i += stride) {
        atomicAdd(own[words[i >> 2] >> 8 * (i & 3) & 255], 1);
    }
    barrier();
    atomicAdd(bins[t], own[t]);
}
