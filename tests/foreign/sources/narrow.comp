#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_scalar_block_layout : require
layout(local_size_x = 1) in;
layout(binding = 0) writeonly buffer Out { double numbers[]; };
layout(binding = 1, scalar) readonly buffer Points { vec3 points[]; };
layout(push_constant) uniform Arguments { int8_t tiny; float16_t half_; uint16_t short_; int64_t long_; uint8_t last; };
layout(constant_id = 0) const int16_t SHORT = int16_t(-3);
layout(constant_id = 1) const double WIDE = 0.1LF;
layout(constant_id = 2) const bool FLAG = true;
layout(constant_id = 1023) const uint COUNT = 7;

void main() {
    numbers[0] = int(tiny);
    numbers[1] = float(half_);
    numbers[2] = uint(short_);
    numbers[3] = double(long_);
    numbers[4] = uint(last);
    numbers[5] = int(SHORT);
    numbers[6] = WIDE;
    numbers[7] = FLAG ? 1 : 0;
    numbers[8] = COUNT;
    numbers[9] = points[1].y;
}
