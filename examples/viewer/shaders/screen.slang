// What passes that cover the whole target share.

struct Screen {
    float4 position : SV_Position;
    float2 uv : UV;
}

// One triangle that covers the target, at depth 0.
Screen coverScreen(uint vertex) {
    let uv = float2(vertex == 2 ? 2 : 0, vertex == 1 ? 2 : 0);
    return { float4(2 * uv.x - 1, 1 - 2 * uv.y, 0, 1), uv };
}

// Point `i` of `count` that fill the unit disc evenly.
float2 spiral(uint i, uint count, float turn) {
    let angle = 2.3999632 * i + turn;
    return sqrt((i + 0.5) / count) * float2(cos(angle), sin(angle));
}

// From 0 to 1, and far apart in pixels that are near each other.
float noise(float2 pixel) { return frac(dot(pixel, float2(0.7548777, 0.5698403))); }
