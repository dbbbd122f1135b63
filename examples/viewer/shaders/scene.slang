// Draws meshes: into the shadow map, into the depth buffer, and shaded.
import halcyte;
import lighting;
import screen;

struct Vertex { float3 position; float3 normal; float4 tangent; float2 uv[2]; float4 color; }
struct Influence { uint4 joints; float4 weights; }

struct Map {
    TextureRef<Texture2D<float4>> texture;
    // The columns of the transform of its coordinates.
    float2 transform[3];
    uint uvSet;

    float2 coordinates(float4 uv) {
        let chosen = uvSet == 0 ? uv.xy : uv.zw;
        return transform[0] * chosen.x + transform[1] * chosen.y + transform[2];
    }

    float4 sample(SamplerState sampler, float4 uv) {
        if (texture.isNull) return float4(1);
        return texture.get().Sample(sampler, coordinates(uv));
    }
}

struct Material {
    float4 baseColor;
    float3 emissive;
    float metallic;
    float roughness;
    // With `specularGlossiness`, this replaces `metallic`, and `metallicRoughnessMap` holds it and glossiness.
    float3 specular;
    uint specularGlossiness;
    float normalScale;
    float occlusionStrength;
    float alphaCutoff;
    float transmission;
    uint blended;
    uint unlit;
    Map baseColorMap;
    Map metallicRoughnessMap;
    Map normalMap;
    Map occlusionMap;
    Map emissiveMap;
}

struct View {
    float4x4 worldToClip;
    float4x4 worldToShadow;
    float3 eye;
    // The ray through clip-space (x, y) is `rays[0] * x + rays[1] * y + rays[2]`.
    float3 rays[3];
    // The size of a pixel in clip space.
    float2 pixel;
    float floorHeight;
    // The width of a texel of the shadow map, in the world and in the map.
    float2 shadowTexel;
    Lights lights;
}

// One mesh primitive at one node.
struct Object {
    Span<Vertex> vertices;
    Span<Influence> influences;
    // The indices of points or lines, and how many each has. Triangles have none here, and are drawn indexed.
    Span<uint> ends;
    uint endsEach;
    // The node's matrix, or one for each joint.
    Span<float4x4> matrices;
    Span<Material> materials;
    uint material;
    // -1 where the matrices mirror the mesh.
    float handedness;
    SamplerState.Handle baseColorSampler;

    float4x4 toWorld(uint vertex) {
        if (influences.len == 0) return matrices[0];
        let pull = influences[vertex];
        return pull.weights.x * matrices[pull.joints.x] + pull.weights.y * matrices[pull.joints.y]
             + pull.weights.z * matrices[pull.joints.z] + pull.weights.w * matrices[pull.joints.w];
    }

    // Which end of a point or line, and which side of it, a corner of its two triangles is on. Each is 0 or 1.
    static uint2 corner(uint id) { return uint2(0x32 >> id % 6 & 1, 0x2c >> id % 6 & 1); }

    uint end(uint id, uint which) { return ends[id / 6 * endsEach + min(which, endsEach - 1)]; }

    uint vertexOf(uint id) { return ends.len == 0 ? id : end(id, corner(id).x); }

    float4 toClip(uint vertex, float4x4 worldToClip) {
        return mul(worldToClip, mul(toWorld(vertex), float4(vertices[vertex].position, 1)));
    }

    // Where a corner is on the screen. Points and lines have a fixed width there.
    float4 place(uint id, float4x4 worldToClip, float2 pixel) {
        if (ends.len == 0) return toClip(id, worldToClip);
        float4 a = toClip(end(id, 0), worldToClip), b = toClip(end(id, 1), worldToClip);
        // This needs no division by w, so it holds when one end is behind the eye.
        let line = (b.xy * a.w - a.xy * b.w) / pixel;
        let along = dot(line, line) > 1e-12 ? normalize(line) : float2(1, 0);
        let signs = float2(corner(id)) * 2 - 1;
        let offset = (along * signs.x + float2(-along.y, along.x) * signs.y) * (endsEach == 1 ? 2.0 : 1.0);
        let clip = signs.x < 0 ? a : b;
        return clip + float4(offset * pixel * clip.w, 0, 0);
    }

    float4 baseColor(float4 uv, float4 color) {
        let chosen = materials[material];
        return color * chosen.baseColor * chosen.baseColorMap.sample(baseColorSampler, uv);
    }
}

struct FlatArgs { Object object; Span<View> view; uint fromSun; }

