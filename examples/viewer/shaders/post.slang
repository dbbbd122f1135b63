// Bloom, and the way from scene light to display bytes.
import halcyte;
import screen;

[shader("vertex")]
Screen cover(uint id: SV_VertexID) { return coverScreen(id); }

struct BlurArgs {
    Texture2D<float4>.Handle source;
    SamplerState.Handle sampler;
    // In the source's coordinates.
    float2 texel;

    float3 at(float2 uv, float x, float y) { return source.SampleLevel(sampler, uv + texel * float2(x, y), 0).rgb; }
    float3 corners(float2 uv, float d) { return at(uv, -d, -d) + at(uv, d, -d) + at(uv, -d, d) + at(uv, d, d); }
}

[shader("fragment")]
float4 shrink(Screen input, uniform BlurArgs args) : SV_Target {
    return float4((4 * args.at(input.uv, 0, 0) + args.corners(input.uv, 1)) / 8, 1);
}

// Blended over the next larger level, so the levels' weights sum to one.
[shader("fragment")]
float4 grow(Screen input, uniform BlurArgs args) : SV_Target {
    let sides = args.at(input.uv, -1, 0) + args.at(input.uv, 1, 0) + args.at(input.uv, 0, -1) + args.at(input.uv, 0, 1);
    return float4((sides + 2 * args.corners(input.uv, 0.5)) / 12, 0.75);
}

struct ToneArgs {
    Texture2D<float4>.Handle scene;
    Texture2D<float4>.Handle bloom;
    SamplerState.Handle sampler;
    float bloomShare;
    float exposure;
}

float3 encodeSrgb(float3 color) {
    return select(color <= 0.0031308, 12.92 * color, 1.055 * pow(color, 1 / 2.4) - 0.055);
}

// Colours stay as they are up to a knee. Above it the brightest channel nears one, and the others follow it to white.
float3 compress(float3 color) {
    static const float KNEE = 0.55;
    let peak = max(color.r, max(color.g, color.b));
    if (peak <= KNEE) return color;
    let limited = 1 - (1 - KNEE) * (1 - KNEE) / (peak + 1 - 2 * KNEE);
    return lerp(color * limited / peak, float3(limited), 1 - 1 / (1 + 0.12 * (peak - limited)));
}

[shader("fragment")]
float4 toneMap(Screen input, uniform ToneArgs args) : SV_Target {
    let glow = args.bloom.SampleLevel(args.sampler, input.uv, 0).rgb;
    let light = lerp(args.scene.Load(int3(int2(input.position.xy), 0)).rgb, glow, args.bloomShare);
    // Less than one step of noise hides the bands in dark gradients.
    return float4(encodeSrgb(compress(max(light * args.exposure, 0))) + (noise(input.position.xy) - 0.5) / 255, 1);
}

static const int SAMPLES = 4;

struct EncodeArgs { Texture2DMS<float4>.Handle scene; }

[shader("fragment")]
float4 encode(Screen input, uniform EncodeArgs args) : SV_Target {
    float3 sum = 0;
    [ForceUnroll] for (int i = 0; i < SAMPLES; i++) sum += saturate(args.scene.Load(int2(input.position.xy), i).rgb);
    return float4(encodeSrgb(sum / SAMPLES), 1);
}
