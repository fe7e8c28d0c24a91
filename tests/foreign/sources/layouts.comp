#version 450
// Writes out every number that it is passed, in the order of its parameters.
layout(local_size_x = 1) in;
struct Light { vec3 position; int kind; };
layout(set = 0, binding = 3) uniform Scene {
    float weights[3];
    layout(row_major) mat2x3 rows;
    Light lights[2];
    bool is_day;
} scene;
layout(set = 2, binding = 1) writeonly buffer Out { double numbers[]; };
layout(push_constant) uniform Arguments {
    layout(offset = 4) int first;
    double wide;
    vec3 colour;
    uvec2 corners[2];
    mat3 turn;
    vec3 trailing[3];
};

int count = 0;
void put(double number) { numbers[count++] = number; }
void put(vec3 v) { put(v.x); put(v.y); put(v.z); }

void main() {
    for (int i = 0; i < 3; i++) put(scene.weights[i]);
    for (int i = 0; i < 2; i++) put(scene.rows[i]);
    for (int i = 0; i < 2; i++) { put(scene.lights[i].position); put(scene.lights[i].kind); }
    put(scene.is_day ? 1 : 0);
    put(first);
    put(wide);
    put(colour);
    for (int i = 0; i < 2; i++) { put(corners[i].x); put(corners[i].y); }
    for (int i = 0; i < 3; i++) put(turn[i]);
    for (int i = 0; i < 3; i++) put(trailing[i]);
}