struct Flat {
    float4 position : SV_Position;
    float4 uv : UV;
    float4 color : COLOR;
}

[shader("vertex")]
Flat flatVertex(uint id: SV_VertexID, uniform FlatArgs args) {
    let vertex = args.object.vertices[args.object.vertexOf(id)];
    let view = args.view[0];
    let clip = args.object.place(id, args.fromSun != 0 ? view.worldToShadow : view.worldToClip, view.pixel);
    return { clip, float4(vertex.uv[0], vertex.uv[1]), vertex.color };
}

[shader("fragment")]
void cutOut(Flat input, uniform FlatArgs args) {
    if (args.object.baseColor(input.uv, input.color).a < args.object.materials[args.object.material].alphaCutoff) discard;
}

// A pipeline that cannot discard keeps its early depth test.
[SpecializationConstant] const bool MASKED = false;

[shader("fragment")]
float4 unlit(Flat input, uniform FlatArgs args) : SV_Target {
    let material = args.object.materials[args.object.material];
    let base = args.object.baseColor(input.uv, input.color);
    if (MASKED && base.a < material.alphaCutoff) discard;
    return float4(base.rgb, 1) * (material.blended != 0 ? saturate(base.a) : 1);
}

struct Shade {
    Span<View> view;
    Texture2D<float>.Handle shadows;
    SamplerComparisonState.Handle shadowSampler;
    Texture2D<float>.Handle occlusion;

    // How much of the sun reaches a point, averaged over `radius` texels.
    float sunlit(float3 position, float3 normal, float radius) {
        static const uint TAPS = 12;
        let texel = view[0].shadowTexel;
        let lifted = position + normal * texel.x * (1 + 1.2 * radius);
        let clip = mul(view[0].worldToShadow, float4(lifted, 1)).xyz;
        if (any(abs(clip.xy) > 1)) return 1;
        let uv = clip.xy * float2(0.5, -0.5) + 0.5;
        float sum = 0;
        [ForceUnroll] for (uint i = 0; i < TAPS; i++)
            sum += shadows.SampleCmpLevelZero(shadowSampler, uv + spiral(i, TAPS, 0) * radius * texel.y, saturate(clip.z));
        return sum / TAPS;
    }
}

struct LitArgs {
    Object object;
    Shade shade;
    SamplerState.Handle metallicRoughnessSampler;
    SamplerState.Handle normalSampler;
    SamplerState.Handle occlusionSampler;
    SamplerState.Handle emissiveSampler;
}

struct Lit {
    float4 position : SV_Position;
    float3 world : WORLD;
    float3 normal : NORMAL;
    float4 tangent : TANGENT;
    float4 uv : UV;
    float4 color : COLOR;
}

float3 unit(float3 v) { return v * rsqrt(max(dot(v, v), 1e-36)); }

[shader("vertex")]
Lit litVertex(uint id: SV_VertexID, uniform LitArgs args) {
    let vertex = args.object.vertices[args.object.vertexOf(id)];
    let toWorld = args.object.toWorld(args.object.vertexOf(id));
    let world = mul(toWorld, float4(vertex.position, 1));
    let axes = float3x3(toWorld);
    // The cofactors are the inverse transpose, times a determinant of which only the sign matters.
    let scaled = axes * rsqrt(max(dot(axes[0], axes[0]) + dot(axes[1], axes[1]) + dot(axes[2], axes[2]), 1e-36));
    let cofactors = float3x3(cross(scaled[1], scaled[2]), cross(scaled[2], scaled[0]), cross(scaled[0], scaled[1]));
    Lit output;
    output.position = args.object.place(id, args.shade.view[0].worldToClip, args.shade.view[0].pixel);
    output.world = world.xyz;
    output.normal = unit(mul(cofactors, vertex.normal)) * args.object.handedness;
    output.tangent = float4(unit(mul(scaled, vertex.tangent.xyz)), vertex.tangent.w * args.object.handedness);
    output.uv = float4(vertex.uv[0], vertex.uv[1]);
    output.color = vertex.color;
    return output;
}

