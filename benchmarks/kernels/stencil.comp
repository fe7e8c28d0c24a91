#version 450
layout(local_size_x = 32, local_size_y = 8) in;
layout(push_constant) uniform Scalars { uint rows; uint cols; };
layout(binding = 0) readonly buffer U { float u[]; };
layout(binding = 1) writeonly buffer Result { float result[]; };

void main()
{
    uint x = gl_GlobalInvocationID.x + 1, y = gl_GlobalInvocationID.y + 1;
    if (x + 1 < cols && y + 1 < rows) {
        uint i = y * cols + x;
        precise float mean = (u[i] + u[i - 1] + u[i + 1] + u[i - cols] + u[i + cols]) * 0.2;
        result[i] = mean;
    }
}
