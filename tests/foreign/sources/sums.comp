#version 450
// Each workgroup sums its part. As in many kernel libraries, one id is a constant and the size.
layout(local_size_x_id = 7) in;
layout(constant_id = 7) const uint BLOCK = 32;
layout(constant_id = 0) const float SCALE = 1.5;
layout(binding = 0) readonly buffer Values { float values[]; };
layout(binding = 0) readonly buffer Words { uint words[]; };
layout(binding = 1) buffer Sums { float sums[]; };
shared float part[BLOCK];

void main() {
    uint i = gl_GlobalInvocationID.x;
    part[gl_LocalInvocationID.x] = i < values.length() ? uintBitsToFloat(words[i]) : 0;
    barrier();
    if (gl_LocalInvocationID.x == 0) {
        float sum = 0;
        for (uint k = 0; k < BLOCK; k++) sum += part[k];
        sums[gl_WorkGroupID.x] = SCALE * sum;
    }
}
