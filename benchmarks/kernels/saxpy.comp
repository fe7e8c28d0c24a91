#version 450
layout(local_size_x = 256) in;
layout(push_constant) uniform Scalars { float a; uint n; };
layout(binding = 1) readonly buffer X { float x[]; };
layout(binding = 2) buffer Y { float y[]; };

void main()
{
    uint i = gl_GlobalInvocationID.x;
    if (i < n) {
        precise float sum = a * x[i] + y[i];
        y[i] = sum;
    }
}
