#version 450
// Its shared arrays take their sizes from the block and from two constants.
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint ROWS = 2;
layout(constant_id = 2) const bool PADDED = false;
layout(binding = 0) buffer Out { float total; };

shared vec4 tile[ROWS][gl_WorkGroupSize.x / 2 + (PADDED ? 1 : 0)];
shared float sums[ROWS > 4 ? 4 : ROWS];

void main() {
    if (gl_LocalInvocationID.x == 0) {
        tile[ROWS - 1][0] = vec4(ROWS);
        sums[0] = 1;
    }
    barrier();
    if (gl_LocalInvocationID.x == 1) {
        total = tile[ROWS - 1][0].x + sums[0];
    }
}