float3 bumpedNormal(Lit input, Material material, SamplerState sampler) {
    let normal = unit(input.normal);
    if (material.normalMap.texture.isNull) return normal;
    // Without stored tangents, take the directions in which u grows and v falls: green points up the picture.
    let uv = material.normalMap.coordinates(input.uv);
    float3 px = ddx(input.world), py = ddy(input.world);
    float2 ux = ddx(uv), uy = ddy(uv);
    let orientation = sign(ux.x * uy.y - ux.y * uy.x);
    var tangent = unit(px * uy.y - py * ux.y) * orientation;
    var bitangent = unit(px * uy.x - py * ux.x) * orientation;
    if (input.tangent.w != 0) {
        tangent = unit(input.tangent.xyz);
        bitangent = cross(normal, tangent) * sign(input.tangent.w);
    }
    let bump = material.normalMap.sample(sampler, input.uv).xyz * 2 - 1;
    return unit((bump.x * tangent + bump.y * bitangent) * material.normalScale + bump.z * normal);
}

[shader("fragment")]
float4 shaded(Lit input, bool counterClockwise: SV_IsFrontFace, uniform LitArgs args) : SV_Target {
    let material = args.object.materials[args.object.material];
    let view = args.shade.view[0];
    let base = args.object.baseColor(input.uv, input.color);
    let finish = material.metallicRoughnessMap.sample(args.metallicRoughnessSampler, input.uv);
    let baked = material.occlusionMap.sample(args.occlusionSampler, input.uv).r;
    let emitted = material.emissive * material.emissiveMap.sample(args.emissiveSampler, input.uv).rgb;
    // A point or a line has no back, so its normal is turned to the eye.
    let facing = dot(input.normal, view.eye - input.world) < 0 ? -1.0 : 1.0;
    let side = args.object.ends.len != 0 ? facing : (counterClockwise ? 1 : -1) * args.object.handedness;
    let metallic = saturate(material.metallic * finish.b);

    Surface surface;
    surface.position = input.world;
    surface.normal = side * bumpedNormal(input, material, args.normalSampler);
    surface.toEye = unit(view.eye - input.world);
    surface.diffuse = base.rgb * (1 - metallic);
    surface.specular = lerp(float3(0.04), base.rgb, metallic);
    var roughness = material.roughness * finish.g;
    if (material.specularGlossiness != 0) {
        surface.specular = saturate(material.specular * finish.rgb);
        surface.diffuse = base.rgb * (1 - max(surface.specular.r, max(surface.specular.g, surface.specular.b)));
        roughness = 1 - (1 - material.roughness) * finish.a;
    }
    // Where the normal turns quickly, a highlight would be narrower than a pixel and sparkle.
    let turn = fwidth(unit(input.normal));
    surface.roughness = clamp(max(roughness, sqrt(0.4 * length(turn))), 0.08, 1);
    if (MASKED && base.a < material.alphaCutoff) discard;

    let coverage = material.blended != 0 ? saturate(base.a) : 1;
    if (material.unlit != 0) return float4(base.rgb, 1) * coverage;
    if (args.object.ends.len != 0 && all(input.normal == 0)) return float4(base.rgb + emitted, 1) * coverage;
    var openness = lerp(1, baked, material.occlusionStrength);
    // The depth buffer that occlusion came from holds opaque surfaces only.
    if (material.blended == 0 && material.transmission == 0)
        openness = min(openness, 1 - args.shade.occlusion.Load(int3(int2(input.position.xy), 0)));
    let light = illuminate(surface, view.lights, args.shade.sunlit(input.world, side * unit(input.normal), 2.5), openness);
    let opacity = 1 - 0.9 * material.transmission * (1 - metallic);
    let color = clamp(light.diffuse * opacity + light.specular + emitted, 0, 24);
    let clear = exp(-view.lights.fog * pow(dot(input.world, input.world), 1.5));
    return float4(lerp(backdrop(view.lights, -surface.toEye) * opacity, color, clear), opacity) * coverage;
}

[shader("vertex")]
Screen cover(uint id: SV_VertexID) { return coverScreen(id); }

// The backdrop, with an invisible floor that catches the model's shadow.
[shader("fragment")]
float4 background(Screen input, uniform Shade args) : SV_Target {
    let view = args.view[0];
    let ray = normalize(view.rays[0] * (2 * input.uv.x - 1) + view.rays[1] * (1 - 2 * input.uv.y) + view.rays[2]);
    var color = backdrop(view.lights, ray) + view.lights.stars * starlight(ray);
    if (ray.y < 0 && view.eye.y > view.floorHeight) {
        let hit = view.eye + ray * (view.floorHeight - view.eye.y) / ray.y;
        let pool = exp(-0.45 * dot(hit.xz, hit.xz));
        color *= 1 + pool * (1.9 * args.sunlit(hit, float3(0), 7) - 0.4);
    }
    return float4(color, 1);
}
