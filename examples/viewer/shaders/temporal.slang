// Temporal anti-aliasing: each frame samples another point of each pixel, and is averaged with those before it.
import halcyte;

// Light is averaged in a bounded form. Otherwise one bright sample would fill its pixel, and flicker.
float3 bound(float3 light) {
    let finite = clamp(light, 0, 1000);
    return finite / (1 + max(finite.r, max(finite.g, finite.b)));
}

float3 unbound(float3 color) { return color / max(1 - max(color.r, max(color.g, color.b)), 1e-3); }

// YCoCg, in which a box fits the colours of an edge more closely.
float3 toLumaChroma(float3 c) { return float3(c.r + 2 * c.g + c.b, 2 * (c.r - c.b), 2 * c.g - c.r - c.b) / 4; }
float3 fromLumaChroma(float3 c) { return float3(c.x + c.y - c.z, c.x + c.z, c.x - c.y - c.z); }

struct Args {
    // Takes a point of the sky to where it was in the last frame.
    float4x4 clipToPrevious;
    Texture2D<float4>.Handle light;
    Texture2D<float>.Handle depth;
    // From where a surface is to where it was, in texture coordinates.
    Texture2D<float2>.Handle motion;
    // The mean light, and the number of frames in it. After a cut it is all zeros.
    Texture2D<float4>.Handle history;
    WTexture2D<float4>.Handle target;
    SamplerState.Handle sampler;
    uint2 size;
    // What this frame counts for, and the most that the history does.
    float2 weights;
    uint moved;

    int3 inside(int2 pixel) { return int3(clamp(pixel, int2(0), int2(size) - 1), 0); }

    // Catmull-Rom, from five bilinear taps. One would blur the history more each time that it moves.
    float3 lightWas(float2 uv) {
        let position = uv * float2(size) - 0.5;
        float2 first = floor(position), t = position - first;
        float2 before = -0.5 * t * (1 - t) * (1 - t), after = -0.5 * t * t * (1 - t);
        let inner = 1 - before - after;
        let middle = first + t * (0.5 + t * (2 - 1.5 * t)) / inner;
        let sum = tap(middle, inner.x * inner.y)
                + tap(float2(first.x - 1, middle.y), before.x * inner.y) + tap(float2(first.x + 2, middle.y), after.x * inner.y)
                + tap(float2(middle.x, first.y - 1), inner.x * before.y) + tap(float2(middle.x, first.y + 2), inner.x * after.y);
        return sum.rgb / sum.a;
    }

    float4 tap(float2 texel, float weight) {
        return weight * float4(bound(history.SampleLevel(sampler, (texel + 0.5) / float2(size), 0).rgb), 1);
    }

    // The history of what a pixel now shows, drawn toward the colours around it so that nothing leaves a trail.
    float4 reproject(int2 pixel) {
        float3 sum = 0, squares = 0, least = 1, most = -1;
        // An edge moves with the nearer of its two sides.
        int3 front = inside(pixel);
        float nearest = 0;
        [ForceUnroll] for (int i = 0; i < 9; i++) {
            let other = inside(pixel + int2(i % 3, i / 3) - 1);
            let color = toLumaChroma(bound(light.Load(other).rgb));
            sum += color;
            squares += color * color;
            least = min(least, color);
            most = max(most, color);
            let here = depth.Load(other);
            front = here > nearest ? other : front;
            nearest = max(nearest, here);
        }
        let uv = (float2(pixel) + 0.5) / float2(size);
        let sky = mul(clipToPrevious, float4(2 * uv.x - 1, 1 - 2 * uv.y, 0, 1));
        let was = nearest > 0 ? uv + motion.Load(front) : float2(0.5, -0.5) * sky.xy / max(sky.w, 1e-12) + 0.5;
        if (!all(abs(was - 0.5) <= 0.5)) return 0;
        float3 mean = sum / 9, spread = 1.5 * sqrt(max(squares / 9 - mean * mean, 0));
        let color = clamp(toLumaChroma(lightWas(was)), max(least, mean - spread), min(most, mean + spread));
        return float4(max(fromLumaChroma(color), 0), history.SampleLevel(sampler, was, 0).a);
    }
}

[shader("compute"), numthreads(8, 8, 1)]
void resolve(uint3 id: SV_DispatchThreadID, uniform Args args) {
    if (any(id.xy >= args.size)) return;
    // While nothing moves, the history is of this very pixel, and the result is the plain mean of its samples.
    var old = args.history.Load(int3(id.xy, 0));
    old.rgb = bound(old.rgb);
    if (args.moved != 0) old = args.reproject(int2(id.xy));
    let total = min(old.a, args.weights.y) + args.weights.x;
    let share = total > args.weights.x ? args.weights.x / total : 1;
    let color = lerp(old.rgb, bound(args.light.Load(int3(id.xy, 0)).rgb), share);
    args.target.Store(id.xy, float4(unbound(color), total));
}
