// A model as one mesh in world space: the shaders' side of src/model.rs.
import halcyte;

struct Vertex { float3 position; float3 normal; float2 uv; uint material; }
struct Material { float3 color; float metallic; TextureRef<float4> texture; }

struct Surfaces {
    Span<Vertex> vertices;
    Span<Material> materials;
    SamplerState.Handle sampler;

    float3 color(uint material, float2 uv) {
        let found = materials[material];
        return found.color * found.texture.get().SampleLevel(sampler, uv, 0).rgb;
    }
}
