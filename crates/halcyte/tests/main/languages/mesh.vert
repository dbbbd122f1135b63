#version 450
layout(binding = 0) uniform Camera { mat4 projection; vec4 tints[2]; } camera;
layout(location = 0) in vec2 a;
layout(location = 1) in vec2 b;
layout(location = 2) in vec2 c;
layout(location = 3) in uint d;
layout(location = 0) flat out int unread;
layout(location = 1) out Surface { vec4 color; vec2 uv; } surface;

void main() {
    gl_Position = camera.projection * vec4(a + c, 0, 1);
    unread = 7;
    surface.color = camera.tints[d];
    surface.uv = b;
}
