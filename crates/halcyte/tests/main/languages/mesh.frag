#version 450
layout(set = 1, binding = 0) uniform texture2D albedo;
layout(set = 1, binding = 1) uniform sampler nearest;
layout(location = 1) in vec4 color;
layout(location = 2) in vec2 uv;
layout(location = 0) out vec4 result;

void main() { result = texture(sampler2D(albedo, nearest), uv) * color; }
