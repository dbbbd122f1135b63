// Reading shadow maps, which a table reaches by stored reference.
import halcyte;
import screen;

// One layer of a shadow map: a cascade of the sun's, or a face of the glow's cube.
struct ShadowView {
    float4x4 worldToMap;
    TextureRef<Texture2DArray<float>> map;
    uint layer;
    // It serves the points that are this near its middle, in clip space.
    float reach;
    // How much of that fades into the next view.
    float fade;
    // The width of a texel in the map, and in the world where w is one.
    float2 texel;
}

struct ShadowFilter {
    SamplerComparisonState.Handle sampler;
    // In texels.
    float radius;
    // Turns the taps, and chooses between views that overlap. Each is from 0 to 1.
    float turn;
    float choice;

    // How much of a light reaches a point, by the first of its views that serves it.
    float lit(Span<ShadowView> views, float3 position, float3 normal) {
        static const uint TAPS = 12;
        uint index = 0;
        float distance = 1;
        for (; index < views.len; index++) {
            let clip = mul(views[index].worldToMap, float4(position, 1));
            distance = clip.w;
            if (all(abs(clip.xy) < views[index].reach * (1 - choice * views[index].fade) * clip.w)) break;
        }
        if (index == views.len) return 1;
        let view = views[index];
        let clip = mul(view.worldToMap, float4(position + normal * distance * view.texel.y * (1 + 1.2 * radius), 1));
        let at = clip.xyz / clip.w;
        let map = view.map.get();
        float sum = 0;
        [ForceUnroll] for (uint i = 0; i < TAPS; i++) {
            let uv = at.xy * float2(0.5, -0.5) + 0.5 + spiral(i, TAPS, 6.2831853 * turn) * radius * view.texel.x;
            sum += map.SampleCmpLevelZero(sampler, float3(uv, view.layer), saturate(at.z));
        }
        return sum / TAPS;
    }
}
