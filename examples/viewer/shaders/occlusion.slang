// Ambient occlusion from the depth buffer: how much of the sky is hidden from each pixel.
import halcyte;
import screen;

struct Args {
    Texture2D<float>.Handle depth;
    // Only the blur reads it.
    Texture2D<float>.Handle noisy;
    uint2 size;
    // Half the view's width and height at a distance of one.
    float2 tanHalfView;
    float near;
    float radius;
    // From 0 to 1.
    float turn;

    int3 inside(int2 pixel) { return int3(clamp(pixel, int2(0), int2(size) - 1), 0); }
    float distanceAt(int2 pixel) { return near / max(depth.Load(inside(pixel)), 1e-8); }

    // In view space, with y down and z forward.
    float3 positionAt(int2 pixel) {
        return float3((2 * (float2(pixel) + 0.5) / float2(size) - 1) * tanHalfView, 1) * distanceAt(pixel);
    }

    // The step along `axis` on the side that is more likely to be the same surface.
    float3 slope(int2 pixel, float3 here, int2 axis) {
        float3 after = positionAt(pixel + axis) - here, before = here - positionAt(pixel - axis);
        return abs(after.z) < abs(before.z) ? after : before;
    }
}

[shader("vertex")]
Screen cover(uint id: SV_VertexID) { return coverScreen(id); }

[shader("fragment")]
float gather(Screen input, uniform Args args) : SV_Target {
    static const uint TAPS = 14;
    let pixel = int2(input.position.xy);
    if (args.depth.Load(int3(pixel, 0)) == 0) return 0;
    let here = args.positionAt(pixel);
    let normal = normalize(cross(args.slope(pixel, here, int2(0, 1)), args.slope(pixel, here, int2(1, 0))));
    let reach = min(args.radius / (here.z * args.tanHalfView.y), 0.3) * args.size.y / 2;
    // The pattern repeats every four pixels, which is what the blur averages.
    let cell = float((pixel.x & 3) * 4 + (pixel.y & 3));
    float hidden = 0;
    for (uint i = 0; i < TAPS; i++) {
        let angle = 2.3999632 * i + 6.2831853 * (cell * 7 / 16 + args.turn);
        let offset = (1.5 + reach * (i + (cell + 0.5) / 16) / TAPS) * float2(cos(angle), sin(angle));
        let toward = args.positionAt(pixel + int2(round(offset))) - here;
        let distance2 = dot(toward, toward) + 1e-12;
        let nearness = saturate(1 - distance2 / (4 * args.radius * args.radius));
        hidden += saturate(dot(normal, toward) * rsqrt(distance2) - 0.12) * nearness;
    }
    let open = saturate(1 - 1.7 * hidden / TAPS);
    return 1 - open * open;
}

[shader("fragment")]
float blur(Screen input, uniform Args args) : SV_Target {
    let pixel = int2(input.position.xy);
    let here = args.distanceAt(pixel);
    float2 sum = 0;
    for (int i = 0; i < 16; i++) {
        let other = pixel + int2(i % 4, i / 4) - 2;
        let weight = saturate(1 - 50 * abs(args.distanceAt(other) - here) / here);
        sum += weight * float2(args.noisy.Load(args.inside(other)), 1);
    }
    return sum.x / sum.y;
}
