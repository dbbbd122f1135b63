#version 450
layout(local_size_x = 64) in;
layout(push_constant) uniform Params { float a; bool skip; } params;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) buffer Y { float values[]; } y;

void main() {
    if (!params.skip) y.values[gl_GlobalInvocationID.x] += params.a * x[gl_GlobalInvocationID.x];
}
