#version 450
layout(local_size_x_id = 4, local_size_y_id = 4) in;
struct Particle { vec3 position; uint kind; };
layout(binding = 0) buffer Particles { uint moved; Particle all[]; } particles;
layout(binding = 1) uniform Steps { vec4 steps[128]; };
layout(binding = 2) buffer Unused { int unused[4]; };

void main() {
    uint i = gl_LocalInvocationIndex;
    if (i >= particles.all.length()) return;
    particles.all[i].position += steps[particles.all[i].kind].xyz;
    atomicAdd(particles.moved, 1);
}
