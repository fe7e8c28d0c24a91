#version 450
// A shader that the library already had. It joins the others as it is, for Vulkan only.
layout(local_size_x = 64) in;
layout(binding = 0) buffer Values { float values[]; };
layout(push_constant) uniform Size { uint count; };

void main()
{
    uint i = gl_GlobalInvocationID.x;
    if (i < count)
        values[i] /= 1.0 + exp(-values[i]);
}
